package export

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"locklab/runner/history"
	"locklab/runner/record"
	rt "locklab/runner/record/recordtest"
	"locklab/runner/report"
	"locklab/runner/report/markdown"
	"locklab/runner/spec"
)

const (
	awkward = `
title = "쿠폰 <script>alert(1)</script> *sale* | #1"
notes = "# Not a heading\n[link](http://example.com) and pool_size\n1. one\n---"
tags = ["_draft_"]
strategies = ["racy", "steady"]
repeats = 2
points = [{name = "=1+1, \"quoted\"", workers = 5}, {name = "plain"}]`
	swept = "strategies = ['racy', 'steady']\nrepeats = 1\nsweep = {workers = [5, 50]}"
)

func example(t testing.TB, experiment string) (*record.Run, map[int][]byte) {
	t.Helper()
	return rt.Run(t, experiment, func(c spec.Case, repeat int) *history.Trial {
		if c.Strategy == "racy" {
			return rt.Oversold()
		}
		return rt.Steady(1000, repeat)
	})
}

func from(records map[int][]byte) Records {
	return func(result int) ([]byte, error) { return records[result], nil }
}

func written(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func asJSON(t testing.TB, run *record.Run, records map[int][]byte) string {
	t.Helper()
	return written(t, func(w io.Writer) error { return WriteJSON(w, run, from(records)) })
}

func TestExportThenImportGivesAnEqualRun(t *testing.T) {
	run, records := example(t, awkward)
	file := asJSON(t, run, records)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	if err != nil {
		t.Fatal(err)
	}
	for name, saved := range map[string]string{
		"as written": file, "with a BOM and CRLF": "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"), "as UTF-16": utf16,
	} {
		got, gotRecords, err := ReadJSON(strings.NewReader(saved))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if !reflect.DeepEqual(got.Results, run.Results) || !reflect.DeepEqual(gotRecords, records) || asJSON(t, got, gotRecords) != file {
			t.Errorf("%s: the run came back different", name)
		}
	}
}

func TestRecordsOfManyPartsComeBack(t *testing.T) {
	h := rt.Rush(1, 400_000, 1000)
	for i := range h.Requests {
		h.Requests[i].Attempts = int32(1 + uint32(i*i)*2654435761>>12)
	}
	run, records := rt.Run(t, "strategies = ['a']\nrepeats = 1", func(spec.Case, int) *history.Trial { return h })
	_, got, err := ReadJSON(strings.NewReader(asJSON(t, run, records)))
	if err != nil || len(records[0]) <= partBytes || !bytes.Equal(got[0], records[0]) {
		t.Errorf("wrote %d bytes and read %d, error %v", len(records[0]), len(got[0]), err)
	}
}

func TestRunsWithoutRecordsOrResultsAreImported(t *testing.T) {
	run, _ := example(t, swept)
	unstarted := record.NewRun(run.Experiment)
	unstarted.Status = record.Cancelled
	for _, run := range []*record.Run{run, unstarted} {
		file := written(t, func(w io.Writer) error { return WriteJSON(w, run, nil) })
		if got, records, err := ReadJSON(strings.NewReader(file)); err != nil || got.ID != run.ID || len(records) > 0 {
			t.Errorf("%s: %d records, error %v", run.Status, len(records), err)
		}
	}
}

func TestImportedLabelsAreCleaned(t *testing.T) {
	run, _ := example(t, swept)
	for typed, want := range map[string]string{"\u1112\u1161\u11ab": "한", "": run.Title} {
		run.Title = typed
		if got, _, err := ReadJSON(strings.NewReader(asJSON(t, run, nil))); err != nil || got.Title != want {
			t.Errorf("the title %q did not become %q: %v", typed, want, err)
		}
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	run, records := example(t, swept)
	file := asJSON(t, run, records)
	edited := func(old, replacement string) string {
		if !strings.Contains(file, old) {
			t.Fatalf("the file has no %s", old)
		}
		return strings.Replace(file, old, replacement, 1)
	}
	records[1] = records[1][:len(records[1])-1]
	for _, c := range [][2]string{
		{"", "not an exported run"}, {"stock = 100", "not an exported run"}, {`{"stock": 100}`, "not an exported run"},
		{file[:len(file)/2], "cut short"}, {file[:len(file)-3], "cut short"}, {file + "{}", "something follows"},
		{edited(`"format": 1`, `"format": 2, "results": 7`), "newer locklab"},
		{edited(`"status": "done"`, `"status": 5`), "its status cannot be a JSON number"},
		{edited(`"status": "done"`, `"status": done`), "damaged at byte"},
		{edited(`"status": "done"`, "\"status\": \"d\xf6ne\""), "not text in UTF-8"},
		{edited(`"format": 1`, `"format": 0`), "no format 0"},
		{edited(`"status": "done"`, `"status": "running"`), "still running"},
		{edited(`"status": "done"`, `"status": "odd"`), "status"},
		{edited(run.ID, "../x"), "its id"},
		{edited(`"#0072b2"`, `"red;"`), "colour"},
		{edited(`"stock": 100`, `"stock": -1`), "stock"},
		{edited(`"strategy": "racy"`, `"strategy": "other"`), "not the one"},
		{edited(`"shown_trial": 0`, `"shown_trial": 1`), "shown trial"},
		{edited(`"first_bin": 23`, `"first_bin": 2000000000`), "latencies"},
		{edited(`"sales_per_s": 5000`, `"sales_per_s": 1e300`), "sales_per_s is out of range"},
		{edited(`"kind": "read"`, `"kind": "a\" b"`), "kind is not a valid name"},
		{edited(`"label": "read 10"`, `"label": "\u001b[2J"`), "control character"},
		{edited(`{"result":3`, `{"result":4`), "belong to no trial"},
		{asJSON(t, run, records), "records are damaged"},
		{edited(`"results": [`, `"results": [`+strings.Repeat("{},", spec.MaxCases)), "too large"},
	} {
		if _, _, err := ReadJSON(strings.NewReader(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, want an error with %q", err, c[1])
		}
	}
}

func TestAnEditedVerdictDoesNotSurviveAnImport(t *testing.T) {
	run, records := example(t, swept)
	edited := strings.NewReplacer(`"verdict": "violated"`, `"verdict": "held"`, `"oversold": 10`, `"oversold": 0`, `"drift": 17`, `"drift": 0`)
	imported, _, err := ReadJSON(strings.NewReader(edited.Replace(asJSON(t, run, records))))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := asJSON(t, imported, records), asJSON(t, run, records); got != want || run.Verdict() != "violated" {
		t.Errorf("the run came back %s: %s", imported.Verdict(), report.Conclusion(imported))
	}
}

// endless repeats one byte for ever.
type endless byte

func (b endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(b)}, len(p))), nil
}

func TestAnEndlessFileIsRefused(t *testing.T) {
	for start, filler := range map[string]endless{``: ' ', `{"format": 1, "title": "`: 'a', `{"records": [{"data": "`: 'A', `{"format": 1}`: '\n'} {
		if _, _, err := ReadJSON(io.MultiReader(strings.NewReader(start), filler)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("after %q: got %v", start, err)
		}
	}
}

func TestCSV(t *testing.T) {
	run, records := example(t, awkward)
	rows, err := csv.NewReader(strings.NewReader(written(t, func(w io.Writer) error { return WriteCSV(w, run, from(records)) }))).ReadAll()
	if err != nil || len(rows) != 1+4*rt.Requests {
		t.Fatalf("%d rows, error %v", len(rows), err)
	}
	want := []string{"racy", `'=1+1, "quoted"`, "1", "6", "6", "1", "0", "sold", "1", "1", "0.000", "1.200", "1.400", "0.200", "1.400"}
	if !reflect.DeepEqual(rows[7], want) {
		t.Errorf("got  %q\nwant %q", rows[7], want)
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	run, _ := example(t, awkward)
	got := written(t, func(w io.Writer) error { return markdown.Write(w, run) })
	for _, want := range []string{
		"# 쿠폰 &lt;script&gt;alert(1)&lt;/script&gt; \\*sale\\* \\| \\#1\n",
		"> \\# Not a heading\n> \\[link\\](http://example.com) and pool_size\n> 1\\. one\n> \\---\n",
		"Tags: \\_draft\\_\n",
		"| steady (plain) | held in 2 trials | 10 of 10 |",
		"20 coupons issued from a stock of 10; the counter still reads 7. Requests 0 and 1 both read 10 and both wrote 9.",
		"- Workers: 5 / 50", "```sh\nlocklab run - <<'EOF'\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestMarkdownIsADecisionRecord(t *testing.T) {
	for experiment, want := range map[string]string{
		"strategies = ['racy', 'steady']": "Decision, Why, Ruled out, What went wrong, The conversation, Conditions, Run it again",
		swept:                             "Decision, Point by point, Ruled out, What went wrong, The conversation, Conditions, Run it again",
	} {
		run, _ := example(t, experiment)
		got := written(t, func(w io.Writer) error { return markdown.Write(w, run) })
		var headings []string
		for line := range strings.Lines(got) {
			if heading, is := strings.CutPrefix(line, "## "); is {
				headings = append(headings, strings.TrimSpace(heading))
			}
		}
		if strings.Join(headings, ", ") != want || !strings.Contains(got, "**Take “steady”") || !strings.Contains(got, "- Must survive: all") {
			t.Errorf("want %s in:\n%s", want, got)
		}
		if want := "```sh\nlocklab run --strategies racy,steady"; !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

// FuzzImport holds that whatever is accepted can be rendered, and accepted again.
func FuzzImport(f *testing.F) {
	for _, experiment := range []string{
		"strategies = ['racy']\nrepeats = 1", "strategies = ['steady']\nrepeats = 1\nsweep = {workers = [5, 50]}",
		"strategies = ['steady']\nrepeats = 1\nkind = 'incident'\npoints = [{name = 'a', role = 'broken'}, {name = 'b', role = 'fixed', workers = 2}]",
	} {
		run, records := example(f, experiment)
		f.Add(strings.Join(strings.Fields(asJSON(f, run, records)), " "))
	}
	f.Fuzz(func(t *testing.T, file string) { renderIfAccepted(t, file) })
}

func renderIfAccepted(t *testing.T, file string) (accepted bool) {
	run, records, err := ReadJSON(strings.NewReader(file))
	if err != nil {
		return false
	}
	report.Check(run)
	report.NewTrend([]*record.Run{run, run}, record.MetricSales)
	if _, err := report.Compare([]*record.Run{run, run}, 0); err != nil {
		t.Fatal(err)
	}
	written(t, func(w io.Writer) error { return errors.Join(markdown.Write(w, run), WriteCSV(w, run, from(records))) })
	if _, _, err := ReadJSON(strings.NewReader(asJSON(t, run, records))); err != nil {
		t.Fatalf("an accepted run is refused once exported: %v", err)
	}
	return true
}
