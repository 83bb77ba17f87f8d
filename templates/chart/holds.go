package chart

import (
	"slices"

	"locklab/runner/record"
	"locklab/runner/words"
)

// Holds is a panel per entrant of its units, stacked: paid, held and available.
func Holds(entrants []Entrant) *Figure {
	all := courses(entrants, func(d record.Detail) record.Series { return d.Held })
	if len(all) == 0 {
		return nil
	}
	f := newFigure("Available, held and paid", "Units in one trial of each, by the orders and what their buyers were told. The line is the stock: anything above it is oversold.", eachItem)
	f.Layout = Layout{Height: 170, PanelWidth: 330}
	x := axis{name: sinceOpening, unit: milliseconds, coarse: true}
	for _, c := range all {
		x.max = max(x.max, c.AtMS(len(c.Values)))
	}
	parts := []struct{ name, colour string }{{"paid", paidColour}, {"held", heldColour}, {"available", quietColour}}
	for _, c := range all {
		d, stock := c.Result.Detail, c.Result.ShownTrial().Stock
		layers := make([][]datum, len(parts))
		for from, to := 0, 1; to <= len(c.Values); to++ {
			paid, held := d.Paid.Values[from], c.Values[from]
			if to < len(c.Values) && d.Paid.Values[to] == paid && c.Values[to] == held {
				continue
			}
			available := max(0, stock-paid-held)
			tip := "At " + words.MS(c.AtMS(from)) + ": " + words.Count(available) + " available, " + words.Count(held) + " held, " + words.Count(paid) + " paid"
			var below int64
			until := c.AtMS(to)
			if to == len(c.Values) { // nothing changes after the last event
				until = x.max
			}
			for part, n := range []int64{paid, held, available} {
				if n > 0 {
					layers[part] = append(layers[part], at(c.AtMS(from), until, float64(below), float64(below+n)).named(tip))
				}
				below += n
			}
			from = to
		}
		f.panel(c.Name, "", x, axis{name: "units", unit: number, whole: true})
		for i, part := range parts {
			f.add(boxes(slabShape, part.name, part.colour, layers[i]))
			f.addKey(fillKey(boxShape, part.name, part.colour))
		}
		f.add(guide("stock", at(0, float64(stock)), at(x.max, float64(stock))))
		last := len(c.Values) - 1
		f.say("%s: at most %s held; at the end %s paid, %s held and %s available, of %s.", c.Name, words.Count(slices.Max(c.Values)),
			words.Count(d.Paid.Values[last]), words.Count(c.Values[last]), words.Count(max(0, stock-d.Paid.Values[last]-c.Values[last])), words.Count(stock))
		f.markFaults(c, 0, func(float64) float64 { return 0 })
	}
	f.addKey(guideKey("stock"))
	return f
}
