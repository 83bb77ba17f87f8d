package chart

import (
	"github.com/go-echarts/go-echarts/v2/opts"

	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/report"
)

// Winners is a map of who won at each point of a two-setting sweep. link gives the address of a point.
func Winners(run *record.Run, link func(point int) string) *Figure {
	across, down := run.Sweep[0], run.Sweep[1]
	f := newFigure("The winner by "+across.Key+" and "+down.Key, "The fastest of the strategies that qualify. A grey cell under several colours is a tie. Each cell opens its full result.", eachItem)
	x, y := axis{name: across.Key, unit: text, labels: across.Values}, axis{name: down.Key, unit: text, labels: down.Values}
	f.whole(60+76*len(down.Values), x, y)
	f.plot.GridList[0].Right = "2"
	f.Layout.MinWidth = 64 + 84*len(across.Values)
	var data []datum
	for n, race := range judge.New(run).Races() {
		label := report.DecisionText(race)
		colours := []string{quietColour}
		if len(race.Winners()) > 0 {
			colours = nil
		}
		for _, winner := range race.Winners() {
			colours = append(colours, run.Listing(winner).Colour)
			f.addKey(fillKey(boxShape, winner, run.Listing(winner).Colour))
		}
		for part, colour := range colours {
			d := at(float64(n/len(down.Values)), float64(n%len(down.Values)), float64(part), float64(len(colours))).named(label)
			d.Link, d.ItemStyle = link(n), &opts.ItemStyle{Color: colour}
			data = append(data, d)
		}
		f.say("%s: %s.", race.Point.Label, label)
	}
	f.add(shapes(cellShape, "winner", quietColour, data, []int{0}, []int{1}))
	return f
}
