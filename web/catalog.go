package web

import (
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/words"
	"locklab/templates"
)

// The presets are part of the program, so they are read once. Callers must not change them.
var presets = sync.OnceValue(spec.Presets)

// catalog has the strategy files as they are now.
func (s *server) catalog() strategy.Set {
	if s.Catalog == nil {
		return strategy.Catalog
	}
	catalog, _ := s.Catalog() // if their folder has gone, starting a run says so
	return catalog
}

// catalogFor keeps the strategy files, which are the team's own code, from guests.
func (s *server) catalogFor(c echo.Context) strategy.Set {
	if !s.viewer(c).Member() {
		return strategy.Catalog
	}
	return s.catalog()
}

// families groups the strategies under their headings, and sets the pitfalls apart.
func families(catalog strategy.Set) (groups []templates.Family, pitfalls []record.Listing) {
	for _, l := range catalog.Listings() {
		if l.Pitfall {
			pitfalls = append(pitfalls, l)
			continue
		}
		if len(groups) == 0 || groups[len(groups)-1].Name != l.Family {
			groups = append(groups, templates.Family{Name: l.Family})
		}
		last := &groups[len(groups)-1]
		last.Listings = append(last.Listings, l)
	}
	return groups, pitfalls
}

// listingsOf describes strategies as this release has them; one that it lacks goes by its id.
func listingsOf(ids []string) []record.Listing {
	current := record.Run{Listings: strategy.Listings()}
	found := make([]record.Listing, len(ids))
	for i, id := range ids {
		found[i] = current.Listing(id)
	}
	return found
}

func (s *server) strategiesPage(c echo.Context) error {
	gallery, err := incidentGallery()
	if err != nil {
		return err
	}
	groups, pitfalls := families(s.catalogFor(c))
	page := templates.Page{
		Title: "Strategies", Section: "/strategies", CSS: []string{"css/catalog.css", "css/source.css"},
		Description: "Ways to sell stock under contention: how each works, what it promises, when to use it and how it breaks.",
	}
	return s.render(c, http.StatusOK, page, templates.Strategies(groups, pitfalls, gallery))
}

func (s *server) incidentsPage(c echo.Context) error {
	gallery, err := incidentGallery()
	if err != nil {
		return err
	}
	page := templates.Page{
		Title: "Incidents", Section: "/incidents", CSS: []string{"css/catalog.css"},
		Description: "Ways in which real sales have gone wrong, each run broken and fixed side by side.",
	}
	return s.render(c, http.StatusOK, page, templates.Incidents(gallery, s.viewer(c)))
}

var incidentGallery = sync.OnceValues(func() (gallery templates.IncidentGallery, err error) {
	for _, preset := range presets() {
		e, err := preset.Draft.Resolve(strategy.Catalog)
		if err != nil {
			return gallery, err
		}
		card := templates.Incident{ID: preset.ID, Title: e.Title, Story: e.Story, Size: words.Plural(e.Trials(), "trial")}
		switch e.Kind {
		case spec.Gauntlet:
			gallery.Gauntlet = card
		case spec.Incident:
			card.Broken, card.Fixed = racedAt(e, spec.Broken), racedAt(e, spec.Fixed)
			gallery.Incidents = append(gallery.Incidents, card)
		}
	}
	return gallery, nil
})

// racedAt lists the cases on one side of an incident.
func racedAt(e spec.Experiment, side spec.Role) []templates.IncidentCase {
	var cases []templates.IncidentCase
	for _, c := range e.Cases() {
		if e.RoleOf(c.PointName) == side {
			raced := templates.IncidentCase{Listing: listingsOf([]string{c.Strategy})[0], Overrides: c.Point.String()}
			if side == spec.Fixed {
				raced.Risk = report.FirstRisk(raced.Listing, c.Settings)
			}
			cases = append(cases, raced)
		}
	}
	return cases
}
