package strategy

import (
	"locklab/runner/app"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "mutex-before-commit", Name: "Mutex inside the transaction", Family: Pitfalls, Colour: "#E08A3C",
	Summary:     "Java's synchronized on a @Transactional method.",
	How:         "The framework begins and commits around the method, so the method's lock ends before the commit.",
	Promise:     "Nothing, even on one instance.",
	When:        "Never. The lock goes around the transaction.",
	Breaks:      "The next holder reads before the last one's commit has landed, and writes over it.",
	BreaksUnder: []spec.Hazard{spec.Contention},
	BuildsOn:    []string{"unlock_before_commit.go", "mutex.go", "plain.go"},

	Open: func(a *app.App) app.Seller { return lockInside(a, mutexes(a)) },
})
