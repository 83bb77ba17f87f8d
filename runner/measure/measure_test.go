package measure_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/measure"
	"locklab/runner/record"
	rt "locklab/runner/record/recordtest"
	"locklab/runner/report"
	"locklab/runner/spec"
)

const ms = time.Millisecond

func measured(histories ...*history.Trial) record.Result {
	result := record.NewResult(spec.Case{Strategy: "a"})
	var measured []measure.Trial
	for _, h := range histories {
		measured = append(measured, measure.Of(h, spec.Defaults()))
		measure.Fill(&result, measured...)
	}
	return result
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > want/500 {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestTwoClocksAndTwoRates(t *testing.T) {
	h := rt.Rush(10, 100, 1000)
	h.Requests[99].End, h.Requests[99].Attempts, h.Elapsed = 200*ms, 8, 200*ms
	result := measured(h)
	trial := result.Trials[0]

	near(t, "sales/s", trial.SalesPerS, 1000)
	near(t, "durable sales/s", trial.DurableSalesPerS, 1000)
	near(t, "requests/s", trial.RequestsPerS, 500)
	near(t, "service p50", trial.ServiceMS.All().P50, 1)
	near(t, "service max", trial.ServiceMS.All().Max, 101)
	near(t, "response p50", trial.ResponseMS.All().P50, 50)
	near(t, "response max of the sold", trial.ResponseMS.Of(history.Sold).Max, 10)
	near(t, "time in the queue", result.Summary.TimeSpentMS[0].Value, 49.5)
	equal(t, "outcomes", trial.Outcomes, record.Outcomes{Sold: 10, SoldOut: 90})
	equal(t, "retries", trial.Retries, 7)
	equal(t, "retry bins", result.Distributions.Retries, []int{99, 0, 0, 0, 0, 0, 1})
	equal(t, "the last bin", record.RetryBinLabel(6), "6–10")
}

func TestWriteBehindIsTimedUntilDurable(t *testing.T) {
	h := rt.Rush(10, 10, 1000)
	h.WriteBehind, h.Writes = true, []history.Write{{At: 20 * ms, Purchases: 4}, {At: 50 * ms, Purchases: 6}, {At: 90 * ms}}
	result := measured(h)
	near(t, "sales/s", result.Trials[0].SalesPerS, 1000)
	near(t, "durable sales/s", result.Trials[0].DurableSalesPerS, 200)
	backlog := result.Detail.Backlog.Values
	equal(t, "the backlog's peak and end", []int64{slices.Max(backlog), backlog[len(backlog)-1]}, []int64{10, 0})
}

func TestAShortSaleInALongTrialShowsEveryStep(t *testing.T) {
	stock := measured(rt.Rush(100, 10_000, 10_000)).Detail.Stock
	last := len(stock.Values) - 1
	if levels := len(slices.Compact(slices.Clone(stock.Values))); levels != 101 || stock.Values[last] != 0 || stock.AtMS(last) > 10.2 {
		t.Errorf("%d levels, ending with %d at %v ms", levels, stock.Values[last], stock.AtMS(last))
	}
}

func TestCostAndAttemptsOverTime(t *testing.T) {
	h := rt.Rush(10, 20, 1000)
	h.Tally.Retries[history.CauseConflict], h.Tally.RoundTrips = 30, 55
	h.Tally.Retried.Add(5*ms, 30)
	result := measured(h, h)
	equal(t, "cost", result.Summary.Cost, record.Cost{Attempts: []record.Part{{Name: "first", Value: 2}, {Name: "conflict", Value: 3}}, RoundTrips: 5.5})
	attempts := result.Detail.Attempts
	var total int64
	for _, n := range attempts.Values {
		total += n
	}
	peak := attempts.AtMS(slices.Index(attempts.Values, slices.Max(attempts.Values)))
	if total != 50 || peak > 5 || peak+attempts.StepMS <= 5 {
		t.Errorf("%d attempts with their peak at %v ms, want 50 and 5 ms", total, peak)
	}
}

func TestFirstComeFirstServed(t *testing.T) {
	no := rt.Told(history.SoldOut)
	h := rt.History(history.Sale{Stock: 2}, []int64{0}, rt.Bought(), no, no, rt.Bought())
	h.Requests[0].End = 9 * ms
	result := measured(h)
	equal(t, "share", result.Trials[0].FirstComeShare, 0.5)
	equal(t, "ranks", result.Detail.Ranks, [][2]int{{4, 1}, {1, 2}})

	perItem := rt.History(history.Sale{Stock: 1}, []int64{0, 0}, rt.Bought(0), rt.Told(history.SoldOut, 0), rt.Bought(1))
	equal(t, "share with a line per item", measured(perItem).Trials[0].FirstComeShare, 1)
	for _, rank := range measured(rt.Rush(1234, 2000, 1000)).Detail.Ranks {
		equal(t, "a sampled rank in a fair sale", rank[1], rank[0])
	}
}

func TestTheShownTrial(t *testing.T) {
	held := measured(rt.Steady(300, 0), rt.Steady(100, 0), rt.Steady(200, 0))
	equal(t, "of trials that held", held.Shown, 2)
	equal(t, "merged latencies", held.Distributions.Service.All().Total(), 3*rt.Requests)

	undersold := rt.History(history.Sale{Stock: 1}, []int64{1}, rt.Told(history.GaveUp))
	broken := measured(rt.Steady(100, 0), undersold, rt.Oversold(), rt.Oversold(), rt.Steady(100, 0))
	equal(t, "of trials that did not", broken.Shown, 2)
	equal(t, "verdict", report.VerdictText(&broken), "violated in 2 of 5 trials")
	equal(t, "sold", report.SoldText(&broken), "20 of 10")
	equal(t, "witnesses", len(broken.Detail.Witnesses), 2)
}

func TestRunJSONHasItsPublicKeys(t *testing.T) {
	var got struct {
		Strategy, Verdict string
		Point             map[string]any
		Trials            []map[string]json.RawMessage
	}
	body, err := json.Marshal(measured(rt.History(history.Sale{}, []int64{0}, rt.Told(history.NotSent))))
	if err == nil {
		err = json.Unmarshal(body, &got)
	}
	if err != nil || got.Point == nil || got.Verdict != string(audit.Stalled) {
		t.Fatalf("%v in %s", err, body)
	}
	const zeros = `{"p50":0,"p95":0,"p99":0,"max":0}`
	for key, want := range map[string]string{
		"verdict": `"stalled"`, "elapsed_ms": "1", "sales_per_s": "0", "requests_per_s": "0", "units_sold": "0", "stock_left": "0",
		"retries": "0", "deadlocks": "0", "pool_timeouts": "0", "faults_fired": "0",
		"outcomes":   `{"sold":0,"sold_out":0,"duplicate":0,"gave_up":0,"timed_out":0,"failed":0,"unknown":0,"not_sent":1}`,
		"findings":   `{"oversold":0,"drift":0,"broken_promises":0,"silent_orders":0,"duplicates":0,"unsold":0}`,
		"service_ms": `{"all":` + zeros + `,"sold":` + zeros + `}`, "response_ms": `{"all":` + zeros + `,"sold":` + zeros + `}`,
	} {
		equal(t, key, string(got.Trials[0][key]), want)
	}
}

// noisy is a trial with the scatter of a real one, which is what costs space.
func noisy(stock, requests int) *history.Trial {
	random := rand.New(rand.NewPCG(1, 1))
	h := rt.Rush(stock, requests, 20_000)
	for i := range h.Requests {
		r := &h.Requests[i]
		r.Due, r.Instance, r.Attempts = r.Start-time.Duration(random.Int64N(int64(r.Start/time.Duration(i+1))+1)), uint8(i%3), 1+random.Int32N(4)
		r.Start += time.Duration(random.Int64N(int64(ms)))
		r.End = r.Start + time.Duration(math.Exp(random.NormFloat64())*float64(ms))
		h.Elapsed = max(h.Elapsed, r.End)
	}
	return h
}

func TestAResultDoesNotGrowWithTheRequests(t *testing.T) {
	const requests = 100_000
	h := noisy(requests/2, requests)
	body, err := json.Marshal(measured(h))
	if err != nil || len(body) > 8000 {
		t.Errorf("%d bytes, error %v", len(body), err)
	}
	if size := len(record.EncodeRecords(h)); size > 10*requests {
		t.Errorf("the records take %d bytes a request", size/requests)
	}
}

func TestRecordsComeBackToTheMicrosecond(t *testing.T) {
	h := noisy(5000, 20_000)
	h.Requests[7] = history.Request{Due: 3 * ms, Buyer: 6, Outcome: history.Unknown, Instance: 15}
	run, records := rt.Run(t, "strategies = ['a']\nrepeats = 1", func(spec.Case, int) *history.Trial { return h })
	seen := 0
	err := run.DecodeRecords(0, records[0], func(got *record.Record) error {
		want := h.Requests[seen]
		for _, d := range []*time.Duration{&want.Due, &want.Start, &want.End} {
			*d = d.Truncate(time.Microsecond)
		}
		if got.ID != seen || got.Request != want || (got.Orders == 1) != (seen < 5000) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		seen++
		return nil
	})
	if err != nil || seen != len(h.Requests) {
		t.Errorf("%d records, error %v", seen, err)
	}
}

func BenchmarkMillionRequests(b *testing.B) {
	const requests = 1_000_000
	held, oversold := noisy(requests, requests), noisy(requests, requests)
	oversold.Sale.Stock = 100
	for name, h := range map[string]*history.Trial{"held": held, "oversold": oversold} {
		b.Run("Measure/"+name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				measure.Of(h, spec.Defaults())
			}
		})
	}
	b.Run("EncodeRecords", func(b *testing.B) {
		b.ReportAllocs()
		var size int
		for b.Loop() {
			size = len(record.EncodeRecords(held))
		}
		b.ReportMetric(float64(size)/requests, "bytes/request")
	})
}
