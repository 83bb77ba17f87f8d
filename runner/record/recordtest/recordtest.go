// Package recordtest builds literal histories, and runs measured from them, for tests that need no servers.
package recordtest

import (
	"testing"
	"time"

	"locklab/runner/history"
	"locklab/runner/measure"
	"locklab/runner/record"
	"locklab/runner/spec"
)

// Ask is one request, with what the ledger holds of it.
type Ask struct {
	Told   history.Outcome
	Orders int     // whole orders
	Items  []int32 // item 0 if empty
	Again  bool    // a double click by the buyer of the request before
}

// Bought is a request that was told sold and has its order.
func Bought(items ...int32) Ask { return Ask{Told: history.Sold, Orders: 1, Items: items} }

// Told is a request without an order.
func Told(o history.Outcome, items ...int32) Ask { return Ask{Told: o, Items: items} }

// History builds a trial whose requests were all due at once and took a
// millisecond each, in turn. Its counter reads left, per item. Zeros in sale stand for one.
func History(sale history.Sale, left []int64, asks ...Ask) *history.Trial {
	sale.Items, sale.Quantity, sale.Basket = len(left), max(1, sale.Quantity), max(1, sale.Basket)
	h := &history.Trial{Sale: sale, Snapshot: history.Snapshot{Stock: left}, Elapsed: time.Duration(len(asks)) * time.Millisecond}
	for i, ask := range asks {
		id, start := int32(i), time.Duration(i)*time.Millisecond
		r := history.Request{Start: start, End: start + time.Millisecond, Buyer: id, Attempts: 1, Outcome: ask.Told}
		if ask.Told == history.NotSent {
			r = history.Request{Buyer: id}
		}
		if ask.Again {
			r.Buyer = h.Requests[i-1].Buyer
		}
		if len(ask.Items) == 0 {
			ask.Items = []int32{0}
		}
		h.Requests, h.Baskets = append(h.Requests, r), append(h.Baskets, ask.Items...)
		for range ask.Orders {
			for _, item := range ask.Items {
				h.Snapshot.Orders = append(h.Snapshot.Orders, history.Order{Request: id, Item: item, Quantity: int32(sale.Quantity)})
			}
		}
	}
	return h
}

// Rush builds a trial that holds: one item sold to the earliest requests at a steady pace.
func Rush(stock, requests int, salesPerS float64) *history.Trial {
	asks := make([]Ask, requests)
	for i := range asks {
		asks[i] = Told(history.SoldOut)
		if i < stock {
			asks[i] = Bought()
		}
	}
	h := History(history.Sale{Stock: stock}, []int64{int64(max(0, stock-requests))}, asks...)
	each := time.Duration(float64(time.Second) / salesPerS)
	for i := range h.Requests {
		h.Requests[i].Start, h.Requests[i].End = time.Duration(i)*each, time.Duration(i+1)*each
	}
	h.Elapsed = time.Duration(requests) * each
	h.Tally.Time[history.PhaseLock], h.Tally.Time[history.PhaseCommit] = h.Elapsed/4*3, h.Elapsed/4
	return h
}

// Queued builds a trial that holds, of evenly spaced requests in steady stages, which one worker serves in turn.
func Queued(stages spec.Stages, each time.Duration) (spec.Settings, *history.Trial) {
	s, _ := spec.Defaults().With(spec.Overrides{"stages": string(stages)})
	h := Rush(Stock, s.Requests, 1)
	requests, opens := h.Requests, time.Duration(0)
	h.Elapsed = 0
	for _, stage := range stages.List() {
		for i := range stage.Requests() {
			r := &requests[i]
			r.Due = opens + time.Duration(float64(i)*float64(time.Second)/stage.From)
			r.Start = max(r.Due, h.Elapsed)
			r.End, h.Elapsed = r.Start+each, r.Start+each
		}
		requests, opens = requests[stage.Requests():], opens+stage.Length
	}
	return s, h
}

// The size of the sale in the trials of Steady and Oversold.
const (
	Stock    = 10
	Requests = 20
)

// Steady holds, within a few percent of a pace.
func Steady(salesPerS float64, repeat int) *history.Trial {
	return Rush(Stock, Requests, salesPerS*(1+0.01*float64(repeat)))
}

// Oversold sells to every request, and its first two lose an update.
func Oversold() *history.Trial {
	h := Rush(Requests, Requests, 5000)
	h.Sale.Stock, h.Snapshot.Stock[0] = Stock, 7
	for request := range int32(2) {
		h.Ops = append(h.Ops, Ops(request, Step(history.OpRead, 1+int(request), Stock), Step(history.OpWrite, 3+int(request), Stock-1),
			Step(history.OpCommit, 5+int(request), history.NoValue))...)
	}
	return h
}

// Step is an op on item 0 that ends at a millisecond.
func Step(kind history.OpKind, endMS int, value int64) history.Op {
	return history.Op{Kind: kind, End: time.Duration(endMS) * time.Millisecond, Value: value}
}

// Ops gives steps to a request. Each starts where the one before ended, and the first at 0.
func Ops(request int32, steps ...history.Op) []history.Op {
	for i := range steps {
		steps[i].Request = request
		if i > 0 {
			steps[i].Start = steps[i-1].End
		}
	}
	return steps
}

// Run measures an experiment, written in TOML, on the trials that play makes
// up. A nil trial is left out. It also returns each result's records.
func Run(t testing.TB, experiment string, play func(c spec.Case, repeat int) *history.Trial) (*record.Run, map[int][]byte) {
	t.Helper()
	draft, err := spec.ParseTOML([]byte(experiment))
	if err != nil {
		t.Fatal(err)
	}
	e, err := draft.Resolve(catalog(draft.Strategies))
	if err != nil {
		t.Fatal(err)
	}
	run := record.NewRun(e)
	run.Status, run.StartedAt, run.FinishedAt = record.Done, run.CreatedAt, run.CreatedAt.Add(time.Second)
	run.Environment = record.Environment{Locklab: "v1.0.0", Platform: "linux/amd64", Cores: 8,
		Postgres: record.Postgres{Version: "17.2", Fsync: "on", SynchronousCommit: "on"}}
	for _, id := range e.Raced() {
		run.Listings = append(run.Listings, record.Listing{ID: id, Name: id, Colour: "#0072b2", Source: "package strategy\n"})
	}
	records := map[int][]byte{}
	for i, c := range e.Cases() {
		result := record.NewResult(c)
		var trials []*history.Trial
		var measured []measure.Trial
		for repeat := range c.Settings.Repeats {
			if h := play(c, repeat); h != nil {
				trials, measured = append(trials, h), append(measured, measure.Of(h, c.Settings))
				measure.Fill(&result, measured...)
				records[i] = record.EncodeRecords(trials[result.Shown])
			}
		}
		run.Results = append(run.Results, result)
	}
	return run, records
}

// catalog knows just the strategies that an experiment names.
type catalog []string

func (c catalog) IDs() []string       { return c }
func (c catalog) Serious() []string   { return c }
func (c catalog) Defaults() []string  { return c }
func (catalog) KnownAs(string) string { return "" }

func (catalog) Objections(string, spec.Settings) []spec.Problem { return nil }
