package templates

import (
	"slices"
	"strconv"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/words"
	"locklab/templates/chart"
)

// lineup is the results that are shown together: those of one point, or all of an incident's.
type lineup struct {
	run      *record.Run
	results  []int
	entrants []chart.Entrant // those that were measured
	mixed    bool            // from several points
	scope    string          // keeps ids apart where a document holds several lineups

	evidenceLink func(result int) string // where its witnesses are; nil while the run goes on
}

func newLineup(run *record.Run, results []int, scope string) lineup {
	return lineup{
		run: run, results: results, entrants: chart.Entrants(run, results), mixed: chart.SpanPoints(run, results), scope: scope,
		evidenceLink: func(result int) string { return "#" + scope + evidenceAnchor(result) },
	}
}

func (l lineup) result(i int) *record.Result { return &l.run.Results[i] }

func (l lineup) id(name string) string { return l.scope + name }

func rowAnchor(result int) string      { return "result-" + strconv.Itoa(result) }
func evidenceAnchor(result int) string { return "evidence-" + strconv.Itoa(result) }

func (l lineup) has(test func(*record.Result) bool) bool {
	return slices.ContainsFunc(l.results, func(i int) bool { return test(l.result(i)) })
}

func (l lineup) hasLimits() bool {
	return l.has(func(r *record.Result) bool { return r.Limit != nil })
}

func (l lineup) hasWitnesses() bool {
	return l.has(func(r *record.Result) bool { return len(r.Detail.Witnesses) > 0 })
}

func (l lineup) hasNotes() bool {
	return l.has(func(r *record.Result) bool { return len(report.Notes(r)) > 0 })
}

func (l lineup) salesHeading() string {
	if l.has(func(r *record.Result) bool { return r.Summary.DurableSalesPerS.HasInterval() }) {
		return "Sales/s, with 95% interval"
	}
	return "Sales/s"
}

// listings describes each strategy once, in the order of the results.
func (l lineup) listings() []record.Listing {
	var listings []record.Listing
	for _, i := range l.results {
		id := l.result(i).Strategy
		if !slices.ContainsFunc(listings, func(seen record.Listing) bool { return seen.ID == id }) {
			listings = append(listings, l.run.Listing(id))
		}
	}
	return listings
}

// publishedRow is a figure from elsewhere and the result that it belongs beside.
type publishedRow struct {
	spec.Published
	result int
}

func (l lineup) published() []publishedRow {
	var rows []publishedRow
	for _, e := range l.entrants {
		for _, p := range l.run.Published {
			if p.Strategy == e.Result.Strategy && (p.Point == "" || p.Point == l.run.PointLabel(e.Index)) {
				rows = append(rows, publishedRow{p, e.Index})
			}
		}
	}
	return rows
}

func findingTexts(findings audit.Findings) []string {
	var texts []string
	for _, f := range findings.Found() {
		texts = append(texts, f.Words()+" "+words.Count(findings.Of(f)))
	}
	return texts
}

// damageText is "oversold 900 · drift 977 · 3 deadlocks", or nothing.
func damageText(r *record.Result) string {
	texts := findingTexts(r.ShownTrial().Findings)
	if n := r.Summary.Deadlocks; n > 0 {
		texts = append(texts, words.Plural(n, "deadlock"))
	}
	if n := r.Summary.PoolTimeouts; n > 0 {
		texts = append(texts, words.Plural(n, "pool timeout"))
	}
	return strings.Join(texts, " · ")
}

// outcomesText is "100 sold, 900 sold out".
func outcomesText(outcomes record.Outcomes) string {
	var texts []string
	for _, o := range record.AllOutcomes {
		if n := outcomes.Of(o); n > 0 {
			texts = append(texts, words.Count(n)+" "+record.OutcomeWords(o))
		}
	}
	return strings.Join(texts, ", ")
}

// attemptsTexts is "10" and "3.2 (conflict)": the first attempts, and the retries per sale as everywhere else, with their causes.
func attemptsTexts(s record.Summary) (first, again string) {
	if len(s.Cost.Attempts) == 0 {
		return words.None, words.None
	}
	first, retries := words.Number(s.Cost.Attempts[0].Value), s.Cost.Attempts[1:]
	if len(retries) == 0 {
		return first, words.None
	}
	var all float64
	for _, part := range retries {
		all += part.Value
	}
	var causes []string
	for _, part := range retries {
		causes = append(causes, strings.TrimPrefix(words.Percent(part.Value/all)+" "+part.Name, "100% "))
	}
	return first, words.Number(s.RetriesPerSale.Median) + " (" + strings.Join(causes, ", ") + ")"
}

// unlessZero spells a figure for which zero means that there was none.
func unlessZero(value float64, spell func(float64) string) string {
	if value == 0 {
		return words.None
	}
	return spell(value)
}

func trialName(index int) string { return "Trial " + strconv.Itoa(index+1) }

func anyFigure(figures ...*chart.Figure) bool {
	return slices.ContainsFunc(figures, func(f *chart.Figure) bool { return f != nil })
}

// addsToTable reports whether a recommendation ranks or rules out.
func addsToTable(r report.Recommendation) bool {
	ruledOut := func(s report.Standing) bool {
		return s.Place == judge.PlaceRuledOut || s.Place == judge.PlaceUntested
	}
	ranked := func(s report.Standing) bool { return s.Rank > 0 }
	return slices.ContainsFunc(r.Standings, ruledOut) || len(r.Standings) > 1 && slices.ContainsFunc(r.Standings, ranked)
}

var places = map[judge.Place]struct {
	word string
	tone Tone
}{
	judge.PlaceWon:      {"first", Good},
	judge.PlaceTied:     {"tied first", Good},
	judge.PlaceSlower:   {"behind", Plain},
	judge.PlaceUnranked: {"not ranked", Plain},
	judge.PlaceUntested: {"not tested", Warn},
	judge.PlaceRuledOut: {"ruled out", Bad},
	judge.PlacePending:  {"not measured", Plain},
}
