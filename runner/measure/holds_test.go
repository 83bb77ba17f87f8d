package measure_test

import (
	"slices"
	"testing"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/measure"
	"locklab/runner/record"
	rt "locklab/runner/record/recordtest"
	"locklab/runner/spec"
)

// fourHolds are of a stock of three, taken by 3 ms. One is paid, one cancelled and resold, and two expire, one with its payment turned away.
func fourHolds() *history.Trial {
	h := &history.Trial{
		Sale: history.Sale{Items: 1, Stock: 3, Quantity: 1, Basket: 1, Hold: 100 * ms}, Elapsed: 51 * ms,
		Snapshot: history.Snapshot{Stock: []int64{2}}, Baskets: make([]int32, 4),
	}
	for id, start := range []time.Duration{0, ms, 2 * ms, 50 * ms} {
		h.Requests = append(h.Requests, history.Request{Due: start, Start: start, End: start + ms, Buyer: int32(id), Attempts: 1, Outcome: history.Sold})
		h.Snapshot.Orders = append(h.Snapshot.Orders, history.Order{Request: int32(id), Quantity: 1, State: history.Released})
	}
	h.Snapshot.Orders[0].State = history.Paid
	event := func(id int32, kind history.EventKind, start, end time.Duration, effect history.Effect) {
		h.Events = append(h.Events, history.Event{Request: id, Kind: kind, Due: start, Start: start, End: end, Effect: effect})
	}
	event(0, history.Pay, 20*ms, 22*ms, history.MayHaveTaken)
	event(1, history.Cancel, 40*ms, 70*ms, history.TookEffect) // answered after its unit was resold
	event(2, history.Expire, 103*ms, 105*ms, history.TookEffect)
	event(2, history.Pay, 104*ms, 106*ms, history.NoEffect)
	event(3, history.Expire, 151*ms, 153*ms, history.TookEffect)
	return h
}

func TestWhatBecameOfTheHolds(t *testing.T) {
	r := measured(fourHolds())
	trial := r.ShownTrial()
	equal(t, "verdict", r.Verdict, audit.Held)
	equal(t, "holds", trial.Holds, record.Holds{Paid: 1, Cancelled: 1, Expired: 2, TooLate: 1, Resold: 1})
	equal(t, "events", [2]float64{float64(trial.Events.Queries), trial.Events.ResponseMS.Max}, [2]float64{5, 30})
	near(t, "sales/s, without the resale", trial.DurableSalesPerS, 1000)

	d := r.Detail
	for atMS, want := range map[float64][3]int64{10: {0, 3, 0}, 30: {0, 2, 1}, 60: {0, 2, 1}, 120: {1, 1, 1}, 154: {2, 0, 1}} {
		i := min(int(atMS/d.Held.StepMS), len(d.Held.Values)-1)
		if got := [3]int64{d.Stock.Values[i], d.Held.Values[i], d.Paid.Values[i]}; got != want {
			t.Errorf("at %v ms available, held and paid are %v, want %v", atMS, got, want)
		}
	}
}

func TestAnOversoldHoldShowsInTheChart(t *testing.T) {
	h := fourHolds()
	h.Events[1].Start = 60 * ms
	r := measured(h)
	equal(t, "oversold, and the least available", [2]int64{r.ShownTrial().Findings.Oversold, slices.Min(r.Detail.Stock.Values)}, [2]int64{1, -1})
}

func TestAnIgnoredCancellationHasFailed(t *testing.T) {
	h := fourHolds()
	h.Events[1].Effect = history.NoEffect
	r := measured(h)
	equal(t, "failed", r.Summary.Events.Failed, 1)
}

func TestAPaymentThatQueuedPastTheExpiryIsNotLate(t *testing.T) {
	h := fourHolds()
	h.Events[3].Due = 50 * ms
	r := measured(h)
	equal(t, "holds", r.ShownTrial().Holds, record.Holds{Paid: 1, Cancelled: 1, Expired: 2, Queued: 1, Resold: 1})
}

func TestARecountTakesAReleasedHoldForNoBrokenPromise(t *testing.T) {
	run, _ := rt.Run(t, "strategies = ['atomic']\nhold = '100ms'", func(spec.Case, int) *history.Trial { return fourHolds() })
	measure.Recount(run)
	equal(t, "verdict", run.Results[0].Verdict, audit.Held)
}

func TestTheRecordsSayWhatBecameOfEachHold(t *testing.T) {
	run, records := rt.Run(t, "strategies = ['atomic']\nhold = '100ms'", func(spec.Case, int) *history.Trial { return fourHolds() })
	var fates []string
	err := run.DecodeRecords(0, records[0], func(r *record.Record) error {
		fates = append(fates, r.Outcome.String()+" "+r.Hold.String())
		return nil
	})
	if want := []string{"sold paid", "sold cancelled", "sold expired", "sold expired"}; err != nil || !slices.Equal(fates, want) {
		t.Errorf("got %q, %v, want %q", fates, err, want)
	}
}
