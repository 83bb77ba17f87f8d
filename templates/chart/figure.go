// Package chart turns the values of a report into go-echarts options.
//
// The options travel as JSON, which has no functions, so they name what the
// page's script supplies: an axis's formatter is a unit, a custom series'
// renderItem is a shape, and a colour may be a CSS variable.
package chart

import (
	"fmt"
	"math"
	"strconv"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
	"github.com/go-echarts/go-echarts/v2/types"
)

// Figure is a chart with the words around it. A nil Figure has nothing to show.
type Figure struct {
	Title  string
	Note   string   // how to read it
	Alt    []string // what it shows, for those who cannot see it
	Keys   []Key
	Layout Layout

	plot   *charts.Line // any rectangular chart would do: each series has its own type
	titles []opts.Title // of the panels
}

// Layout tells the page's script how to fit a figure to its box. Lengths are CSS pixels.
type Layout struct {
	Height      int  `json:"height"`            // of the figure, or of each of its panels
	MinWidth    int  `json:"minWidth,omitzero"` // below this it scrolls
	Panels      int  `json:"panels,omitzero"`
	PanelWidth  int  `json:"panelWidth,omitzero"`  // the least; 0 stacks the panels
	Continuous  bool `json:"continuous,omitzero"`  // its lines have a value between their points too
	NamesAtEnds bool `json:"namesAtEnds,omitzero"` // label each line at its end where there is room
}

// Option is what the page hands to ECharts.
func (f *Figure) Option() map[string]any {
	option := f.plot.JSON()
	option["title"] = f.titles // go-echarts has room for one title only
	return option
}

// unit names a format in the page's script.
type unit = types.FuncStr

const (
	milliseconds unit = "ms"
	number       unit = "number"
	percent      unit = "percent"
	percentile   unit = "percentile"
	mirror       unit = "mirror" // the axis's data label its two halves
	text         unit = "text"
	localTime    unit = "localTime" // a time as toUTCString writes it, shown in the reader's zone
)

// shape names a way to draw a datum in the page's script.
type shape = types.FuncStr

const (
	boxShape       shape = "box"
	hatchedShape   shape = "hatched"
	slabShape      shape = "slab"
	bandShape      shape = "band"
	whiskerShape   shape = "whisker"
	stepShape      shape = "step"
	headingShape   shape = "heading"
	keyStepShape   shape = "keyStep"
	statementShape shape = "statement"
)

const (
	textColour    = "var(--chart-text)"
	surfaceColour = "var(--chart-surface)"
	quietColour   = "var(--chart-quiet)"
	mutedColour   = "var(--chart-muted)"
	paidColour    = "var(--chart-paid)"
	heldColour    = "var(--chart-held)"
	faultColour   = "var(--chart-fault)"
)

// datum is a point of any series. Its name, if any, is its tooltip.
type datum struct {
	Name       string          `json:"name,omitempty"`
	Value      coordinates     `json:"value"`
	Link       string          `json:"link,omitempty"` // opened by a click
	Symbol     string          `json:"symbol,omitempty"`
	Label      *opts.Label     `json:"label,omitempty"`
	SymbolSize int             `json:"symbolSize,omitempty"`
	ItemStyle  *opts.ItemStyle `json:"itemStyle,omitempty"`
}

// coordinates place a datum. A gap leaves a hole in its line.
type coordinates []float64

var gap = math.NaN()

// MarshalJSON keeps pages small by dropping digits that no screen can show.
func (c coordinates) MarshalJSON() ([]byte, error) {
	text := append(make([]byte, 0, 8*len(c)), '[')
	for i, v := range c {
		if i > 0 {
			text = append(text, ',')
		}
		switch {
		case math.IsNaN(v) || math.IsInf(v, 0):
			text = append(text, "null"...)
		case math.Abs(v) >= 1e4:
			text = strconv.AppendFloat(text, v, 'f', 0, 64)
		default:
			text = strconv.AppendFloat(text, v, 'g', 5, 64)
		}
	}
	return append(text, ']'), nil
}

func at(values ...float64) datum { return datum{Value: values} }

func (d datum) named(name string) datum {
	d.Name = name
	return d
}

// What a tooltip describes.
const (
	eachItem  = "item"
	eachSlice = "axis" // all lines at the pointer's x
)

// newFigure starts a figure with no plotting area.
func newFigure(title, note, tooltipTrigger string) *Figure {
	plot := charts.NewLine()
	plot.XAxisList, plot.YAxisList = nil, nil
	plot.SetGlobalOptions(
		charts.WithLegendOpts(opts.Legend{Show: opts.Bool(false)}), // the page has Keys, which a keyboard can reach
		charts.WithTooltipOpts(opts.Tooltip{Show: opts.Bool(true), Trigger: tooltipTrigger}),
	)
	return &Figure{Title: title, Note: note, plot: plot, titles: []opts.Title{}}
}

// area adds a plotting area. The series added after it are drawn in it.
func (f *Figure) area(grid opts.Grid, x opts.XAxis, y opts.YAxis) {
	x.GridIndex, y.GridIndex = len(f.plot.GridList), len(f.plot.GridList)
	f.plot.SetGlobalOptions(charts.WithGridOpts(grid))
	f.plot.ExtendXAxis(x)
	f.plot.ExtendYAxis(y)
}

// whole adds the only plotting area.
func (f *Figure) whole(height int, x, y axis) {
	f.Layout.Height = height
	f.area(opts.Grid{Left: "64", Right: "24", Top: "14", Bottom: "46"}, x.x(), y.y())
}

// panel adds one of several small plotting areas, which the page's script arranges.
func (f *Figure) panel(title, remark string, x, y axis) {
	f.Layout.Panels++
	f.titles = append(f.titles, opts.Title{Title: title, Subtitle: remark})
	up := y.y()
	up.SplitNumber = 2
	f.area(opts.Grid{}, x.x(), up)
}

func (f *Figure) say(format string, args ...any) { f.Alt = append(f.Alt, fmt.Sprintf(format, args...)) }

func (f *Figure) add(series charts.SingleSeries) {
	area := len(f.plot.GridList) - 1
	series.XAxisIndex, series.YAxisIndex = area, area
	f.plot.MultiSeries = append(f.plot.MultiSeries, series)
}

// shapes is a series drawn by the page's script. x and y list the places in a
// datum that the axes must make room for.
func shapes(kind shape, name, colour string, data []datum, x, y []int) charts.SingleSeries {
	return charts.SingleSeries{
		Type: types.ChartCustom, RenderItem: kind, Name: name, Data: data,
		ItemStyle: &opts.ItemStyle{Color: colour}, Encode: &opts.Encode{X: x, Y: y},
	}
}

// boxes is a series of rectangles, each given as x0, x1, y0, y1 and the count that it stands for.
func boxes(kind shape, name, colour string, data []datum) charts.SingleSeries {
	return shapes(kind, name, colour, data, []int{0, 1}, []int{2, 3})
}
