package strategy

import (
	"time"

	"locklab/runner/app"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "mutex", Name: "In-process mutex", Family: Unshared, Colour: "#A07855",
	Summary: "A lock in the application's memory, like Java's synchronized.",
	How: "Each item has a mutex in the process. It is taken before the transaction begins " +
		"and released after the commit, so waiters hold no connection.",
	Promise:     "Sells exactly the stock while there is one instance.",
	When:        "A single process that will stay single, through deploys too.",
	Breaks:      "Every instance has a mutex of its own, so a second one brings the lost updates back.",
	BreaksUnder: []spec.Hazard{spec.Instances, spec.Freeze, spec.Kill},
	BuildsOn:    []string{"plain.go"},

	Open: func(a *app.App) app.Seller { return newPlain(a).under(mutexes(a)) },
})

func mutexes(a *app.App) app.Lock {
	locks := make([]app.Slots, a.Settings.Items)
	for item := range locks {
		locks[item] = make(app.Slots, 1)
	}
	return func(_ *app.Purchase, item int32, deadline time.Time) (app.Held, error) {
		if !locks[item].Take(time.Until(deadline)) {
			return app.Held{}, app.ErrLockWait
		}
		return app.Held{Release: func() (bool, error) {
			locks[item].Free()
			return true, nil
		}}, nil
	}
}
