package spec

import (
	"slices"
	"strings"
	"time"
)

// TinyRequests is the most requests that a sale of an exploration has.
const TinyRequests = 3

// Tiny keeps those settings that can change the steps of a request, or what they must add up to. An exploration depends on no others.
func (s Settings) Tiny() Settings {
	tiny := defaults
	tiny.Workers, tiny.Requests, tiny.PoolSize = TinyRequests, TinyRequests, TinyRequests
	if s.PoolSize > s.Workers { // only then does a strategy that needs a second connection find one
		tiny.PoolSize++
	}
	tiny.Basket, tiny.Items, tiny.Quantity, tiny.LockOrder = min(s.Basket, 2), min(s.Basket, 2), s.Quantity, s.LockOrder
	if s.Basket > 1 { // so that two baskets can differ
		tiny.Items++
	}
	tiny.OnePerBuyer, tiny.RequestKey, tiny.Resends = s.OnePerBuyer, s.RequestKey, min(s.Resends, 1)
	tiny.MaxAttempts, tiny.Shards, tiny.Seed = min(s.MaxAttempts, tiny.MaxAttempts), min(s.Shards, tiny.Shards), s.Seed
	tiny.Database, tiny.Isolation = s.Database, s.Isolation
	tiny.Watchdog, tiny.MustSurvive = s.Watchdog, s.MustSurvive
	if s.Work > 0 { // no time is spent on it, but some strategies then open a transaction
		tiny.Work = time.Millisecond
	}
	if s.Hold > 0 { // an expiry is an actor, so no hold may run out by the clock
		tiny.Hold = time.Hour
	}
	return tiny
}

// Explores reports whether an exploration heeds the setting.
func (f Field) Explores() bool {
	return slices.Contains(strings.Fields("must_survive database isolation one_per_buyer quantity basket lock_order request_key resends "+
		"max_attempts watchdog shards seed work workers pool_size timeout lock_wait hold"), f.Key)
}

// Explored lists the hazards under which a strategy is explored. Buyers collide under every one.
func (s Settings) Explored() []Hazard {
	return slices.DeleteFunc(slices.Clone(Hazards), func(h Hazard) bool { return h != Contention && !s.MustSurvive.Has(h) })
}

// Exploration is the experiment as one that explores its strategies. It keeps only the points that differ
// in something that an exploration heeds. Each side of an incident is held to the hazards that its point sets up.
func (e Experiment) Exploration() Experiment {
	incident := e.Kind == Incident
	e.Kind, e.Story, e.Published = Explore, Story{}, nil
	e.Points, e.Sweep = slices.Clone(e.Points), slices.Clone(e.Sweep)
	for i, p := range e.Points {
		s := e.Settings.apply(p.Overrides)
		if incident && s.MustSurvive == AllHazards {
			s.MustSurvive = s.hazardsSetUp()
		}
		kept := Overrides{}
		for _, f := range fields {
			if value := f.Get(s); f.Explores() && value != f.Get(e.Settings) {
				kept[f.Key] = value
			}
		}
		e.Points[i].Role, e.Points[i].Overrides = "", kept
	}
	alike := func(e Experiment) bool {
		all := e.PointSettings()
		return !slices.ContainsFunc(all, func(s Settings) bool { return s.Tiny() != all[0].Tiny() })
	}
	e.Sweep = slices.DeleteFunc(e.Sweep, func(a Axis) bool {
		f, _ := FindField(a.Key)
		return !f.Explores() || alike(Experiment{Settings: e.Settings, Sweep: Sweep{a}})
	})
	if len(e.Points) > 0 && !incident && alike(e) {
		e.Strategies, e.Settings, e.Points = e.Raced(), e.PointSettings()[0], nil
	}
	heeded := Overrides{}
	for _, f := range fields {
		if f.Explores() {
			heeded[f.Key] = f.Get(e.Settings)
		}
	}
	basket := e.Settings.Basket
	for _, s := range e.PointSettings() {
		basket = max(basket, s.Basket)
	}
	e.Settings = defaults.apply(heeded)
	e.Settings.Items = basket // so that the experiment is still one that may be typed
	if len(e.Sweep) == 0 {
		e.Sweep = nil
	}
	return e
}

func (s Settings) hazardsSetUp() HazardSet {
	names := []string{string(Contention)}
	for _, h := range Hazards[1:] {
		if s.SetsUp(h) {
			names = append(names, string(h))
		}
	}
	set, _ := parseHazards(strings.Join(names, ",")) // the names are ours
	return HazardSet(set)
}
