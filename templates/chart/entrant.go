package chart

import (
	"slices"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
	"github.com/go-echarts/go-echarts/v2/types"

	"locklab/runner/record"
	"locklab/runner/words"
)

// Entrant is a result as the charts know it.
type Entrant struct {
	Pen
	Index  int // into Run.Results
	Result *record.Result
}

// withErrors names an entrant in a chart that merges the outcomes, where quick failures would pass for speed.
func (e Entrant) withErrors() string {
	if share := e.Result.ErrorShare(); share > 0 {
		return e.Name + " (" + words.Percent(share) + " errors)"
	}
	return e.Name
}

// Entrants picks the results that have a trial. Where they come from several
// points, their names say which.
func Entrants(run *record.Run, results []int) []Entrant {
	return enter(run, results, (*record.Result).Measured)
}

// Searchers picks the results that probed for a limit. One for which no rate passed may have no trial.
func Searchers(run *record.Run, results []int) []Entrant {
	return enter(run, results, func(r *record.Result) bool { return r.Limit != nil })
}

func enter(run *record.Run, results []int, admit func(*record.Result) bool) []Entrant {
	var entrants []Entrant
	mixed, pens := run.SpanPoints(results), penCase{}
	for _, i := range results {
		result := &run.Results[i]
		if !admit(result) {
			continue
		}
		name := result.Strategy
		if mixed {
			name = run.ResultLabel(i)
		}
		entrants = append(entrants, Entrant{pens.take(name, run.Listing(result.Strategy)), i, result})
	}
	return entrants
}

// Pen is how one line is told from the others: by name, colour, dash and symbol.
type Pen struct {
	Name   string
	Colour string
	dashed int
	marked int
}

// penCase counts the pens handed out to each family of strategies.
type penCase map[string]int

// take gives a solid line to the first of a family. The others, whose colours are akin to its, get dashes.
func (c penCase) take(name string, l record.Listing) Pen {
	pen := Pen{Name: name, Colour: l.Colour, dashed: c[l.Family]}
	for _, n := range c {
		pen.marked += n
	}
	c[l.Family]++
	return pen
}

var (
	dashes  = []string{"", "7 3", "2 3", "10 3 2 3", "4 4", "14 4", "12 3 5 3", "7 3 2 3 2 3"}
	symbols = []string{"circle", "rect", "triangle", "diamond", "roundRect"}
)

func (p Pen) dash() string { return dashes[p.dashed%len(dashes)] }

// line is the pen's series through data, without symbols.
func (p Pen) line(data []datum) charts.SingleSeries {
	return charts.SingleSeries{
		Type: types.ChartLine, Name: p.Name, Data: data,
		Symbol: symbols[p.marked%len(symbols)], SymbolSize: 7, ShowSymbol: opts.Bool(false),
		ItemStyle: &opts.ItemStyle{Color: p.Colour},
		LineStyle: &opts.LineStyle{Width: 2, Type: p.dash()},
	}
}

// dots is the pen's series through data, with a symbol on each.
func (p Pen) dots(data []datum) charts.SingleSeries {
	series := p.line(data)
	series.ShowSymbol = opts.Bool(true)
	return series
}

// lines prepares a figure for n labelled lines and returns its height.
func (f *Figure) lines(n int) int {
	f.Layout.NamesAtEnds = true
	return min(640, max(300, 80+18*n))
}

// Key is one entry of a figure's legend: a name beside a stroke in a box of 22 by 12.
type Key struct {
	Name    string
	Colour  string
	Path    string
	Width   string
	Dash    string
	Toggles bool // a click hides the series of its name
}

// addKey adds a key unless one of its name is there.
func (f *Figure) addKey(key Key) {
	if !slices.ContainsFunc(f.Keys, func(k Key) bool { return k.Name == key.Name }) {
		f.Keys = append(f.Keys, key)
	}
}

const across = "M0 6h22"

func (p Pen) key() Key {
	return Key{Name: p.Name, Colour: p.Colour, Path: across, Width: "2.5", Dash: p.dash(), Toggles: true}
}

func fillKey(kind shape, name, colour string) Key {
	key := Key{Name: name, Colour: colour, Path: "M6 6h14", Width: "12"}
	if kind == hatchedShape {
		key.Dash = "3 1"
	}
	return key
}

// crossSymbol replaces a line's symbol where the result must not be taken at face value.
const crossSymbol = "path://M0 2 2 0 5 3 8 0 10 2 7 5 10 8 8 10 5 7 2 10 0 8 3 5z"

func crossKey(name string) Key {
	return Key{Name: name, Colour: mutedColour, Path: "m12 2 8 8m0-8-8 8", Width: "2.5"}
}

func (d datum) crossed() datum {
	d.Symbol, d.SymbolSize = crossSymbol, 11
	return d
}
