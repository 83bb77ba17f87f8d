package cli

import (
	"bytes"
	"mime/multipart"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"locklab/runner/record"
)

// importers each give a file to the user's locklab, and return what it answers.
var importers = map[string]func(t *testing.T, u *user, address, file string) string{
	"command": func(t *testing.T, u *user, _, file string) string {
		u.write("run.json", file)
		o := u.try("import", "run.json")
		if o.status != exitDone {
			t.Fatal(o)
		}
		return o.stderr
	},
	"API": func(t *testing.T, _ *user, address, file string) string {
		answer, err := fetch(http.MethodPost, address+"/api/runs/import", file)
		check(t, err)
		return answer
	},
	"page": func(t *testing.T, _ *user, address, file string) string {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		part, _ := form.CreateFormFile("file", "run.json")
		_, _ = part.Write([]byte(file))
		check(t, form.Close())
		status, page, err := send(http.MethodPost, address+"/runs/import", testToken, form.FormDataContentType(), body.String())
		if err != nil || status != http.StatusOK {
			t.Fatalf("%d, %v:\n%s", status, err, page)
		}
		return page
	},
}

// testdata/previous-release.json is a real run, as commit 278fd80 exported it. It never changes.
func TestImportingAnExportOfThePreviousRelease(t *testing.T) {
	t.Parallel()
	file, err := os.ReadFile("testdata/previous-release.json")
	check(t, err)
	was := decode[record.Run](t, string(file))
	u := newUser(t)
	_, address := u.serve("--token", testToken)
	for via, importer := range importers {
		importer(t, u, address, string(file))
		run := decode[record.Run](t, u.must("show", was.ID, "--json"))
		if run.Title != was.Title || run.Notes != was.Notes || !slices.Equal(run.Tags, was.Tags) || len(run.Results) != len(was.Results) {
			t.Fatalf("%s: imported %+v", via, run.Experiment)
		}
		for i, result := range run.Results {
			if before := was.Results[i]; result.Verdict != before.Verdict || result.Summary.SalesPerS.Median != before.Summary.SalesPerS.Median {
				t.Errorf("%s: %s is now %s, with %+v", via, result.Strategy, result.Verdict, result.Summary.SalesPerS)
			}
		}
		wantAll(t, u.must("list", "--strategy", "none", "--verdict", "violated", "--tag", "staging"), was.ID, "violated: “none”")
		if status, page := get(t, address+"/runs/"+was.ID, ""); status != http.StatusOK || !strings.Contains(page, "Second paragraph.") {
			t.Errorf("%s: its page gave %d", via, status)
		}
		u.must("delete", "--yes", was.ID)
	}

	importers["command"](t, u, address, string(file))
	for _, format := range []string{"html", "markdown", "json", "command"} {
		wantAll(t, u.must("export", was.ID, "--format", format), "redis-lua")
	}
	if rows := strings.Count(u.must("export", was.ID, "--format", "csv"), "\n"); rows != 1+3*was.Settings.Requests {
		t.Errorf("the CSV has %d lines", rows)
	}
	u.write("again.toml", u.must("export", was.ID, "--format", "toml"))
	wantAll(t, u.must("compare", was.ID, u.run("again.toml").ID), "pessimistic")
}

func TestImportingAnotherExportOfAKnownRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	_, address := u.serve("--token", testToken)
	id := u.run(quick("--strategies", "atomic")...).ID
	u.must("edit", id, "--title", "Their-title", "--notes", "Their-notes", "--tags", "theirs")
	file := u.must("export", id)
	want := func(via, labels string) {
		t.Helper()
		if run := decode[record.Run](t, u.must("show", id, "--json")); run.Title+" "+run.Notes+" "+strings.Join(run.Tags, " ") != labels {
			t.Errorf("%s: stored %q, %q and %q, want %s", via, run.Title, run.Notes, run.Tags, labels)
		}
	}
	for via, importer := range importers {
		u.must("edit", id, "--title=", "--notes=", "--tags=")
		wantAll(t, importer(t, u, address, file), "title")
		want(via, "Their-title Their-notes theirs")

		u.must("edit", id, "--title", "My-title", "--notes=", "--tags", "mine")
		wantAll(t, importer(t, u, address, file), "My-title", "Their-title")
		want(via, "My-title Their-notes mine theirs")
	}
	u.must("import", "run.json", "--replace")
	want("--replace", "Their-title Their-notes theirs")
	u.must("edit", id, "--title", "My-title")
	_, err := fetch(http.MethodPost, address+"/api/runs/import?replace=true", file)
	check(t, err)
	want("?replace", "Their-title Their-notes theirs")

	if o := u.try("run", "run.json"); o.status != exitBadInput || !strings.Contains(o.stderr, "locklab import") {
		t.Errorf("running an export: %v", o)
	}
}
