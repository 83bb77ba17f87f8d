package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// MaxCompared is the most runs in one comparison.
const MaxCompared = 8

// Comparison sets runs against a baseline. Every slice that has an entry per
// run keeps the order in which the runs were given.
type Comparison struct {
	Runs     []ComparedRun   `json:"runs"`
	Baseline int             `json:"baseline"` // index into Runs
	Sentence string          `json:"sentence"` // what changed, in short
	Notices  []string        `json:"notices"`  // what differs besides the settings: machines, servers, source
	Settings []SettingRow    `json:"settings"` // all of them; see Differs
	Sources  []SourceDiff    `json:"sources"`  // only those that differ
	Metrics  []record.Metric `json:"metrics"`
	Groups   []Matchup       `json:"groups"`

	runs []*record.Run
}

// ComparedRun identifies one of the runs.
type ComparedRun struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Label string `json:"label"` // "A", "B", ...: how sentences and legends refer to it
}

// Matchup is the results that answer the same question, as a rule one strategy at one point.
type Matchup struct {
	Title   string  `json:"title"`
	Entries []Entry `json:"entries"` // in the order of the runs; a run without such a result has none
}

// Entry is one result in a matchup.
type Entry struct {
	judge.Entry
	Strategy string   `json:"strategy"`
	Label    string   `json:"label"`   // "B: atomic"
	Verdict  string   `json:"verdict"` // "held in 6 trials"
	Figures  []Figure `json:"figures"` // per Comparison.Metrics
}

// Figure is one metric of an entry, against the matchup's baseline.
type Figure struct {
	Estimate stats.Estimate `json:"estimate"`
	Text     string         `json:"text"` // "790 (760–812)"

	Change     stats.Change `json:"change,omitzero"`       // zero for a baseline, and without one
	ChangeText string       `json:"change_text,omitempty"` // "+12% (+8% to +15%)", "no clear difference"
	Better     bool         `json:"better,omitempty"`      // clearly, and not by way of a wrong answer or errors
	Worse      bool         `json:"worse,omitempty"`
}

// Compare sets runs against the one at index baseline. The error is for a user to read.
func Compare(runs []*record.Run, baseline int) (Comparison, error) {
	if len(runs) < 2 || len(runs) > MaxCompared {
		return Comparison{}, fmt.Errorf("a comparison takes from 2 to %d runs, not %d", MaxCompared, len(runs))
	}
	if baseline < 0 || baseline >= len(runs) {
		return Comparison{}, errors.New("the baseline must be one of the compared runs")
	}
	c := Comparison{
		runs: runs, Baseline: baseline, Settings: settingRows(runs), Groups: matchResults(runs, baseline), Metrics: comparedMetrics(runs),
		Sources: sourceDiffs(runs, baseline), Notices: notices(runs, runLabels),
	}
	for i, run := range runs {
		c.Runs = append(c.Runs, ComparedRun{ID: run.ID, Title: run.Title, Label: runLabel(i)})
		if run.Status != record.Done {
			c.Notices = append(c.Notices, "Run "+runLabel(i)+" "+progressText(run)+".")
		}
	}
	comparisons := comparisonsIn(runs, c.Groups, c.Metrics)
	for _, group := range c.Groups {
		base := group.baseline(runs)
		for i := range group.Entries {
			entry := &group.Entries[i]
			for _, m := range c.Metrics {
				entry.Figures = append(entry.Figures, figure(m, comparisons, base, entry.result(runs), entry.Baseline))
			}
		}
	}
	c.Sentence = "Against run " + runLabel(baseline) + ": " + changes{runs, headlineMetrics(runs), comparisons}.sentence(c.Groups)
	return c, nil
}

func anyResult(runs []*record.Run, is func(record.Result) bool) bool {
	return slices.ContainsFunc(runs, func(run *record.Run) bool { return slices.ContainsFunc(run.Results, is) })
}

// occasional lists the limit and the error share, where any result has one.
func occasional(runs []*record.Run) (limit, errors []record.Metric) {
	if anyResult(runs, func(r record.Result) bool { return r.Limit != nil }) {
		limit = []record.Metric{record.MetricLimit}
	}
	if anyResult(runs, func(r record.Result) bool { return r.ErrorShare() > 0 }) {
		errors = []record.Metric{record.MetricErrorShare}
	}
	return limit, errors
}

// comparedMetrics are the rows of a comparison's tables.
func comparedMetrics(runs []*record.Run) []record.Metric {
	limit, errors := occasional(runs)
	return slices.Concat(limit, []record.Metric{record.MetricSales, record.MetricElapsed, record.MetricServiceP50, record.MetricServiceP99, record.MetricResponseP99, record.MetricRetriesPerSale},
		errors, measuredIn(runs, record.MetricReadP50, record.MetricReadP99, record.MetricCleared))
}

// measuredIn keeps the metrics that some result has.
func measuredIn(runs []*record.Run, metrics ...record.Metric) []record.Metric {
	return slices.DeleteFunc(metrics, func(m record.Metric) bool {
		return !anyResult(runs, func(r record.Result) bool { return len(m.Values(&r)) > 0 })
	})
}

// headlineMetrics are those that a sentence speaks of. The repeats of a search run at
// the rate that it found, so their speed and latency only follow from the limit.
func headlineMetrics(runs []*record.Run) []record.Metric {
	limit, _ := occasional(runs)
	if limit != nil && !anyResult(runs, func(r record.Result) bool { return r.Limit == nil && r.Measured() }) {
		return limit
	}
	return slices.Concat([]record.Metric{record.MetricSales}, limit, []record.Metric{record.MetricServiceP99, record.MetricResponseP99}, measuredIn(runs, record.MetricReadP99))
}

// comparisonsIn counts the figures that are held against a baseline.
func comparisonsIn(runs []*record.Run, groups []Matchup, metrics []record.Metric) (n int) {
	for _, group := range groups {
		if group.contested(runs) {
			n += (len(group.Entries) - 1) * len(metrics)
		}
	}
	return n
}

func matchResults(runs []*record.Run, baseline int) []Matchup {
	groups := []Matchup{}
	for _, matched := range judge.Match(runs, baseline) {
		group := Matchup{Title: matchupTitle(runs, matched)}
		for _, e := range matched {
			result := &runs[e.Run].Results[e.Result]
			group.Entries = append(group.Entries, Entry{
				Entry: e, Strategy: result.Strategy, Label: runLabel(e.Run) + ": " + runs[e.Run].ResultLabel(e.Result),
				Verdict: VerdictText(result) + when(ErrorsText(result) != "", "; "+ErrorsText(result)),
			})
		}
		groups = append(groups, group)
	}
	return groups
}

// matchupTitle names a matchup's results, and the baseline's apart if it goes by another name.
func matchupTitle(runs []*record.Run, m judge.Matchup) string {
	label := func(e judge.Entry) string { return runs[e.Run].ResultLabel(e.Result) }
	base, contested := m.Baseline()
	var labels []string
	for _, e := range m {
		if !contested || !e.Baseline {
			labels = append(labels, label(e))
		}
	}
	return words.List(distinct(labels)) + when(contested && !slices.Contains(labels, label(base)), ", against "+label(base)+" in run "+runLabel(base.Run))
}

func runLabel(run int) string { return string(rune('A' + run)) }

func runLabels(runs []int) string {
	var labels []string
	for _, run := range runs {
		labels = append(labels, runLabel(run))
	}
	return words.List(labels)
}

func (e Entry) result(runs []*record.Run) *record.Result { return &runs[e.Run].Results[e.Result] }

// baseline returns the result that the others are measured against, or nil.
func (m Matchup) baseline(runs []*record.Run) *record.Result {
	if i := slices.IndexFunc(m.Entries, func(e Entry) bool { return e.Baseline }); i >= 0 {
		return m.Entries[i].result(runs)
	}
	return nil
}

// contested reports whether anything is held against a baseline.
func (m Matchup) contested(runs []*record.Run) bool {
	return len(m.Entries) > 1 && m.baseline(runs) != nil
}

func figure(m record.Metric, comparisons int, base, r *record.Result, isBase bool) Figure {
	f := Figure{Estimate: m.Estimate(r)}
	f.Text = m.Text(f.Estimate)
	if base == nil || isBase {
		return f
	}
	f.Change = judge.Change(m, comparisons, base, r)
	f.ChangeText = ChangeText(f.Change)
	if f.Change.Clear() {
		improved := (f.Change.Direction == stats.Higher) == m.HigherIsBetter
		f.Better, f.Worse = improved && r.Verdict == audit.Held && r.ImproperShare() <= max(base.ImproperShare(), manyErrors), !improved
	}
	return f
}

// notices says what differs between runs besides their settings. label names some of them, given by index.
func notices(runs []*record.Run, label func(some []int) string) []string {
	found := []string{}
	// differ notes the runs' descriptions of one thing, if those that have one disagree.
	differ := func(opening string, describe func(*record.Run) string) {
		var described []int
		for i, run := range runs {
			if describe(run) != "" {
				described = append(described, i)
			}
		}
		var values []string
		for _, g := range groupBy(described, func(i int) string { return describe(runs[i]) }) {
			values = append(values, label(g.members)+": "+g.key)
		}
		if len(values) > 1 {
			found = append(found, opening+" "+words.Capital(strings.Join(values, "; "))+".")
		}
	}
	differ("The machines differ.", func(r *record.Run) string { return machine(r.Environment) })
	differ("The Postgres servers differ.", func(r *record.Run) string { return describePostgres(r.Environment.Postgres) })
	differ("The MySQL servers differ.", func(r *record.Run) string { return describeMySQL(r.Environment.MySQL) })
	differ("The Redis servers differ.", func(r *record.Run) string { return describeRedis(r.Environment.Redis) })
	differ("Redis keeps its data in different ways.", func(r *record.Run) string { return comparableStorage(r.Environment.Redis) })
	differ("The releases of locklab differ.", func(r *record.Run) string { return r.Environment.Locklab })
	if changed := changedSources(runs); len(changed) > 0 {
		found = append(found, "The source of "+names(changed)+" is not the same in all runs.")
	}
	return found
}

// ChangeText spells a change: "+12% (+8% to +15%)", "no clear difference".
func ChangeText(c stats.Change) string {
	switch {
	case c.Direction == "":
		return ""
	case c.Direction == stats.TooFew:
		return "too few repeats"
	case !c.Clear():
		return "no clear difference"
	case c.Direction == stats.Higher && c.Ratio == 0:
		return "up from 0"
	case !c.HasInterval || c.Ratio == 0:
		return words.Delta(c.Ratio)
	default:
		return words.Delta(c.Ratio) + " (" + words.Delta(c.Low) + " to " + words.Delta(c.High) + ")"
	}
}
