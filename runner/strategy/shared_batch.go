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

var batchSession = []target.Setting{{Name: "enable_seqscan", Value: "off"}, {Name: "plan_cache_mode", Value: "force_generic_plan"}}

// batchTables gives MySQL's orders the primary key by which the library finds a key that was sold before.
func batchTables(s spec.Settings) string {
	if s.Database != spec.MySQL {
		return ""
	}
	return "ALTER TABLE orders ADD line int NOT NULL DEFAULT 0, DROP PRIMARY KEY, ADD PRIMARY KEY (`key`, line);"
}

func locksSorted(s spec.Settings) *spec.Problem {
	if s.Basket == 1 || s.LockOrder == spec.LockSorted {
		return nil
	}
	return &spec.Problem{Key: "lock_order", Reason: "locks the items of many baskets at once, always sorted; set lock_order to sorted"}
}

// sellInBatches hands the library runner/sell/batch the requests, and a connection that the lab can watch.
// The statements and the batcher are all in that library, which a service can copy.
func sellInBatches(app *probe.App, options batch.Options, note string) probe.Buy {
	var requests []*probe.Request // of the batch that is being sold
	if app.OnMySQL() {
		options.Database, note = batch.MySQL, mysqlBatchNote
	}
	options.OnePerBuyer = app.Settings.OnePerBuyer
	options.Limits = batch.Limits{Wait: app.Settings.LockWait, Each: app.Settings.Work}
	options.Timeout = math.MaxInt64 // the trial has its own
	options.Around = func(ctx context.Context, calls []*batch.Call, sell func(context.Context)) {
		requests = requests[:0]
		for _, call := range calls {
			requests = append(requests, call.Order.Data.(*probe.Request))
		}
		probe.Together(requests, func(first *probe.Request) {
			first.Note(note)
			sell(ctx)
		}, func(i int) probe.Answer { return batchAnswer(calls[i].Err) })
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
}

const takeNote = "$1: the batch's items, sorted. $2: the units of each that the accepted orders need.\n" +
	"$3: the most stock of each at which the refusals are still right; the largest bigint if nobody is refused.\n" +
	"$4: the keys of the refused orders. $5 to $9: key, request, buyer, item and quantity of each accepted order's rows.\n" +
	"If sold is true, tell the accepted orders sold and the refused ones sold out.\n" +
	"If it is false, use the reply. An order whose key is in earlier was sold before. One that asks for more than stock is sold out. " +
	"Go through the rest in order of arrival, accept each while stock lasts, refuse the others, and send the statement again"

const mysqlBatchNote = "Statements that are sent together sell the whole batch, or change nothing. At first, assume that every order can be sold.\n" +
	"The orders go as JSON: key, request, buyer and quantity, and in a batch of several items also the item and the row's number within its order. " +
	"An item's stock must be between the units wanted and the most at which the refusals are still right.\n" +
	"If sold is 0, or after error 1062 and a ROLLBACK, read the stock and the earlier orders. An order whose key is in earlier was sold before. " +
	"One that asks for more than stock is sold out. Go through the rest in order of arrival, accept each while stock lasts, refuse the others, " +
	"and sell again; with shares, from all of them. After a batch in which that read answered somebody, the next begins with it"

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
