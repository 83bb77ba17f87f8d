package templates

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"locklab/runner/record"
	"locklab/runner/report"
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
	page := ReportPage(v.heading()+": "+words.Some(titles, 2), v.Sentence, "css/compare.css", "css/source.css")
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

func (v CompareView) frame() frame {
	return frame{runs: v.Full, charts: func(set report.Charts) templ.Component { return matchupCharts(v, set.Results[0]) }}
}

// mostCharted is the most matchups that all get charts. Two gauntlets would have 147.
const mostCharted = 24

func (v CompareView) charted(group int) bool {
	return len(v.Groups) <= mostCharted || group == v.Charted
}

func (v CompareView) chartsLink(group int) string {
	return "/compare" + v.Query() + "&charts=" + strconv.Itoa(group+1) + "#" + report.MatchupAnchor(group)
}

// distinctions are the first few settings that tell a run from the others, whose titles may be the same.
func (v CompareView) distinctions(run int) (settings report.Facts) {
	const most = 3
	for _, row := range v.Settings[1:] { // the strategies come first, and are in the tables
		if row.Differs && len(settings) < most {
			settings = append(settings, report.Fact{Name: row.Label, Value: row.Shown[run]})
		}
	}
	return settings
}

// Candidate is a run that could join a comparison.
type Candidate struct {
	Title, Link string
	At          time.Time
}
