package chart

import (
	"github.com/go-echarts/go-echarts/v2/opts"

	"locklab/runner/record"
	"locklab/runner/report"
)

// Winners is a map of who won at each point of a two-setting sweep. link gives the address of a point.
func Winners(run *record.Run, link func(point int) string) *Figure {
	m := report.NewWinnerMap(run)
	if len(m.Cells) == 0 {
		return nil
	}
	f := newFigure("The winner by "+m.XKey+" and "+m.YKey, "The fastest of the strategies that qualify. A grey cell under several colours is a tie. Each cell opens its full result.", eachItem)
	x, y := axis{name: m.XKey, unit: text, labels: m.XValues}, axis{name: m.YKey, unit: text, labels: m.YValues}
	f.whole(60+76*len(m.YValues), x, y)
	f.plot.GridList[0].Right = "2"
	f.Layout.MinWidth = 64 + 84*len(m.XValues)
	var data []datum
	for _, cell := range m.Cells {
		colours := []string{quietColour}
		if len(cell.Winners) > 0 {
			colours = nil
		}
		for _, winner := range cell.Winners {
			colours = append(colours, run.Listing(winner).Colour)
			f.addKey(fillKey(boxShape, winner, run.Listing(winner).Colour))
		}
		for part, colour := range colours {
			d := at(float64(cell.X), float64(cell.Y), float64(part), float64(len(colours))).named(cell.Label)
			d.Link, d.ItemStyle = link(cell.Point), &opts.ItemStyle{Color: colour}
			data = append(data, d)
		}
		f.say("%s: %s.", cell.Recommendation.Point, cell.Label)
	}
	f.add(shapes(cellShape, "winner", quietColour, data, []int{0}, []int{1}))
	return f
}
