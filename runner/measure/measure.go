// Package measure turns the records of trials into figures, findings and witnesses.
package measure

import (
	"maps"
	"slices"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/measure/witness"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
)

// Trial is a trial's stored figures, with what its result needs of it while more trials
// may come: any of them can turn out to be the shown one.
type Trial struct {
	record.Trial

	detail        record.Detail
	distributions record.Distributions
	cost          history.Cost
	timed         int     // requests whose times are known
	queueMS       float64 // their time in the queue, in all
	shortfall     float64 // under find_limit
}

// Of audits and summarises a trial. What it returns is bounded in size and shares no memory with h.
func Of(h *history.Trial, s spec.Settings) Trial {
	checked, p := audit.Check(h), passOver(h)
	durable, durableAt := durableSales(h, p)
	t := Trial{
		Verdict: checked.Verdict, Findings: checked.Findings, Outcomes: p.outcomes,
		Stock:     int64(h.Sale.Items) * int64(h.Sale.Stock),
		UnitsSold: checked.UnitsSold, StockLeft: checked.StockLeft,

		ElapsedMS:        stats.MS(h.Elapsed),
		SalesPerS:        stats.PerSecond(p.sales, p.lastSale),
		RequestsPerS:     stats.PerSecond(p.timed, h.Elapsed),
		DurableMS:        stats.MS(durableAt),
		DurableSalesPerS: stats.PerSecond(durable, durableAt),

		ServiceMS: p.service.latencies(), ResponseMS: p.response.latencies(),
		Retries: p.retries, FirstComeShare: firstComeShare(h), Remembered: p.remembered,
	}
	t.takeTally(&h.Tally, h.Elapsed, s.Database)
	_, answerable := t.Unanswered()
	t.ProperP95MS, t.ProperP99MS = p.proper.RankMS(stats.Rank(95, answerable)), p.proper.RankMS(stats.Rank(99, answerable))
	if s.Rate > 0 || s.Stages.Given() {
		t.LatenessMS = stats.MS(h.Tally.Lateness.Value())
	}
	t.detail, t.cost, t.timed, t.queueMS = course(h, p), h.Tally.Cost, p.timed, p.queue*1e3
	t.distributions = record.Distributions{Service: p.service.distribution(), Response: p.response.distribution(), Retries: p.retryBins}
	if s.FindLimit {
		t.shortfall = shortfall(h, p.lastDue)
	}
	if s.Stages.Given() {
		t.detail.Load, t.Recovery = throughStages(h, s.Stages)
	}
	if s.Hosts > 1 {
		t.ClockErrorMS, t.LoneHost = stats.MS(h.ClockError), loneHost(h, s.Hosts)
	}
	if h.Sale.Hold > 0 {
		t.followHolds(h, checked)
		t.Holds.Resold, t.Events = p.outcomes.Sold-p.sales, measureEvents(h)
	}
	t.detail.Witnesses = witness.Find(h, checked)
	t.Bystanders, t.distributions.Bystanders = measureQueries(h.Bystanders, false)
	t.Reads, t.distributions.Reads = measureQueries(h.Bystanders, true)
	t.Reads.Lost = max(0, s.Reads()-t.Reads.Queries)
	return t
}

func (t *Trial) takeTally(tally *history.Tally, elapsed time.Duration, database spec.Database) {
	t.Deadlocks, t.PoolTimeouts, t.Unslowed = tally.Deadlocks, tally.PoolTimeouts, tally.Unslowed
	t.Errors, t.Faults = addCounts(nil, tally.Errors), addCounts(nil, tally.Faults)
	for n := range maps.Values(t.Faults) {
		t.FaultsFired += n
	}
	t.CPUCores = stats.Ratio(tally.CPU, elapsed)
	if delay := stats.MS(tally.DatabaseDelay.Value()); database == spec.MySQL {
		t.MySQLDelayMS = delay
	} else {
		t.PostgresDelayMS = delay
	}
	t.CommitDelayMS = stats.MS(tally.CommitDelay.Value())
	t.RedisDelayMS = stats.MS(tally.RedisDelay.Value())
}

// addCounts leaves sum nil while there is nothing to count, as it is once stored and read back.
func addCounts[K comparable](sum, more map[K]int) map[K]int {
	for key, n := range more {
		if sum == nil {
			sum = map[K]int{}
		}
		sum[key] += n
	}
	return sum
}

// pass is what one pass over a trial's requests gathers.
type pass struct {
	outcomes          record.Outcomes
	service, response clock
	proper            stats.Recorder // response times
	timed, retries    int
	remembered        int
	sales             int // that count for speed; lastSale is the last of them
	retryBins         []int
	queue             float64 // seconds; a Duration would overflow in a long, large trial
	lastSale, lastDue time.Duration
}

func passOver(h *history.Trial) *pass {
	p := &pass{retryBins: []int{}}
	var outcomes [history.Outcomes]int
	for _, r := range h.Requests {
		outcomes[r.Outcome]++
		p.lastDue = max(p.lastDue, r.Due)
		if !r.Timed() {
			continue
		}
		p.timed++
		p.retries += r.Retries()
		p.queue += max(0, r.Start-r.Due).Seconds()
		p.service.record(r.Outcome, r.Service())
		p.response.record(r.Outcome, r.Response())
		if proper(r.Outcome) {
			p.proper.Record(r.Response())
		}
		if r.Remembered {
			p.remembered++
		}
		if r.Outcome == history.Sold {
			p.lastSale = max(p.lastSale, r.End)
		}
		bin, _ := slices.BinarySearch(record.RetryBinTops, r.Retries())
		p.retryBins = addAt(p.retryBins, bin, 1)
	}
	for _, outcome := range record.AllOutcomes {
		*p.outcomes.Counter(outcome) = outcomes[outcome]
	}
	if p.sales = p.outcomes.Sold; h.Sale.Hold > 0 {
		p.sales, p.lastSale = firstSales(h)
	}
	return p
}

func proper(o history.Outcome) bool {
	return o == history.Sold || o == history.SoldOut || o == history.Duplicate
}

func addAt(counts []int, i, n int) []int {
	for len(counts) <= i {
		counts = append(counts, 0)
	}
	counts[i] += n
	return counts
}

// durableSales returns how many sales reached the ledger, and when the last did.
func durableSales(h *history.Trial, p *pass) (sales int, at time.Duration) {
	if !h.WriteBehind {
		return p.sales, p.lastSale
	}
	at = p.lastSale
	for _, write := range h.Writes {
		if write.Purchases > 0 {
			sales += write.Purchases
			at = max(at, write.At)
		}
	}
	// An order whose buyer got no answer is no sale, here as for any other strategy.
	return min(sales, p.outcomes.Sold), at
}

// clock records latencies on one of the two clocks.
type clock struct {
	all       stats.Recorder
	byOutcome [history.Outcomes]stats.Recorder
}

func (c *clock) record(o history.Outcome, d time.Duration) {
	c.all.Record(d)
	c.byOutcome[o].Record(d)
}

func (c *clock) latencies() record.Latencies {
	l := record.Latencies{record.AllRequests: percentiles(&c.all)}
	for _, o := range record.AllOutcomes {
		if o == history.Sold || !c.byOutcome[o].Empty() {
			l[o.String()] = percentiles(&c.byOutcome[o])
		}
	}
	return l
}

func (c *clock) distribution() record.Distribution {
	d := record.Distribution{ByOutcome: map[history.Outcome]stats.Histogram{}, CurveMS: c.all.PercentilesMS(record.CurvePercentiles...)}
	for _, o := range record.AllOutcomes {
		if !c.byOutcome[o].Empty() {
			d.ByOutcome[o] = c.byOutcome[o].Histogram()
		}
	}
	return d
}

func percentiles(r *stats.Recorder) record.Percentiles {
	ms := r.PercentilesMS(50, 95, 99, 100)
	return record.Percentiles{P50: ms[0], P95: ms[1], P99: ms[2], Max: ms[3]}
}
