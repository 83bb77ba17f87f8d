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

// mutexes are channels because a sync.Mutex cannot be waited for with a deadline.
func mutexes(a *app.App) app.Lock {
	locks := make([]chan struct{}, a.Settings.Items)
	for item := range locks {
		locks[item] = make(chan struct{}, 1)
	}
	return func(_ *app.Purchase, item int32, deadline time.Time) (app.Held, error) {
		select {
		case locks[item] <- struct{}{}:
			return app.Held{Release: func() (bool, error) {
				<-locks[item]
				return true, nil
			}}, nil
		case <-time.After(time.Until(deadline)):
			return app.Held{}, app.ErrLockWait
		}
	}
}
