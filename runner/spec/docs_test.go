package spec_test

import (
	"bytes"
	"flag"
	"os"
	"strings"
	"testing"
	"text/template"

	"github.com/dustin/go-humanize"

	"locklab/runner/spec"
)

var update = flag.Bool("update", false, "rewrite docs/settings.md")

func TestSettingsPageIsCurrent(t *testing.T) {
	const page = "../../docs/settings.md"
	limits := map[string]int64{
		"OrderLines": spec.MaxOrderLines, "Units": spec.MaxUnits, "Bystanders": spec.MaxBystanders,
		"Axes": spec.MaxAxes, "AxisValues": spec.MaxAxisValues, "Cases": spec.MaxCases, "Trials": spec.MaxTrials,
		"StoredRecords": spec.MaxStoredRecords, "FileKiB": spec.MaxFileBytes >> 10, "Published": spec.MaxPublished,
		"Tags": spec.MaxTags, "Title": spec.MaxTitleLength, "Notes": spec.MaxNotesLength, "Tag": spec.MaxTagLength,
		"Reads": spec.MaxReads, "Stages": spec.MaxStages, "Requests": spec.MaxRequests, "Rate": spec.MaxRate,
		"Name": spec.MaxNameLength, "Quote": spec.MaxQuoteLength,
	}
	layout := template.Must(template.New("settings.md.tmpl").Funcs(template.FuncMap{
		"join": strings.Join,
		"max":  func(name string) string { return humanize.Comma(limits[name]) },
	}).ParseFiles("testdata/settings.md.tmpl"))
	var want bytes.Buffer
	if err := layout.Execute(&want, spec.Groups()); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(page, want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(page); err != nil || !bytes.Equal(got, want.Bytes()) {
		t.Errorf("docs/settings.md is stale (%v); run: go test ./runner/spec -run SettingsPage -update", err)
	}
}
