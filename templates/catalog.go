package templates

import (
	"slices"

	"locklab/runner/record"
	"locklab/runner/spec"
)

// IncidentGallery is the incidents and the gauntlet.
type IncidentGallery struct {
	Incidents []Incident
	Gauntlet  Incident
}

// incidentOf finds the incident that races a pitfall.
func (g IncidentGallery) incidentOf(strategy string) string {
	for _, incident := range g.Incidents {
		if slices.ContainsFunc(slices.Concat(incident.Broken, incident.Fixed), func(c IncidentCase) bool { return c.Listing.ID == strategy }) {
			return incident.ID
		}
	}
	return ""
}

// Incident is a preset that one click runs.
type Incident struct {
	ID, Title string
	spec.Story
	Broken, Fixed []IncidentCase
	Size          string
}

// IncidentCase is a strategy on one side of an incident, and the settings that only it has.
type IncidentCase struct {
	Listing   record.Listing
	Overrides string
	Risk      string // what a fix is still known to break under
}
