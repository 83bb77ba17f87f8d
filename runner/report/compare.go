package report

import "locklab/runner/stats"

// MaxCompared is the most runs in one comparison.
const MaxCompared = 8

// Comparison sets runs against a baseline. Every slice that has an entry per
// run keeps the order in which the runs were given.
type Comparison struct {
	Runs     []ComparedRun `json:"runs"`
	Baseline int           `json:"baseline"` // index into Runs
	Sentence string        `json:"sentence"` // what changed, in short
	Notices  []string      `json:"notices"`  // what differs besides the settings: machines, servers, source
	Settings []SettingRow  `json:"settings"` // all of them; see Differs
	Metrics  []Metric      `json:"metrics"`
	Groups   []Matchup     `json:"groups"`
}

// ComparedRun identifies one of the runs.
type ComparedRun struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Label string `json:"label"` // "A", "B", ...: how sentences and legends refer to it
}

// SettingRow is one setting in every run.
type SettingRow struct {
	Key     string   `json:"key"`
	Label   string   `json:"label"`
	Values  []string `json:"values"` // per run
	Differs bool     `json:"differs"`
}

// Matchup is the results that answer the same question, as a rule one strategy at one point.
type Matchup struct {
	Title   string  `json:"title"`
	Entries []Entry `json:"entries"` // in the order of the runs; a run without such a result has none
}

// Entry is one result in a matchup.
type Entry struct {
	Run      int      `json:"run"`    // index into Comparison.Runs
	Result   int      `json:"result"` // index into that run's Results
	Strategy string   `json:"strategy"`
	Label    string   `json:"label"`    // "B: atomic"
	Baseline bool     `json:"baseline"` // the others are measured against it
	Verdict  string   `json:"verdict"`  // "held in 6 trials"
	Figures  []Figure `json:"figures"`  // per Comparison.Metrics
}

// Figure is one metric of an entry, against the matchup's baseline.
type Figure struct {
	Estimate stats.Estimate `json:"estimate"`
	Text     string         `json:"text"` // "790 (760–812)"

	Change     stats.Change `json:"change,omitzero"`       // zero for a baseline, and without one
	ChangeText string       `json:"change_text,omitempty"` // "+12% (+8% to +15%)", "no clear difference"
	Better     bool         `json:"better,omitempty"`      // clearly, and the result held
	Worse      bool         `json:"worse,omitempty"`
}
