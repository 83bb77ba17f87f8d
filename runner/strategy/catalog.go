package strategy

import (
	"strings"

	"locklab/runner/spec"
)

// Catalog lets spec check an experiment's strategies.
var Catalog spec.Catalog = catalog{}

type catalog struct{}

func (catalog) IDs() []string      { return ids(func(*Strategy) bool { return true }) }
func (catalog) Serious() []string  { return ids(func(s *Strategy) bool { return s.Family != Pitfalls }) }
func (catalog) Defaults() []string { return ids(func(s *Strategy) bool { return s.Default }) }

func (catalog) KnownAs(name string) string {
	return strings.Join(ids(func(s *Strategy) bool { return s.KnownAs != "" && s.KnownAs == name }), "")
}

func (catalog) Objections(id string, settings spec.Settings) []spec.Problem {
	if s := Find(id); s != nil && s.Objects != nil {
		if problem := s.Objects(settings); problem != nil {
			return []spec.Problem{*problem}
		}
	}
	return nil
}

func ids(keep func(*Strategy) bool) []string {
	var list []string
	for _, s := range All() {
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
