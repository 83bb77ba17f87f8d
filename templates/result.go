package templates

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"locklab/runner/record"
	"locklab/runner/report"
)

// ReportPage is the frame of a page with charts on which runs are read.
func ReportPage(title, description string, css ...string) Page {
	return Page{
		Title: title, Description: description, Section: "/runs",
		CSS: append([]string{"css/result.css", "css/menu.css", "css/results-table.css", "css/chart.css"}, css...),
		JS: []string{
			"js/menu.js", "js/sections.js", "vendor/echarts/echarts.min.js",
			"js/chart/axes.js", "js/chart/panels.js", "js/chart/shapes.js", "js/chart/tooltip.js",
			"js/chart/option.js", "js/chart/image.js", "js/chart/draw.js",
		},
	}
}

// Download is one entry of an export menu.
type Download struct{ Name, About, Address string }

// WholeRun stands for no point in particular.
const WholeRun = -1

// RunView is a run that has ended, as one reader sees it.
type RunView struct {
	Run       *record.Run
	Point     int // index into Run.ByPoint, or WholeRun
	Member    bool
	Offline   bool // in a file of its own, where no link may lead to the server
	Downloads []Download

	points          []record.Point
	recommendations []report.Recommendation
}

// NewRunView views the whole of a run, for a guest.
func NewRunView(run *record.Run) RunView {
	return RunView{Run: run, Point: WholeRun, points: run.ByPoint(), recommendations: report.Recommend(run)}
}

// Points counts the run's points.
func (v RunView) Points() int { return len(v.points) }

// Page is the view's frame, titled and described for a preview in chat.
func (v RunView) Page() Page {
	title := v.Run.Title
	if v.onePoint() {
		title += " · " + v.points[v.Point].Label
	}
	page := ReportPage(title, v.conclusion(), "css/points.css", "css/source.css")
	page.Offline = v.Offline
	return page
}

// onePoint reports whether the view is of one point among several.
func (v RunView) onePoint() bool { return v.Point != WholeRun && len(v.points) > 1 }

func (v RunView) conclusion() string {
	if v.onePoint() {
		return v.recommendations[v.Point].Sentence
	}
	return report.Conclusion(v.Run)
}

// warnings say what the winners in view are known to break under. An overview leaves that to its points.
func (v RunView) warnings() []string {
	if !v.onePoint() && len(v.points) != 1 {
		return nil
	}
	return v.warningsAt(max(v.Point, 0))
}

func (v RunView) warningsAt(point int) []string {
	if report.IsGauntlet(v.Run) {
		return nil
	}
	return v.recommendations[point].Warnings
}

// ranked lists a point's results, the best first. A gauntlet keeps the order of its matrix.
func (v RunView) ranked(point int) []int {
	if report.IsGauntlet(v.Run) {
		return v.points[point].Results
	}
	var held, others []int
	for _, s := range v.recommendations[point].Standings {
		if s.Rank > 0 && v.Run.Results[s.Result].Limit == nil {
			held = append(held, s.Result)
		} else {
			others = append(others, s.Result)
		}
	}
	// A noisy result can tie with a faster one, and so rank above a higher median.
	pace := func(i int) float64 { return v.Run.Results[i].Summary.DurableSalesPerS.Median }
	slices.SortStableFunc(held, func(a, b int) int { return cmp.Compare(pace(b), pace(a)) })
	return append(held, others...)
}

func (v RunView) lineup() lineup {
	if v.onePoint() || len(v.points) == 1 {
		return newLineup(v.Run, v.ranked(max(v.Point, 0)), "")
	}
	l := newLineup(v.Run, v.Run.AllResults(), "")
	if l.mixed && !report.IsIncident(v.Run) {
		l.evidenceLink = v.evidenceLink
	}
	return l
}

func (v RunView) address() string { return "/runs/" + v.Run.ID }

// mostResultsInFile bounds the points inside an exported file, each of whose results adds about 20 kB.
const mostResultsInFile = 300

// innerPoints are the points that an exported overview holds.
func (v RunView) innerPoints() []record.Point {
	if !v.Offline {
		return nil
	}
	beyond := slices.IndexFunc(v.points, func(p record.Point) bool { return p.Results[0] >= mostResultsInFile })
	if beyond < 0 {
		return v.points
	}
	return v.points[:beyond]
}

func pointAnchor(point int) string { return "point-" + strconv.Itoa(point+1) }

// pointLink is the address of a point's own result, or nothing if an exported file lacks it.
func (v RunView) pointLink(point int) string {
	switch {
	case !v.Offline:
		return v.address() + "?point=" + strconv.Itoa(point+1)
	case point < len(v.innerPoints()):
		return "#" + pointAnchor(point)
	default:
		return ""
	}
}

// neighbour is the point before or after the one in view.
type neighbour struct{ rel, label, link string }

func (v RunView) neighbours() []neighbour {
	var near []neighbour
	if before := v.Point - 1; before >= 0 {
		near = append(near, neighbour{"prev", "← " + v.points[before].Label, v.pointLink(before)})
	}
	if after := v.Point + 1; after < len(v.points) {
		near = append(near, neighbour{"next", v.points[after].Label + " →", v.pointLink(after)})
	}
	return near
}

// evidenceLink leads to a result's witnesses or, if it needs none, to its row.
func (v RunView) evidenceLink(result int) string {
	point := slices.IndexFunc(v.points, func(p record.Point) bool { return slices.Contains(p.Results, result) })
	anchor := rowAnchor(result)
	if len(v.Run.Results[result].Detail.Witnesses) > 0 {
		anchor = evidenceAnchor(result)
	}
	link := v.pointLink(point)
	if v.Offline && link != "" {
		return link + "-" + anchor
	}
	return link + "#" + anchor
}

// side is the broken or the fixed half of an incident.
type side struct {
	name    string
	tone    Tone
	results []int
}

func (v RunView) sides() []side {
	broken, fixed := side{name: "Broken", tone: Bad}, side{name: "Fixed", tone: Good}
	for i, result := range v.Run.Results {
		if strings.HasPrefix(strings.ToLower(result.PointName), "broken") {
			broken.results = append(broken.results, i)
		} else {
			fixed.results = append(fixed.results, i)
		}
	}
	return []side{broken, fixed}
}

// paragraphs splits notes at their blank lines.
func paragraphs(notes string) []string {
	return slices.DeleteFunc(strings.Split(notes, "\n\n"), func(p string) bool { return strings.TrimSpace(p) == "" })
}

// story is what goes wrong and what fixes it, if the notes still have an incident's two paragraphs.
func (v RunView) story() []string {
	if story := paragraphs(v.Run.Notes); report.IsIncident(v.Run) && !v.onePoint() && len(story) == 2 {
		return story
	}
	return nil
}

// tabulated reports whether an overview lists every result: where they are
// few, and fewer still where a chart has already shown them.
func (v RunView) tabulated() bool {
	if len(v.Run.Sweep) > 0 {
		return len(v.Run.Results) <= 12
	}
	return len(v.Run.Results) <= 30 && !report.IsGauntlet(v.Run)
}
