package store

import (
	"slices"
	"strings"
	"time"

	"github.com/uptrace/bun"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"locklab/runner/audit"
	"locklab/runner/record"
)

// runRow is what a run is found by. All of it is derived from the documents.
type runRow struct {
	bun.BaseModel `bun:"table:locklab.runs,alias:r"`

	ID          string `bun:",pk"`
	Status      record.Status
	CreatedAt   time.Time
	Fingerprint string
	Title       string
	Words       string
	Tags        []string `bun:",array"`
	FoldedTags  []string `bun:",array"`
	Strategies  []string `bun:",array"`
	Verdicts    []string `bun:",array"` // each on its own, and with each strategy that has it
	SalesPerS   float64  `bun:"sales_per_s"`
}

type documentsRow struct {
	bun.BaseModel `bun:"table:locklab.documents,alias:d"`

	RunID    string `bun:",pk"`
	Head     document[record.Run]
	Digest   document[Digest]
	Listings document[[]record.Listing]
}

type resultRow struct {
	bun.BaseModel `bun:"table:locklab.results,alias:result"`

	RunID  string `bun:",pk"`
	Result int    `bun:",pk"`
	Shown  int
	Body   document[record.Result]
}

type recordsRow struct {
	bun.BaseModel `bun:"table:locklab.records,alias:record"`

	RunID  string
	Result int
	Trial  int
	Part   int
	Body   []byte
}

func newRunRow(run *record.Run, digest Digest) *runRow {
	strategies := run.Raced()
	words := slices.Concat([]string{run.Title, run.Notes}, run.Tags, strategies)
	row := &runRow{
		ID:          run.ID,
		Status:      run.Status,
		CreatedAt:   run.CreatedAt,
		Fingerprint: run.Fingerprint(),
		Title:       fold(run.Title),
		Words:       fold(strings.Join(words, "\n")),
		Tags:        asTexts(run.Tags),
		Strategies:  asTexts(strategies),
		FoldedTags:  []string{},
		Verdicts:    []string{},
		SalesPerS:   digest.SalesPerS,
	}
	for _, tag := range run.Tags {
		row.FoldedTags = append(row.FoldedTags, fold(tag))
	}
	for verdict, strategies := range digest.StrategiesByVerdict {
		row.Verdicts = append(row.Verdicts, verdictKey("", verdict))
		for _, strategy := range strategies {
			row.Verdicts = append(row.Verdicts, verdictKey(strategy, verdict))
		}
	}
	return row
}

// verdictKey is an element of the column verdicts. No strategy stands for any.
func verdictKey(strategy string, verdict audit.Verdict) string {
	return asText(strings.TrimSpace(strategy + " " + string(verdict)))
}

func packHead(run *record.Run) (document[record.Run], error) {
	head := *run
	head.Listings, head.Results = nil, nil
	return pack(head)
}

// Digest is what a list of runs shows of one run's results.
type Digest struct {
	Verdict  audit.Verdict         `json:"verdict,omitempty"` // the worst; empty before the first trial
	Verdicts map[audit.Verdict]int `json:"verdicts"`          // how many results have each
	Results  int                   `json:"results"`           // measured or not

	// StrategiesByVerdict has a strategy under each verdict that it got at some point.
	StrategiesByVerdict map[audit.Verdict][]string `json:"strategies_by_verdict"`

	// SalesPerS is the highest median of sales a second until durable among the
	// results that held, and Fastest its strategy, which may lead by mere noise.
	SalesPerS float64 `json:"sales_per_s"`
	Fastest   string  `json:"fastest,omitempty"`
}

func digestOf(run *record.Run) Digest {
	digest := Digest{Verdicts: map[audit.Verdict]int{}, StrategiesByVerdict: map[audit.Verdict][]string{}, Results: len(run.Results)}
	for i := range run.Results {
		result := &run.Results[i]
		if result.Verdict == "" {
			continue
		}
		digest.Verdicts[result.Verdict]++
		if strategies := digest.StrategiesByVerdict[result.Verdict]; !slices.Contains(strategies, result.Strategy) {
			digest.StrategiesByVerdict[result.Verdict] = append(strategies, result.Strategy)
		}
		if result.Verdict.WorseThan(digest.Verdict) {
			digest.Verdict = result.Verdict
		}
		if rate := result.Summary.DurableSalesPerS.Median; result.Verdict == audit.Held && rate > digest.SalesPerS {
			digest.SalesPerS, digest.Fastest = rate, result.Strategy
		}
	}
	return digest
}

// asText makes a string fit for a text column, which cannot hold NUL. Only what
// is searched goes through it; the documents keep the text as it was.
func asText(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

func asTexts[S ~string](values []S) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = asText(string(value))
	}
	return texts
}

// fold removes the differences of case and of Unicode form. Postgres would do
// that by the database's locale, which in "C" knows only ASCII.
func fold(s string) string { return cases.Fold().String(norm.NFKC.String(asText(s))) }
