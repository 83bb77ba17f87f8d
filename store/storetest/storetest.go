// Package storetest makes runs and stores for tests and benchmarks. The sales
// are made up; their audit, figures and stored size are the real thing.
package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"locklab/runner/history"
	"locklab/runner/measure"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/store"
)

// Open opens a store that is closed when the test ends.
func Open(tb testing.TB, url string) *store.Store {
	tb.Helper()
	s, err := store.Open(tb.Context(), url)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = s.Close() })
	return s
}

// Experiment races the strategies under the default settings.
func Experiment(strategies ...string) spec.Experiment {
	return spec.Experiment{Kind: spec.Race, Strategies: strategies, Settings: spec.Defaults()}
}

// Run returns a finished run and the records of its shown trials.
// The strategy "none" oversells; the others hold, each faster than the one before.
func Run(experiment spec.Experiment) (*record.Run, map[int][]byte) {
	run := record.NewRun(experiment)
	run.Status, run.StartedAt, run.FinishedAt = record.Done, run.CreatedAt, run.CreatedAt.Add(10*time.Second)
	for _, id := range experiment.Raced() {
		run.Listings = append(run.Listings, record.Listing{ID: id, Name: id, Colour: "#0072b2", Source: strings.Repeat("// listing\n", 300)})
	}
	records := map[int][]byte{}
	for i, c := range experiment.Cases() {
		result := record.NewResult(c)
		var sales []*history.Trial
		var measured []measure.Trial
		for range c.Settings.Repeats {
			sale := Sale(c, 2*time.Millisecond/time.Duration(i+1), uint64(len(sales)))
			sales = append(sales, sale)
			measured = append(measured, measure.Of(sale, c.Settings))
			measure.Fill(&result, measured...)
		}
		run.Results = append(run.Results, result)
		records[i] = record.EncodeRecords(sales[result.Shown])
	}
	return run, records
}

// Sale makes up a trial of one item in which requests are answered about a pace apart.
func Sale(c spec.Case, pace time.Duration, seed uint64) *history.Trial {
	s := c.Settings
	random := rand.New(rand.NewPCG(seed, 0))
	sale := &history.Trial{
		Sale:    history.Sale{Items: 1, Stock: s.Stock, Quantity: 1, Basket: 1},
		Baskets: make([]int32, s.Requests),
	}
	sales := min(s.Stock, s.Requests)
	sale.Snapshot.Stock = []int64{int64(s.Stock - sales)}
	if c.Strategy == "none" {
		sales = s.Requests
	}
	for i := range int32(s.Requests) {
		sale.Elapsed += time.Duration(random.ExpFloat64() * float64(pace))
		service := min(sale.Elapsed, time.Duration(random.ExpFloat64()*float64(pace)*float64(s.Workers)))
		request := history.Request{Start: sale.Elapsed - service, End: sale.Elapsed, Buyer: i, Attempts: 1, Outcome: history.SoldOut}
		if int(i) < sales {
			request.Outcome, request.Attempts = history.Sold, 1+random.Int32N(5)
			sale.Snapshot.Orders = append(sale.Snapshot.Orders, history.Order{Request: i, Quantity: 1})
		}
		sale.Requests = append(sale.Requests, request)
	}
	return sale
}

// Fill adds n runs of the default experiment's size to a store, an hour apart,
// and returns their ids, the newest first. Run i has the title "Sale i of the
// spring campaign", the tag "team-(i mod 20)", and 1 + i mod 100 workers. All
// share the first one's results, and only that has per-request records.
func Fill(tb testing.TB, url string, n int) []string {
	tb.Helper()
	// Waiting for the disk at each of n commits would take most of the time.
	s := Open(tb, WithOption(tb, url, "synchronous_commit", "off"))
	model, records := Run(Experiment("none", "pessimistic", "optimistic", "atomic", "redis-pubsub", "redis-lua"))
	for i, listing := range model.Listings {
		model.Listings[i] = strategy.Find(listing.ID).Listing()
	}
	ids := make([]string, n)
	var importing errgroup.Group
	importing.SetLimit(4)
	for i := range ids {
		run := variant(model, i)
		ids[i] = run.ID
		importing.Go(func() (err error) {
			if i == 0 {
				run.Listings, run.Results = model.Listings, model.Results
				_, err = s.Import(tb.Context(), run, records)
			} else {
				_, err = s.Import(tb.Context(), run, nil)
			}
			return err
		})
	}
	if err := importing.Wait(); err != nil {
		tb.Fatal(err)
	}
	copyResults(tb, url, ids[0], ids[1:])
	return ids
}

// variant is the model under another name, without its results.
func variant(model *record.Run, i int) *record.Run {
	experiment := model.Experiment
	experiment.Title = fmt.Sprintf("Sale %d of the spring campaign", i)
	experiment.Notes = "A rehearsal on staging with the pool that production has, to choose between the row lock and the script."
	experiment.Tags = []string{fmt.Sprintf("team-%d", i%20)}
	experiment.Settings.Workers = 1 + i%100
	run := record.NewRun(experiment)
	earlier := -time.Duration(i) * time.Hour
	run.Status, run.Environment = model.Status, model.Environment
	run.CreatedAt, run.StartedAt, run.FinishedAt = model.CreatedAt.Add(earlier), model.StartedAt.Add(earlier), model.FinishedAt.Add(earlier)
	return run
}

// copyResults works within Postgres, which is far quicker than encoding them anew.
func copyResults(tb testing.TB, url, from string, to []string) {
	tb.Helper()
	Exec(tb, url, `
		WITH digests AS (
			UPDATE locklab.documents d SET digest = model.digest, listings = model.listings
			FROM locklab.documents model WHERE model.run_id = $1 AND d.run_id = ANY ($2)
		), runs AS (
			UPDATE locklab.runs r SET verdicts = model.verdicts, sales_per_s = model.sales_per_s
			FROM locklab.runs model WHERE model.id = $1 AND r.id = ANY ($2)
		)
		INSERT INTO locklab.results SELECT id, result, shown, body
		FROM unnest($2::text[]) id, locklab.results WHERE run_id = $1 ORDER BY id, result`, from, to)
	Exec(tb, url, "VACUUM ANALYZE locklab.runs, locklab.documents, locklab.results")
}

// AddTrial gives a result one more sale. All of its trials share that one's charts.
func AddTrial(r *record.Result, c spec.Case, pace time.Duration) {
	trials := slices.Repeat([]measure.Trial{measure.Of(Sale(c, pace, 1), c.Settings)}, len(r.Trials)+1)
	for i, earlier := range r.Trials {
		trials[i].Trial = earlier
	}
	measure.Fill(r, trials...)
}
