package web

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"locklab/runner/record"
	"locklab/runner/report"
)

func TestAComparisonShowsWhatDiffers(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	a := site.seed(`{"strategies": ["pessimistic", "atomic"], "requests": 200}`)
	b := site.seed(`{"strategies": ["pessimistic", "atomic"], "requests": 200, "workers": 10}`, func(run *record.Run) {
		run.Listings[1].Source += "// changed"
	})
	for _, query := range []string{a.ID + "," + b.ID, a.ID + "&runs=" + b.ID, a.ID + ",+" + b.ID + "," + a.ID + ","} {
		site.get("/compare?runs="+query).want(http.StatusOK, "Comparison of 2 runs").
			inOrder("Against run A", "source", "no clear difference", "Workers", "settings that are the same", "Pool size", "better: −", "Service time", "Retries per request")
	}
	against := "?runs=" + a.ID + "," + b.ID + "&baseline=" + b.ID
	site.get("/compare"+against).want(http.StatusOK, "Against run B", "worse: ")
	if c := decoded[report.Comparison](site.get("/api/compare" + against).want(http.StatusOK)); c.Baseline != 1 || len(c.Groups) != 2 {
		t.Errorf("the API gave baseline %d and %d groups", c.Baseline, len(c.Groups))
	}
	site.get("/compare/export/json"+against).want(http.StatusOK, `"baseline":1`)
}

func TestAStrategyOfOneRunIsListedAndNotCompared(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	a, b := site.seed(smallRace), site.seed(`{"strategies": ["atomic"], "requests": 1000}`)
	page := site.get("/compare?runs=" + a.ID + "," + b.ID).want(http.StatusOK)
	page.inOrder("Requests <strong>200", "Requests <strong>1,000", "pessimistic", "not raced", `href="#matchup-3"`, `id="matchup-3"`)
	page.lacks("matchup-1", "matchup-2")
}

func TestAComparisonThatCannotBeMadeSaysWhatToDo(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	a, b := site.seed(smallRace), site.seed(smallRace)
	site.get("/compare").want(http.StatusOK, "Choose in the history", a.ID, b.ID)
	site.get("/compare?runs="+a.ID).want(http.StatusOK, "needs another run", "?runs="+a.ID+","+b.ID)
	site.asGuest().get("/compare?runs=" + a.ID).want(http.StatusOK).lacks(b.ID)
	site.asGuest().get("/compare").want(http.StatusOK).lacks(a.ID, b.ID)

	for _, unknown := range []string{strings.Repeat("a", len(a.ID)), "cut-short", "%00%ff"} {
		site.get("/compare?runs="+a.ID+","+unknown).want(http.StatusNotFound, "There is no such run").lacks("run as &#34;" + a.ID)
	}
	site.get("/compare?runs=a,b,c,d,e,f,g,h,i").want(http.StatusBadRequest, "from 2 to 8")
	site.get("/api/compare?runs="+a.ID).want(http.StatusBadRequest, "from 2 to 8")
	site.get("/compare?runs="+a.ID+","+b.ID+"&baseline=x").want(http.StatusNotFound, "no such run")
}

func TestAVeryLargeComparisonChartsOnRequest(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	const many = `{"strategies": ["all"], "requests": 20, "repeats": 1, "sweep": {"workers": [1, 2]}}`
	address := "/compare?runs=" + site.seed(many).ID + "," + site.seed(many).ID
	site.get(address).want(http.StatusOK, "charts=42#matchup-42").lacks("<figure")
	site.get(address+"&charts=42").want(http.StatusOK, "<figure").lacks("charts=42#")
}

func daysAgo(days int) func(*record.Run) {
	return func(run *record.Run) { run.CreatedAt = run.CreatedAt.Add(-time.Duration(days) * 24 * time.Hour) }
}

func TestATrendHoldsTheRunsOfOneExperiment(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	latest, other := site.seed(smallSweep), site.seed(smallRace)
	address := "/runs/" + latest.ID + "/trend"
	site.get(address).want(http.StatusOK, "takes two finished runs").lacks("<figure")

	earlier := site.seed(smallSweep, daysAgo(3))
	site.get(address+"?point=2").want(http.StatusOK, "Sales/s over time", "atomic (workers = 20)", "/compare?runs="+earlier.ID+","+latest.ID).
		lacks(other.ID, "atomic (workers = 5)")
	trend := decoded[report.Trend](site.get("/api" + address + "?metric=response_p99_ms").want(http.StatusOK))
	if trend.Metric.Name != "Response p99" || len(trend.Lines) != 6 || trend.Lines[0].Points[0].RunID != earlier.ID {
		t.Errorf("the API gave %+v", trend)
	}
	site.get("/api"+address+"?metric=speed").want(http.StatusBadRequest, "durable_sales_per_s")
	site.asGuest().get(address).want(http.StatusUnauthorized).lacks(earlier.ID)
}
