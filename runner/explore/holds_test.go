package explore_test

import (
	"strings"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

func TestTheEventsOfAHoldAreActors(t *testing.T) {
	t.Parallel()
	const sweep = `AND state = 'held' RETURNING`
	guarded := strategy.Find("guarded-state").Script.Source
	const h = spec.Contention
	t.Run("a sweeper that expires by the id alone", func(t *testing.T) {
		t.Parallel()
		source := strings.Replace(guarded, sweep, `AND state IN ('held', 'paid') RETURNING`, 1)
		found := explore(t, source, alone+"; hold = '1s'").Results[0].Hazards[h]
		expect(t, found, audit.Violated, "1 buyer was told paid and has no paid order.", "SET state = 'paid'", "'expired'", "Took effect")
		if last := found.Sales[len(found.Sales)-1]; len(last.Events) != 2 || found.Counterexample[1].Actor() != "Payment" {
			t.Errorf("in %+v:\n%s", last, story(found.Counterexample))
		}
	})
	t.Run("one that waits for the clock proves nothing", func(t *testing.T) {
		t.Parallel()
		source := strings.Replace(guarded, sweep, `AND $2 <> 'expired' `+sweep, 1)
		r := explore(t, source, alone+"; hold = '1s'").Results[0]
		if r.Verdict != audit.Incomplete || !strings.Contains(r.Hazards[h].Why, "expire() never took effect") {
			t.Errorf("%s: %s", r.Verdict, r.Hazards[h].Why)
		}
	})
}
