// Package chart turns the values of a report into go-echarts options.
//
// The options travel as JSON, which has no functions, so they name what the
// page's script supplies: an axis's formatter is a unit, a custom series'
// renderItem is a shape, and a colour may be a CSS variable.
package chart

import (
	"math"
	"strconv"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
	"github.com/go-echarts/go-echarts/v2/types"
)

// Figure is a chart with the words around it. A nil Figure has nothing to show.
type Figure struct {
	Title string
	Note  string   // how to read it
	Alt   []string // what it shows, for those who cannot see it
	Keys  []Key

	Height, MinWidth int  // in CSS pixels
	NamesAtEnds      bool // label each line at its end where there is room

	plot *charts.Line // any rectangular chart would do: each series has its own type
}

// Key is one entry of a figure's legend.
type Key struct {
	Name   string
	Colour string
	Dash   string // an SVG dash array
	Line   bool   // stands for a line, which a click hides; otherwise for a fill
}

// Option is what the page hands to ECharts.
func (f *Figure) Option() map[string]any { return f.plot.JSON() }

// unit names a format in the page's script.
type unit = types.FuncStr

const (
	milliseconds unit = "ms"
	number       unit = "number"
	percent      unit = "percent"
	percentile   unit = "percentile"
	text         unit = "text"
)

// shape names a way to draw a datum in the page's script.
type shape = types.FuncStr

const (
	boxShape     shape = "box"
	hatchedShape shape = "hatched"
	bandShape    shape = "band"
	whiskerShape shape = "whisker"
	stepShape    shape = "step"
	cellShape    shape = "cell"
)

const (
	textColour  = "var(--chart-text)"
	mutedColour = "var(--chart-muted)"
	faultColour = "var(--chart-fault)"
)

// datum is a point of any series. Its name, if any, is its tooltip.
type datum struct {
	Name      string          `json:"name,omitempty"`
	Value     []figure        `json:"value"`
	Link      string          `json:"link,omitempty"` // opened by a click
	Symbol    string          `json:"symbol,omitempty"`
	ItemStyle *opts.ItemStyle `json:"itemStyle,omitempty"`
}

// figure is a coordinate. NaN leaves a gap.
type figure float64

var gap = math.NaN()

// MarshalJSON keeps pages small by dropping digits that no screen can show.
func (v figure) MarshalJSON() ([]byte, error) {
	switch f := float64(v); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return []byte("null"), nil
	case math.Abs(f) >= 1e4:
		return strconv.AppendFloat(nil, f, 'f', 0, 64), nil
	default:
		return strconv.AppendFloat(nil, f, 'g', 5, 64), nil
	}
}

func at(values ...float64) datum {
	d := datum{Value: make([]figure, len(values))}
	for i, v := range values {
		d.Value[i] = figure(v)
	}
	return d
}

func (d datum) named(name string) datum {
	d.Name = name
	return d
}

// newFigure starts a figure with no plotting area.
func newFigure(title, note, tooltipTrigger string) *Figure {
	plot := charts.NewLine()
	plot.XAxisList, plot.YAxisList = nil, nil
	plot.SetGlobalOptions(
		charts.WithLegendOpts(opts.Legend{Show: opts.Bool(false)}), // the page has Keys, which a keyboard can reach
		charts.WithTooltipOpts(opts.Tooltip{Show: opts.Bool(true), Trigger: tooltipTrigger}),
	)
	return &Figure{Title: title, Note: note, plot: plot}
}

// area adds a plotting area. The series added after it are drawn in it.
func (f *Figure) area(grid opts.Grid, x opts.XAxis, y opts.YAxis) {
	x.GridIndex, y.GridIndex = len(f.plot.GridList), len(f.plot.GridList)
	f.plot.SetGlobalOptions(charts.WithGridOpts(grid))
	f.plot.ExtendXAxis(x)
	f.plot.ExtendYAxis(y)
}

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

func px(n int) string { return strconv.Itoa(n) }
