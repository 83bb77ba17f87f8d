package strategy

import (
	"slices"
	"strings"

	"locklab/runner/record"
	"locklab/runner/spec"
)

// Set is the built-in strategies, and a user's files beside them. It lets spec check an experiment's strategies.
type Set struct{ files []*Strategy }

// Catalog is the built-in strategies alone.
var Catalog Set

// All lists the files, and then the built-in strategies.
func (c Set) All() []*Strategy { return slices.Concat(c.files, All()) }

// Find returns the strategy with an id, or nil.
func (c Set) Find(id string) *Strategy {
	if i := slices.IndexFunc(c.files, func(s *Strategy) bool { return s.ID == id }); i >= 0 {
		return c.files[i]
	}
	return Find(id)
}

// Listings describes every strategy, in the order of All.
func (c Set) Listings() (listings []record.Listing) {
	for _, s := range c.files {
		listings = append(listings, s.Listing())
	}
	return append(listings, Listings()...)
}

// IDs lists every strategy.
func (c Set) IDs() []string { return c.ids(func(*Strategy) bool { return true }) }

// Serious leaves out the pitfalls.
func (c Set) Serious() []string { return c.ids(func(s *Strategy) bool { return s.Family != Pitfalls }) }

// Defaults lists those that race when none is named.
func (c Set) Defaults() []string { return c.ids(func(s *Strategy) bool { return s.Default }) }

// KnownAs returns the strategy that goes by a name elsewhere, or "".
func (c Set) KnownAs(name string) string {
	return strings.Join(c.ids(func(s *Strategy) bool { return s.KnownAs != "" && s.KnownAs == name }), "")
}

// Objections names the settings that a strategy cannot honour.
func (c Set) Objections(id string, settings spec.Settings) []spec.Problem {
	s := c.Find(id)
	if s != nil && s.NotOnMySQL != "" && settings.Database == spec.MySQL {
		return []spec.Problem{{Key: "database", Reason: "has no form on MySQL: " + s.NotOnMySQL}}
	}
	if s != nil && settings.Hold > 0 && !s.takesHolds() && s.Script == nil && s.Family != Files {
		able := Catalog.ids(func(s *Strategy) bool { return s.takesHolds() && s.Script == nil })
		return []spec.Problem{{Key: "hold", Reason: "cannot take holds; set hold to 0, or race only those that can: " + strings.Join(able, ",")}}
	}
	if s != nil && settings.Hold == 0 && s.Family == Pitfalls && s.takesHolds() {
		return []spec.Problem{{Key: "hold", Reason: "is about what happens after a purchase; give hold a length, such as 200ms"}}
	}
	if s != nil && s.Objects != nil {
		if problem := s.Objects(settings); problem != nil {
			return []spec.Problem{*problem}
		}
	}
	return nil
}

func (c Set) ids(keep func(*Strategy) bool) []string {
	var list []string
	for _, s := range c.All() {
		if keep(s) {
			list = append(list, s.ID)
		}
	}
	return list
}

// singleItem is the objection of a strategy that sells no baskets.
func singleItem(s spec.Settings) *spec.Problem {
	if s.Basket == 1 {
		return nil
	}
	return &spec.Problem{Key: "basket", Reason: "cannot sell a basket of several items; set basket to 1"}
}
