package chart

import (
	"slices"
	"strings"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
	"github.com/go-echarts/go-echarts/v2/types"

	"locklab/runner/record"
	"locklab/runner/words"
)

// rows adds the only plotting area, with a row per label for horizontal bars.
func (f *Figure) rows(labels []string, x axis) {
	f.Layout.Height = 56 + 34*len(labels)
	y := axis{labels: labels, unit: text}.y()
	y.Inverse = opts.Bool(true)
	y.AxisLabel.Color, y.AxisLabel.Width, y.AxisLabel.Overflow = textColour, 150, "truncate"
	f.area(opts.Grid{Left: "8", Right: "24", Top: "4", Bottom: "46"}, x.x(), y)
}

// TimeSpent is where the mean request's time went, as shares of each entrant's own total.
func TimeSpent(entrants []Entrant, clock Clock) *Figure {
	f := newFigure("Where the "+strings.ToLower(clock.Name)+" went", "The mean request, timed "+clock.Meaning+". Each part includes its round trips. Lock is every statement that may wait for a locked row, a plain UPDATE too, whether it waited or not.", eachItem)
	var labels, names []string
	shares := map[string][]datum{}
	for _, e := range entrants {
		parts, total := clock.parts(e.Result)
		if total == 0 {
			continue
		}
		var told []string
		for _, part := range parts {
			if !slices.Contains(names, part.Name) {
				names = append(names, part.Name)
			}
			if part.Value > 0 {
				tip := part.Name + " " + words.MS(part.Value) + " (" + words.Percent(part.Value/total) + ")"
				shares[part.Name] = append(shares[part.Name], partBar(part, total, len(labels)).named(tip))
				told = append(told, tip)
			}
		}
		labels = append(labels, e.Name+"\n"+words.MS(total))
		f.say("%s: %s.", e.Name, strings.Join(told, ", "))
	}
	if len(labels) == 0 {
		return nil
	}
	f.rows(labels, axis{name: "Share of the mean request's time", unit: percent, max: 1})
	for _, name := range names {
		if len(shares[name]) > 0 {
			colour := "var(--chart-part-" + name + ", var(--chart-quiet))"
			series := bars(name, colour, shares[name])
			series.Stack, series.ItemStyle.BorderColor, series.ItemStyle.BorderWidth = "time", surfaceColour, 1
			f.add(series)
			f.addKey(fillKey(boxShape, name, colour))
		}
	}
	return f
}

func (c Clock) parts(r *record.Result) (parts []record.Part, total float64) {
	for _, part := range r.Summary.TimeSpentMS {
		if c.queueing || part.Name != "queue" {
			parts = append(parts, part)
			total += part.Value
		}
	}
	return parts, total
}

// partBar names a part inside its bar. The script drops a name that does not fit.
func partBar(part record.Part, total float64, row int) datum {
	d := at(part.Value/total, float64(row))
	d.Label = &opts.Label{Show: opts.Bool(true), Formatter: part.Name + " " + words.MS(part.Value), Color: "var(--chart-on-part)", FontSize: 11}
	return d
}

// Fairness is a panel per entrant of its winners: rank of arrival against rank of winning.
func Fairness(entrants []Entrant) *Figure {
	f := newFigure("First come, first served?", "Each dot is a buyer who won, in one trial. Served strictly in turn, all would lie on the dashed line; one below it jumped the queue.", eachItem)
	f.Layout = Layout{Height: 176, PanelWidth: 270}
	for _, e := range entrants {
		ranks := e.Result.Detail.Ranks
		if len(ranks) < 2 {
			continue
		}
		data, last := make([]datum, len(ranks)), 0.0
		for i, rank := range ranks {
			data[i] = at(float64(rank[0]), float64(rank[1]))
			last = max(last, float64(rank[1]))
		}
		share := words.Percent(e.Result.Summary.FirstComeShare.Median) + " of the earliest won"
		f.panel(e.Name, share, axis{name: "Rank of arrival", unit: number, whole: true, coarse: true}, axis{name: "Rank of winning", unit: number, whole: true})
		f.add(guide("in turn", at(0, 0), at(last, last)))
		f.add(charts.SingleSeries{
			Type: types.ChartScatter, Name: e.Name, Data: data, SymbolSize: 4, ItemStyle: &opts.ItemStyle{Color: e.Colour},
		})
		f.say("%s: %s.", e.Name, share)
	}
	if f.Layout.Panels == 0 {
		return nil
	}
	return f
}

// guide is a thin line to read others against.
func guide(name string, from, to datum) charts.SingleSeries {
	return charts.SingleSeries{
		Type: types.ChartLine, Name: name, Data: []datum{from, to}, Symbol: "none",
		ItemStyle: &opts.ItemStyle{Color: mutedColour}, LineStyle: &opts.LineStyle{Width: 1, Type: "3 3"},
	}
}

func guideKey(name string) Key {
	return Key{Name: name, Colour: mutedColour, Path: across, Width: "1", Dash: "3 3"}
}
