package report_test

import (
	"testing"

	"locklab/runner/report"
	"locklab/runner/stats"
)

func TestGaugesShareOneScale(t *testing.T) {
	run := runOf(t, "slow fast")
	run.Results[0].Summary.DurableSalesPerS = stats.Estimate{Median: 250, Low: 200, High: 300, N: 3}
	run.Results[1].Summary.DurableSalesPerS = stats.Estimate{Median: 900, Low: 800, High: 1000, N: 6}
	const sales = 4
	rows := report.New(run).Results(run.AllResults()).Rows
	equal(t, "three trials, which have no interval", *rows[0].Cells[sales].Gauge, report.Gauge{Strategy: "slow", Median: 0.25, Held: true})
	equal(t, "six trials", *rows[1].Cells[sales].Gauge, report.Gauge{Strategy: "fast", Median: 0.9, Low: 0.8, High: 1, Held: true})
}

func TestAConversationAsText(t *testing.T) {
	equal(t, "text", report.Messages{
		{Text: "take the mutex"},
		{To: "Postgres", Text: "SELECT stock\nFROM items WHERE id = $1", Values: []string{"$1 = 0"}, Reply: "stock = 5"},
		{To: "Redis", Text: "DEL lock"},
	}.Text(), `App       take the mutex
Postgres  SELECT stock
          FROM items WHERE id = $1
            with $1 = 0
            → stock = 5
Redis     DEL lock`)
}
