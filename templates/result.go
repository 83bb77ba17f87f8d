package templates

import (
	"strconv"

	"github.com/a-h/templ"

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

	report report.Report
}

// NewRunView views the whole of a run, for a guest.
func NewRunView(run *record.Run) RunView {
	return RunView{Run: run, Point: WholeRun, report: report.New(run)}
}

// Points counts the run's points.
func (v RunView) Points() int { return len(v.report.Points) }

// Result is the view as a page: its frame, titled and described for a preview in chat, and its body.
func (v RunView) Result() (Page, templ.Component) {
	var d report.Document
	if v.onePoint() {
		d = v.report.Point(v.Point)
	} else {
		d = v.report.Whole()
	}
	title := d.Title
	if d.Point != "" {
		title += " · " + d.Point
	}
	page := ReportPage(title, d.Advice.String(), "css/points.css", "css/map.css", "css/source.css", "css/schedule.css")
	page.Offline = v.Offline
	return page, runResult(v, d)
}

// onePoint reports whether the view is of one point among several.
func (v RunView) onePoint() bool { return v.Point != WholeRun && v.Points() > 1 }

func (v RunView) address() string { return "/runs/" + v.Run.ID }

func (v RunView) frame(scope string) frame {
	return frame{
		runs: []*record.Run{v.Run}, scope: scope, href: v.href,
		charts: func(set report.Charts) templ.Component { return runCharts(v.Run, set, v.pointLink) },
	}
}

// href leads to an anchor on this page if the point is on it, and else to the point's own.
func (v RunView) href(l report.Link) string {
	switch link := v.pointLink(l.Point - 1); {
	case v.onePoint() || v.report.InnerPoints() == 0:
		return "#" + l.Anchor
	case l.Anchor == "" || link == "":
		return link
	case v.Offline:
		return link + "-" + l.Anchor
	default:
		return link + "#" + l.Anchor
	}
}

// mostResultsInFile bounds the points inside an exported file, each of whose results adds about 20 kB.
const mostResultsInFile = 300

// pointsInFile counts the points that an exported overview holds.
func (v RunView) pointsInFile() (n int) {
	for v.Offline && n < v.report.InnerPoints() && v.report.Points[n].Results[0] < mostResultsInFile {
		n++
	}
	return n
}

func pointAnchor(point int) string { return "point-" + strconv.Itoa(point+1) }

// pointLink is the address of a point's own result, or nothing if an exported file lacks it.
func (v RunView) pointLink(point int) string {
	switch {
	case !v.Offline:
		return v.address() + "?point=" + strconv.Itoa(point+1)
	case point < v.pointsInFile():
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
		near = append(near, neighbour{"prev", "← " + v.report.Points[before].Label, v.pointLink(before)})
	}
	if after := v.Point + 1; after < v.Points() {
		near = append(near, neighbour{"next", v.report.Points[after].Label + " →", v.pointLink(after)})
	}
	return near
}
