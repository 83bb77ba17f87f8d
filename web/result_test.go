package web

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/report/terminal"
)

const (
	smallRace  = `{"strategies": ["none", "pessimistic", "atomic"], "requests": 200}`
	smallSweep = `{"strategies": ["none", "atomic"], "requests": 200, "sweep": {"workers": [5, 20, 50]}}`
)

// inOrder fails unless the texts follow each other in the page's main part.
func (r reply) inOrder(texts ...string) {
	r.tb.Helper()
	wantInOrder(r.tb, r.request, html.UnescapeString(r.main()), texts)
}

func wantInOrder(tb testing.TB, what, rest string, texts []string) {
	tb.Helper()
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			tb.Fatalf("%s: %q is missing or out of order", what, text)
		}
	}
}

func TestAResultReadsFromItsConclusionDown(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	run := site.seed(smallRace)
	conclusion := report.Conclusion(run)
	page := site.get("/runs/"+run.ID).want(http.StatusOK, `<meta property="og:description" content="`+html.EscapeString(conclusion))
	page.inOrder("Requests <strong>200", "Take ", "known to break under", "Guarded update", "held in 6 trials",
		"Row lock", "violated in 6 of 6 trials", "200 of 100", ">Why<", "Ruled out",
		"200 coupons issued from a stock of 100", "Service time by outcome", "Retries per request", "by percentile",
		"Stock over time", "Where the time went", "The trials", "The code as it ran", "FOR UPDATE", "Conditions", "Run it again")
	page.lacks("The limit", "Bystanders", "Backlog", "Published", "durable: ", ` style="`)
}

func TestAResultPageDoesNotGrowWithTheRequests(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	size := func(experiment string) int {
		return len(site.get("/runs/" + site.seed(experiment).ID).want(http.StatusOK).Body)
	}
	small := size(`{"strategies": ["atomic"], "repeats": 1, "stock": 500, "requests": 5000}`)
	large := size(`{"strategies": ["atomic"], "repeats": 1, "stock": 20000, "requests": 200000}`)
	if large > small*5/4 {
		t.Errorf("40 times the requests took the page from %d to %d bytes", small, large)
	}
}

func TestARunThatBrokeOffSaysWhyAndKeepsWhatItFinished(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	for _, experiment := range []string{smallRace, smallSweep} {
		failed := site.seed(experiment, func(run *record.Run) {
			run.Status, run.Error = record.Failed, "Postgres went away"
			for i, c := range run.Cases()[1:] {
				run.Results[i+1] = record.NewResult(c)
			}
		})
		site.get("/runs/"+failed.ID).want(http.StatusOK, "failed after 6 of", "Postgres went away", "violated in 6 of 6 trials", "not measured")
		site.get("/runs/"+failed.ID+"/export/html").want(http.StatusOK, "Postgres went away")

		cancelled := record.NewRun(failed.Experiment)
		cancelled.Status = record.Cancelled
		if _, err := site.Store.Import(t.Context(), cancelled, nil); err != nil {
			t.Fatal(err)
		}
		site.get("/runs/"+cancelled.ID).want(http.StatusOK, "cancelled before it finished a trial", "Settings").lacks("<table", "<figure")
	}
}

func TestEachPointHasItsOwnPage(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	address := "/runs/" + site.seed(smallSweep).ID
	site.get(address).want(http.StatusOK, "Sales/s by workers", "Response p99 by workers", "Retries per sale by workers", "?point=3")
	site.get(address+"?point=2").want(http.StatusOK, "· workers = 20", "Ruled out", "← workers = 5", "workers = 50 →")
	for _, point := range []string{"0", "4", "-1", "two"} {
		site.get(address+"?point="+point).want(http.StatusNotFound, "It has 3 points")
	}
}

func TestAnIncidentSetsBrokenBesideFixed(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	run := site.seed(`{"story": "Both read 7.", "fix": "Lock the row.", "notes": "Mine.\n\nAlso mine.", "repeats": 1, "requests": 200,
		"kind": "incident", "points": [{"name": "broken", "role": "broken", "strategies": ["none"]},
			{"name": "fixed", "role": "fixed", "strategies": ["pessimistic"]}]}`)
	page := site.get("/runs/" + run.ID).want(http.StatusOK)
	page.inOrder("Also mine.", ">Broken<", "Both read 7.", "violated", ">Fixed<", "Lock the row.", "held", "What went wrong")
	page.lacks("Ruled out")
}

func TestPublishedFiguresAreLabelledAsSuch(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	run := site.seed(`{"strategies": ["atomic"], "requests": 200, "published": [{"strategy": "atomic", "figure": "615 ms", "source": "a write-up"}]}`)
	site.get("/runs/"+run.ID).want(http.StatusOK).inOrder("another stack and machine", "Measured here", "615 ms", "a write-up", "100 of 100 sold")
}

const smallGauntlet = `{"strategies": ["none", "atomic"], "requests": 200, "repeats": 1,
	"kind": "gauntlet", "points": [{"role": "contention"}, {"role": "instances", "instances": 3}, {"role": "redis-loss", "redis_loss": true}]}`

func TestEveryCellOfTheGauntletLeadsToItsEvidence(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	page := site.get("/runs/"+site.seed(smallGauntlet).ID).want(http.StatusOK, "oversold 100", "not affected")
	links := regexp.MustCompile(`href="(/runs/[^"#]+)#([^"]+)"`).FindAllStringSubmatch(page.Body, -1)
	if len(links) != 6+3 {
		t.Fatalf("6 cells and 3 violations have %d links", len(links))
	}
	for _, link := range links {
		site.get(link[1]).want(http.StatusOK, `id="`+link[2]+`"`)
	}
}

func TestPageTerminalAndMarkdownTellOneStory(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	run := site.seed(smallRace)
	d := report.New(run).Whole()
	texts := []string{d.Advice.Answer, "Sales/s (95% interval)", "Response p99"}
	for _, block := range report.Within(report.Record, report.Blocks(d.Sections)) {
		texts = append(texts, block.(report.Section).Heading)
	}
	if len(texts) < 7 {
		t.Fatalf("the document has only %q", texts)
	}
	var printed strings.Builder
	printer := terminal.New(&printed)
	printer.Run(run, true)
	if err := printer.Flush(); err != nil {
		t.Fatal(err)
	}
	site.get("/runs/" + run.ID).inOrder(texts...)
	wantInOrder(t, "Markdown", site.get("/runs/"+run.ID+"/export/markdown").Body, texts)
	wantInOrder(t, "the terminal", printed.String(), texts)
}
