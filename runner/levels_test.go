package runner_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

// place is a database and an isolation level.
type place struct {
	database spec.Database
	level    spec.Isolation
}

// otherPlaces leaves out the one that the gauntlet's own test holds.
func otherPlaces() (places []place) {
	for _, database := range spec.Databases {
		for _, level := range spec.Levels {
			places = append(places, place{database, level})
		}
	}
	return places[1:]
}

func (p place) String() string {
	return fmt.Sprintf(`database = %q; isolation = %q`, p.database, p.level)
}

func (p place) strategies(keep func(*strategy.Strategy) bool) string {
	var ids []string
	for _, s := range strategy.All() {
		if keep(s) && (s.NotOnMySQL == "" || p.database != spec.MySQL) {
			ids = append(ids, s.ID)
		}
	}
	return `strategies = ["` + strings.Join(ids, `", "`) + `"]`
}

// asDeclared holds each result against what the recommendation takes its strategy's risks to be.
func asDeclared(t *testing.T, run *record.Run, hazard spec.Hazard) {
	t.Helper()
	for i, r := range run.Results {
		risks := judge.Risks(run.Listing(r.Strategy), run.SettingsOf(i))
		at := slices.IndexFunc(risks, func(risk judge.Risk) bool { return risk.Hazard == hazard || risk.Hazard == spec.Contention })
		trial := r.ShownTrial()
		switch f := trial.Findings; {
		case at < 0 && hazard == spec.Contention && r.Verdict != audit.Held, at < 0 && r.Verdict == audit.Violated, len(risks) == 0 && trial.Outcomes.Failed > 0:
			t.Errorf("declared to hold: %s", describe(r))
		case at < 0:
		case risks[at].Harm == audit.Unsold:
			if r.Verdict == audit.Violated || !risks[at].ByLuck && trial.Outcomes.Failed+trial.Outcomes.GaveUp == 0 && !someOrderBreaks(t, run, i, hazard) {
				t.Errorf("declared to fail buyers: %s", describe(r))
			}
		case r.Verdict != audit.Violated && !risks[at].ByLuck, f.Drift == 0 && risks[at].Harm == audit.Drift:
			if !someOrderBreaks(t, run, i, hazard) {
				t.Errorf("declared %s: %s", risks[at].Harm, describe(r))
			}
		}
	}
}

// someOrderBreaks forces every interleaving, for a result whose requests happened to come in one that does no harm.
func someOrderBreaks(t *testing.T, run *record.Run, i int, hazard spec.Hazard) bool {
	t.Helper()
	e := run.Experiment
	e.Strategies, e.Settings.MustSurvive, e.Settings.Timeout = []string{run.Results[i].Strategy}, spec.HazardSet(hazard), 10*time.Minute
	return execute(t, e.Exploration()).Results[0].Hazards[hazard].Broke()
}

func TestWhatContentionBreaksIsDeclaredForEachDatabaseAndLevel(t *testing.T) {
	t.Parallel()
	for _, p := range otherPlaces() {
		t.Run(fmt.Sprint(p.database, " ", p.level), func(t *testing.T) {
			t.Parallel()
			// The files and the strategies about buyers show their mistakes only in their incidents.
			ids := p.strategies(func(s *strategy.Strategy) bool {
				return s.Script == nil && !s.Layout.NoBuyerConstraint && (s.Family != strategy.Pitfalls || s.Exceptions != nil && !strings.HasSuffix(s.ID, "-before-commit"))
			})
			// All four are in the act before the first has done its work.
			asDeclared(t, execute(t, experiment(t, `%s; %s; stock = 2; shards = 1; requests = 4; workers = 4; pool_size = 5; work = "80ms"; max_attempts = 1000`, p, ids)), spec.Contention)
		})
	}
}

func TestWhatALateHolderBreaksIsDeclaredForEachDatabaseAndLevel(t *testing.T) {
	t.Parallel()
	for _, p := range otherPlaces() {
		t.Run(fmt.Sprint(p.database, " ", p.level), func(t *testing.T) {
			t.Parallel()
			ids := p.strategies(func(s *strategy.Strategy) bool { return s.Family == strategy.RedisLocks && s.ID != "rueidislock" }) // which renews its lease
			asDeclared(t, execute(t, experiment(t, `%s; %s; stock = 1; requests = 2; workers = 2; stall_share = 0.5; stall = "700ms"; lease = "150ms"; lock_wait = "10s"`, p, ids)), spec.Stall)
			asDeclared(t, execute(t, experiment(t, `%s; strategies = ["mutex"]; stock = 1; requests = 2; workers = 2; instances = 2; work = "200ms"`, p)), spec.Instances)
		})
	}
}
