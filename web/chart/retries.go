package chart

import (
	"strings"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
	"github.com/go-echarts/go-echarts/v2/types"

	"locklab/runner/report"
	"locklab/runner/report/words"
)

// retryAxis has a category for each bin that any entrant uses. It is false if nobody retried.
func retryAxis(entrants []Entrant) (axis, bool) {
	x := axis{name: "Retries of one request", unit: text}
	for _, e := range entrants {
		for bin := len(x.labels); bin < len(e.Result.Distributions.Retries); bin++ {
			x.labels = append(x.labels, report.RetryBinLabel(bin))
		}
	}
	return x, len(x.labels) > 1
}

func (f *Figure) sayRetries(e Entrant) {
	var bins []string
	for bin, count := range e.Result.Distributions.Retries {
		if count > 0 {
			bins = append(bins, words.Count(count)+" with "+report.RetryBinLabel(bin))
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
	f := newFigure("Retries per request", "Polls and wake-ups at a Redis lock count as retries.", eachItem)
	f.Layout.Height = panelHeight
	for _, e := range entrants {
		counts := e.Result.Distributions.Retries
		remark := "never retried"
		if len(counts) > 1 {
			remark = words.Number(e.Result.Summary.RetriesPerSale.Median) + " per sale"
		}
		f.panel(e.Name, remark, x, axis{name: "requests", unit: number, whole: true})
		var data []datum
		for bin, count := range counts {
			if count > 0 {
				tip := words.Plural(count, "request") + ", retries: " + report.RetryBinLabel(bin)
				data = append(data, at(float64(bin), float64(count)).named(tip))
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
