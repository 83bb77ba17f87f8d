package runner

import (
	"testing"

	"locklab/runner/history"
	"locklab/runner/instance"
	"locklab/runner/spec"
)

func TestAViolationIsNotLostByHoldingTheSaleAgain(t *testing.T) {
	// One buyer is told yes, and has an order or not.
	sale := func(violated, suspended, frozen bool) *instance.Result {
		r := &instance.Result{
			Suspended: suspended,
			Sale:      history.Sale{Items: 1, Stock: 1, Quantity: 1, Basket: 1},
			Requests:  []history.Request{{Outcome: history.Sold, Attempts: 1}}, Baskets: []int32{0},
			Snapshot: history.Snapshot{Stock: []int64{0}},
		}
		if !violated {
			r.Snapshot.Orders = []history.Order{{Quantity: 1}}
		}
		if frozen {
			r.Tally.Faults = map[history.FaultKind]int{history.FaultFreeze: 1}
		}
		return r
	}
	const held, violated = false, true
	for name, c := range map[string]struct {
		sales []*instance.Result
		kept  int
	}{
		"suspended, then held":         {[]*instance.Result{sale(violated, true, true), sale(held, false, true)}, 0},
		"fault missed, then held":      {[]*instance.Result{sale(violated, false, false), sale(held, false, true)}, 0},
		"violated again, undisturbed":  {[]*instance.Result{sale(violated, true, true), sale(violated, false, true)}, 1},
		"held, but the fault missed":   {[]*instance.Result{sale(held, false, false), sale(held, false, true)}, 1},
		"suspended before it was read": {[]*instance.Result{{Suspended: true}, sale(held, false, true)}, 1},
	} {
		job, holds := instance.Job{Settings: spec.Defaults()}, 0
		job.Settings.Freeze = 1
		got, err := holdUntilSound(job, false, func(instance.Job) (*instance.Result, error) {
			holds++
			return c.sales[holds-1], nil
		})
		if err != nil || holds != 2 || got != c.sales[c.kept] {
			t.Errorf("%s: after %d sales, kept %+v (%v)", name, holds, got, err)
		}
	}
}
