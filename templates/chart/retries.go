package chart

import (
	"strings"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
	"github.com/go-echarts/go-echarts/v2/types"

	"locklab/runner/record"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// retryAxis has a category for each bin that any entrant uses. It is false if nobody retried.
func retryAxis(entrants []Entrant) (axis, bool) {
	x := axis{name: "Retries of one request", unit: text}
	for _, e := range entrants {
		for bin := len(x.labels); bin < len(e.Result.Distributions.Retries); bin++ {
			x.labels = append(x.labels, record.RetryBinLabel(bin))
		}
	}
	return x, len(x.labels) > 1
}

func (f *Figure) sayRetries(e Entrant) {
	var bins []string
	for bin, count := range e.Result.Distributions.Retries {
		if count > 0 {
			bins = append(bins, words.Count(count)+" with "+record.RetryBinLabel(bin))
		}
	}
	f.say("%s, requests by their retries: %s.", e.Name, strings.Join(bins, "; "))
}

// Retries is a histogram per entrant of how often a request had to try again.
func Retries(entrants []Entrant) *Figure {
	x, retried := retryAxis(entrants)
	if !retried {
		return nil
	}
	f := newFigure("Retries per request", "How many requests had to try again how often, in all trials. Grey ones were answered at the first attempt. Polls and wake-ups at a Redis lock count as retries.", eachItem)
	f.Layout.Height = panelHeight
	var span extent
	for _, e := range entrants {
		span.cover(float64(stats.Histogram{Counts: e.Result.Distributions.Retries}.Total()))
	}
	// From below 1, so that one request has a bar, to above the most, so that its label has room.
	y := axis{name: "requests (log)", unit: number, log: true, bare: true, min: 0.5, max: max(10, span.high*4)}
	for _, e := range entrants {
		counts := e.Result.Distributions.Retries
		remark := "never retried"
		if len(counts) > 1 {
			remark = words.Number(e.Result.Summary.RetriesPerSale.Median) + " retries per sale"
		}
		f.panel(e.Name, remark, x, y)
		var data []datum
		for bin, count := range counts {
			if count > 0 {
				tip := words.Plural(count, "request") + ", retries: " + record.RetryBinLabel(bin)
				bar := at(float64(bin), float64(count)).named(tip)
				bar.Label = &opts.Label{Show: opts.Bool(true), Position: "top", Formatter: words.Count(count), Color: textColour, FontSize: 10}
				if bin == 0 {
					bar.ItemStyle = &opts.ItemStyle{Color: quietColour} // so that colour means retries
				}
				data = append(data, bar)
			}
		}
		f.add(bars(e.Name, e.Colour, data))
		f.sayRetries(e)
	}
	return f
}

func bars(name, colour string, data []datum) charts.SingleSeries {
	return charts.SingleSeries{
		Type: types.ChartBar, Name: name, Data: data, BarMaxWidth: "36", BarCategoryGap: "18%",
		ItemStyle: &opts.ItemStyle{Color: colour},
	}
}
