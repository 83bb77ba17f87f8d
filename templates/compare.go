package templates

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// CompareView is a comparison as one reader sees it.
type CompareView struct {
	report.Comparison
	Full      []*record.Run // the runs themselves, in the comparison's order
	Charted   int           // index of the matchup that has charts even where there are too many for all
	Offline   bool
	Downloads []Download
}

// Page is the view's frame, titled and described for a preview in chat.
func (v CompareView) Page() Page {
	var titles []string
	for _, run := range v.Runs {
		if !slices.Contains(titles, run.Title) {
			titles = append(titles, run.Title)
		}
	}
	page := ReportPage(v.heading()+": "+words.Some(titles, 2), v.Sentence, "css/compare.css")
	page.Offline = v.Offline
	return page
}

func (v CompareView) heading() string { return "Comparison of " + words.Plural(len(v.Runs), "run") }

func (v CompareView) ids() []string {
	ids := make([]string, len(v.Runs))
	for i, run := range v.Runs {
		ids[i] = run.ID
	}
	return ids
}

// CompareQuery is the query that names runs and, unless it is the first, their baseline.
func CompareQuery(ids []string, baseline string) string {
	query := "?runs=" + strings.Join(ids, ",")
	if baseline != "" && baseline != ids[0] {
		query += "&baseline=" + url.QueryEscape(baseline)
	}
	return query
}

// Query names the comparison.
func (v CompareView) Query() string { return v.queryAgainst(v.Baseline) }

func (v CompareView) queryAgainst(baseline int) string {
	return CompareQuery(v.ids(), v.Runs[baseline].ID)
}

// comparisonKey goes with the first table of figures.
const comparisonKey = "Each median is followed by its 95% interval, where the repeats give one, and by its change against the baseline."

// detailed leaves out a result with nothing to set against it, while any other has.
func (v CompareView) detailed(group report.Matchup) bool {
	contested := func(m report.Matchup) bool { return len(m.Entries) > 1 }
	return contested(group) || !slices.ContainsFunc(v.Groups, contested)
}

// mostCharted is the most matchups that all get charts. Two gauntlets would have 147.
const mostCharted = 24

func (v CompareView) charted(group int) bool {
	return len(v.Groups) <= mostCharted || group == v.Charted
}

func matchupAnchor(group int) string { return "matchup-" + strconv.Itoa(group+1) }

func (v CompareView) chartsLink(group int) string {
	return "/compare" + v.Query() + "&charts=" + strconv.Itoa(group+1) + "#" + matchupAnchor(group)
}

// settingRows picks the settings that differ, or those that do not.
func (v CompareView) settingRows(differ bool) []report.SettingRow {
	return slices.DeleteFunc(slices.Clone(v.Settings), func(row report.SettingRow) bool { return row.Differs != differ })
}

// distinctions are the first few settings that tell a run from the others, whose titles may be the same.
func (v CompareView) distinctions(run int) []setting {
	const most = 3
	var settings []setting
	for _, row := range v.settingRows(true) {
		if field, known := spec.FindField(row.Key); known && len(settings) < most {
			settings = append(settings, setting{field, readable(row.Key, row.Values[run])})
		}
	}
	return settings
}

func (v CompareView) result(e report.Entry) *record.Result { return &v.Full[e.Run].Results[e.Result] }

// colour is that of the strategy which a matchup is about, not of one that only lends it a baseline.
func (v CompareView) colour(group report.Matchup) string {
	e := group.Entries[max(0, slices.IndexFunc(group.Entries, func(e report.Entry) bool { return !e.Baseline }))]
	return v.Full[e.Run].Listing(e.Strategy).Colour
}

// byRun has a matchup's entry for each run, or nil.
func (v CompareView) byRun(group report.Matchup) []*report.Entry {
	entries := make([]*report.Entry, len(v.Runs))
	for i, e := range group.Entries {
		entries[e.Run] = &group.Entries[i]
	}
	return entries
}

// Candidate is a run that could join a comparison.
type Candidate struct {
	Title, Link string
	At          time.Time
}
