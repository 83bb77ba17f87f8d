package explore_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/testbed"
)

var whole = flag.Bool("whole", false, "take every search to its end, which takes minutes")

// budget cuts searches short. Those that break do so in their first few schedules, and one that should have and has not is made again with more time.
func budget() string {
	if *whole {
		return patient
	}
	return "timeout = '150ms';"
}

// The gauntlet's test holds the same declarations against real load, so the two agree.
func TestTheExplorerAgreesWithWhatStrategiesDeclare(t *testing.T) {
	t.Parallel()
	for _, id := range strategy.Catalog.Serious() {
		t.Run(id, func(t *testing.T) {
			s, settings := strategy.Find(id), "work = '1ms'; strategies = ['"+id+"']"
			run := explore(t, "", budget()+settings)
			found := run.Results[0].Hazards
			for _, h := range spec.Hazards {
				switch declared := slices.Contains(s.BreaksUnder, h); {
				case (found[h].Verdict == audit.Untried) != (s.Unexplored != ""):
					t.Errorf("%s: %s, %s", h, found[h].Verdict, found[h].Why)
				case !declared && found[h].Broke(), *whole && !declared && s.Unexplored == "":
					expect(t, found[h], audit.Held)
				}
			}
			for _, risk := range judge.Risks(run.Listing(id), run.Settings) {
				search := found[risk.Hazard]
				for timeout := time.Second; s.Unexplored == "" && search.Harm != risk.Harm && timeout < 10*time.Minute; timeout *= 4 {
					again := fmt.Sprintf("%s; timeout = '%s'; must_survive = ['%s']", settings, timeout, risk.Hazard)
					search = explore(t, "", again).Results[0].Hazards[risk.Hazard]
				}
				if s.Unexplored == "" && search.Harm != risk.Harm {
					t.Errorf("%s should have %s under %s, and got %s: %s", id, risk.Harm, risk.Hazard, search.Verdict, search.Damage)
				}
			}
		})
	}
}

func TestEveryIncidentIsFoundAndItsFixHolds(t *testing.T) {
	t.Parallel()
	for _, p := range spec.Presets() {
		if !p.Incident() {
			continue
		}
		t.Run(p.ID, func(t *testing.T) {
			incident, err := p.Draft.Resolve(strategy.Catalog)
			if err != nil {
				t.Fatal(err)
			}
			within := func(timeout time.Duration) []record.Result {
				e := incident.Exploration()
				e.Settings.Timeout = timeout
				return execute(t, newLab(t, testbed.Servers(t).PostgresURL, strategy.Catalog), e, notebook{}).Results
			}
			unfound := func(r record.Result) bool {
				return r.Verdict == audit.Incomplete && (*whole || incident.RoleOf(r.PointName) == spec.Broken)
			}
			timeout := map[bool]time.Duration{false: 200 * time.Millisecond, true: 5 * time.Minute}[*whole]
			results := within(timeout)
			for ; timeout < time.Minute && slices.ContainsFunc(results, unfound); results = within(timeout) {
				timeout *= 4
			}
			for _, r := range results {
				worst := r.Hazards.Worst()
				switch broken := incident.RoleOf(r.PointName) == spec.Broken; {
				case strategy.Find(r.Strategy).Unexplored != "":
				case worst.Broke() != broken, r.Verdict == audit.Untried, *whole && r.Verdict == audit.Incomplete, broken && worst.Why != "":
					t.Errorf("%s, %s: %s %s %s\n%s", r.Strategy, r.PointName, r.Verdict, worst.Why, worst.Damage, story(worst.Counterexample))
				}
			}
		})
	}
}

func TestADeadlockIsShownThoughARetryHidesIt(t *testing.T) {
	t.Parallel()
	source := file(t, "sql", ` FOR UPDATE"`, ` FOR SHARE"`)
	expect(t, explore(t, source, alone).Results[0].Hazards[spec.Contention], audit.Deadlocked, "Waits for request", "error 40P01", "Told sold out")
}

func TestTheRowLockHoldsOnBothDatabases(t *testing.T) {
	t.Parallel()
	run := explore(t, "", patient+"strategies = ['pessimistic']")
	var schedules []int
	for _, sale := range run.Results[0].Hazards[spec.Contention].Sales {
		schedules = append(schedules, sale.Schedules)
	}
	if proven := run.Results[0].Hazards.Where(record.Search.Proven); !slices.Equal(proven, spec.Hazards) || !slices.Equal(schedules[:2], []int{36, 36}) {
		t.Errorf("it held under %v, in %v schedules", proven, schedules)
	}
	onMySQL := explore(t, "", budget()+"strategies = ['pessimistic']; database = 'mysql'").Results[0]
	if onMySQL.Hazards.Worst().Verdict != audit.Held || onMySQL.Hazards[spec.Contention].Schedules == 0 {
		t.Errorf("on MySQL: %+v", onMySQL.Hazards.Worst())
	}
}
