package strategy

import (
	"context"
	"errors"
	"math"

	"locklab/runner/probe"
	"locklab/runner/sell/batch"
	"locklab/runner/spec"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "batch", Name: "Batched commit", Family: OneStatement, Colour: "#2E8B3D", Tuned: true, Default: true,
	Summary: "All requests in flight share one statement and one commit.",
	How: "Whoever arrives while one batch commits forms the next; nobody waits for a timer. One statement locks " +
		"the rows, takes the stock and inserts every order. If there is too little for all, or an order is there already, it changes " +
		"nothing and returns what it saw, and the stock is shared out in order of arrival. Nobody is answered before the commit. " +
		"The code is a Go library that you can copy: the folder runner/sell/batch in locklab's source.",
	Promise: "Sells exactly the stock, first come first served within an instance. Every yes is durable.",
	When:    "When the commits on a hot row are the limit and you want to stay on Postgres alone.",
	Breaks: "A batch shares its fate: one slow buyer or lost commit delays all its buyers, or leaves them all in doubt. " +
		"Only the commit is shared. Each buyer's work is done in turn with the row locked, so long work leaves no gain.",
	Unexplored: batchesSteps,

	Objects: func(s spec.Settings) *spec.Problem {
		if s.Basket == 1 || s.LockOrder == spec.LockSorted {
			return nil
		}
		return &spec.Problem{Key: "lock_order", Reason: "locks the items of many baskets at once, always sorted; set lock_order to sorted"}
	},

	// The statement and the batcher are the library runner/sell/batch, which a service can copy.
	// What follows only hands it the requests, and a connection that the lab can watch.
	Layout: target.Layout{Session: []target.Setting{{Name: "enable_seqscan", Value: "off"}}},
	Open: func(app *probe.App) probe.Buy {
		var requests []*probe.Request // of the batch that is being sold
		options := batch.Options{
			OnePerBuyer: app.Settings.OnePerBuyer,
			Limits:      batch.Limits{Wait: app.Settings.LockWait, Each: app.Settings.Work},
			Timeout:     math.MaxInt64, // the trial has its own
			Around: func(ctx context.Context, calls []*batch.Call, sell func(context.Context)) {
				requests = requests[:0]
				for _, call := range calls {
					requests = append(requests, call.Order.Data.(*probe.Request))
				}
				probe.Together(requests, func(first *probe.Request) {
					first.Note(batchNote)
					sell(ctx)
				}, func(i int) probe.Answer { return batchAnswer(calls[i].Err) })
			},
		}
		if app.HasWork() { // otherwise the one statement commits by itself
			options.Work = func(_ context.Context, _ batch.Conn, order *batch.Order) error {
				requests[0].WorkFor(order.Data.(*probe.Request))
				return nil
			}
		}
		seller := batch.New(func(_ context.Context, use func(batch.Conn) error) error { return requests[0].Lend(use) }, options)
		app.OnClose(seller.Close)
		baskets := make([][]batch.Line, app.Settings.Workers)

		return func(r *probe.Request, _ *probe.Conn) probe.Answer {
			lines := baskets[r.Worker][:0]
			for _, item := range r.Items {
				lines = append(lines, batch.Line{Item: int32(item), Quantity: int32(r.Quantity)})
			}
			baskets[r.Worker] = lines

			var answer probe.Answer
			r.Queue(func() error {
				_, err := seller.Buy(context.Background(), batch.Order{Key: r.Key, Request: r.ID, Buyer: r.Buyer, Lines: lines, Data: r})
				if answer = batchAnswer(err); answer == probe.SoldOut || answer == probe.Duplicate {
					return nil
				}
				return err
			})
			return answer
		}
	},
})

const batchNote = "One statement sells the whole batch, or changes nothing. At first, assume that every order can be sold.\n" +
	"$1: the batch's items, sorted. $2: the units of each that the accepted orders need.\n" +
	"$3: the most stock of each at which the refusals are still right; the largest bigint if nobody is refused.\n" +
	"$4: the keys of the refused orders. $5 to $9: key, request, buyer, item and quantity of each accepted order's rows.\n" +
	"If sold is true, tell the accepted orders sold and the refused ones sold out.\n" +
	"If it is false, use the reply. An order whose key is in earlier was sold before. One that asks for more than stock is sold out. " +
	"Go through the rest in order of arrival, accept each while stock lasts, refuse the others, and send the statement again"

func batchAnswer(err error) probe.Answer {
	switch {
	case err == nil, errors.Is(err, batch.ErrUnknown): // sold, although the reply was lost
		return probe.Sold
	case errors.Is(err, batch.ErrSoldOut):
		return probe.SoldOut
	case errors.Is(err, batch.ErrAlreadyBought):
		return probe.Duplicate
	default:
		return probe.Failed
	}
}
