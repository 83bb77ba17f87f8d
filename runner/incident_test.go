package runner_test

import (
	"strings"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
)

func drifted(t record.Trial) bool    { return t.Findings.Drift > 0 }
func duplicated(t record.Trial) bool { return t.Findings.Duplicates > 0 && t.Findings.Drift == 0 }

// deadlocked also holds that no basket was half sold: that would be a violation.
func deadlocked(t record.Trial) bool { return t.Deadlocks > 0 && t.Verdict == audit.Undersold }

// mustShow is what each incident's broken results are there to show.
var mustShow = map[string]func(record.Trial) bool{
	"lost-update":          drifted,
	"no-retry":             func(t record.Trial) bool { return t.Verdict == audit.Undersold && t.Retries == 0 },
	"mutex-two-instances":  func(t record.Trial) bool { return t.Findings.Oversold > 0 && drifted(t) },
	"check-then-lock":      func(t record.Trial) bool { return t.Findings.Oversold > 0 && !drifted(t) && t.StockLeft < 0 },
	"unlock-before-commit": drifted,
	"lease-expiry":         func(t record.Trial) bool { return drifted(t) && t.FaultsFired > 0 },
	"frozen-holder":        func(t record.Trial) bool { return drifted(t) && t.FaultsFired == 1 },
	"mixed-locks":          drifted,
	"retry-in-transaction": func(t record.Trial) bool {
		return t.Verdict == audit.Undersold && t.Errors["40001"] > 0 && t.Errors["25P02"] == t.Retries
	},
	"share-lock-upgrade":   deadlocked,
	"basket-deadlock":      deadlocked,
	"foreign-key-deadlock": deadlocked,
	"pool-starvation": func(t record.Trial) bool {
		return t.PoolTimeouts > 0 && t.Findings.Unsold > 0 && t.Deadlocks == 0
	},
	"double-submit":         duplicated,
	"lost-commit-reply":     duplicated,
	"crash-after-decrement": func(t record.Trial) bool { return t.StockLeft == 0 && t.UnitsSold < t.Stock && drifted(t) },
	"redis-forgets":         func(t record.Trial) bool { return t.Findings.BrokenPromises+t.Findings.Oversold > 0 },
	"mysql-repeatable-read": func(t record.Trial) bool { return t.Findings.Oversold > 0 && drifted(t) },
	"mysql-serializable":    deadlocked,
	"mysql-foreign-key":     deadlocked,
	"mysql-gap-lock":        deadlocked,
	"stale-save":            drifted,
	"burnt-stock":           func(t record.Trial) bool { return drifted(t) && t.Findings.Unsold > 0 && t.StockLeft == 0 },
	"late-payment":          func(t record.Trial) bool { return t.StockLeft > t.Stock-t.UnitsSold && t.Findings.ReleasedTwice == 0 },
	"double-restock": func(t record.Trial) bool {
		return t.Findings.ReleasedTwice > 0 && t.Findings.Drift == t.Findings.ReleasedTwice
	},
	"double-deduct":  func(t record.Trial) bool { return t.StockLeft < t.Stock-t.UnitsSold && t.Findings.Oversold == 0 },
	"never-released": func(t record.Trial) bool { return t.StockLeft == 0 && t.UnitsSold == 0 && t.Findings.Drift == t.Stock },
	"told-yes-never-issued": func(t record.Trial) bool {
		return t.UnitsSold == t.Stock && t.StockLeft == 0 && t.Findings.BrokenPromises > 0
	},
}

func TestEachIncidentShowsItsFailureAndItsFix(t *testing.T) {
	t.Parallel()
	var incidents int
	for _, p := range spec.Presets() {
		if !p.Incident() {
			continue
		}
		incidents++
		t.Run(p.ID, func(t *testing.T) {
			t.Parallel()
			for _, r := range execute(t, preset(t, p.ID)).Results {
				trial := r.ShownTrial()
				switch {
				case strings.HasPrefix(r.PointName, "fixed"):
					if r.Verdict != audit.Held || trial.Deadlocks > 0 {
						t.Errorf("the fix did not hold: %s", describe(r))
					}
				case !mustShow[p.ID](trial):
					t.Errorf("the failure did not show: %s", describe(r))
				case len(r.Detail.Witnesses) == 0 || len(r.Detail.Witnesses[0].Lanes) == 0 || r.Detail.Witnesses[0].Proof == "":
					t.Errorf("no requests are shown to prove it: %s: %+v", describe(r), r.Detail.Witnesses)
				}
			}
		})
	}
	if incidents != len(mustShow) {
		t.Errorf("%d incidents, but %d expectations", incidents, len(mustShow))
	}
}
