package explore_test

import (
	"strings"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/report/markdown"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

func TestTheEventsOfAHoldAreActors(t *testing.T) {
	t.Parallel()
	const sweep = `$2 WHERE id = $1 AND state = 'held'`
	guarded := strategy.Find("guarded-state").Script.Source
	const h = spec.Contention
	t.Run("a sweeper that expires by the id alone", func(t *testing.T) {
		t.Parallel()
		source := strings.Replace(guarded, sweep, `$2 WHERE id = $1 AND state IN ('held', 'paid')`, 1)
		run := explore(t, source, alone+"; hold = '1s'")
		run.Status = record.Done
		var page strings.Builder
		if err := markdown.Write(&page, run); err != nil || strings.Count(page.String(), "when a payment and an expiry meet") < 2 || strings.Contains(page.String(), "buyers collide") {
			t.Errorf("the conclusion and the schedule must both name the events: %v\n%s", err, &page)
		}
		found := run.Results[0].Hazards[h]
		expect(t, found, audit.Violated, "1 buyer was told paid and has no paid order.", "SET state = 'paid'", "'expired'", "Took effect")
		if last := found.Sales[len(found.Sales)-1]; len(last.Events) != 2 || found.Counterexample[1].Actor() != "Payment" {
			t.Errorf("in %+v:\n%s", last, story(found.Counterexample))
		}
	})
	t.Run("a restock that reads and then writes", func(t *testing.T) {
		t.Parallel()
		source := strings.Replace(guarded, `"UPDATE item SET qty = qty + 1 WHERE id = 0"`, `"UPDATE item SET qty = $1", db.value("SELECT qty FROM item") + 1`, 1)
		expect(t, explore(t, source, alone+"; hold = '1s'").Results[0].Hazards[h], audit.Violated, "has bought half of the stock", "1 too high")
	})
	t.Run("an event that never takes effect proves nothing", func(t *testing.T) {
		t.Parallel()
		// Events that send nothing leave few schedules.
		idle := strings.NewReplacer(`return release(order, "expired")`, "return False", `return release(order, "cancelled")`, "return False")
		r := explore(t, idle.Replace(guarded), alone+"; hold = '1s'").Results[0]
		if r.Verdict != audit.Incomplete || !strings.Contains(r.Hazards[h].Why, "cancel() and expire() never took effect") {
			t.Errorf("%s: %s", r.Verdict, r.Hazards[h].Why)
		}
	})
}
