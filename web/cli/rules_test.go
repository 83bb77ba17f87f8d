package cli

import (
	"cmp"
	"net/http"
	"strings"
	"testing"
	"time"

	"locklab/runner/record"
	"locklab/runner/testbed"
	"locklab/store/storetest"
)

// call sends "METHOD PATH BODY" as a script or a form would, and follows redirects.
func call(t testing.TB, address, token, line string) (status int, body string) {
	t.Helper()
	parts := append(strings.SplitN(line, " ", 3), "")
	status, body, err := send(parts[0], address+parts[1], token, "application/x-www-form-urlencoded", parts[2])
	if err != nil {
		t.Fatal(err)
	}
	return status, body
}

func TestCommandAPIAndPageFollowTheSameRules(t *testing.T) {
	t.Parallel()
	u, storeURL := newUser(t), testbed.Database(t)
	u.setenv("LOCKLAB_STORE_URL", storeURL)
	runs := storetest.Open(t, storeURL)
	experiment := storetest.Experiment("atomic")
	experiment.Settings.Requests, experiment.Settings.Repeats = 20, 1
	var names []string // $A is the oldest of 22 runs of one experiment, and $V the newest
	for i := range 22 {
		letter := string(rune('A' + i))
		run, records := storetest.Run(experiment)
		run.ID, run.Title = "22"+strings.Repeat(strings.ToLower(letter), 24), "Sale-"+letter
		run.CreatedAt = run.CreatedAt.Add(time.Duration(i-22) * time.Hour)
		if _, err := runs.Import(t.Context(), run, records); err != nil {
			t.Fatal(err)
		}
		names = append(names, "$"+letter, run.ID)
	}
	mixed, _ := storetest.Run(storetest.Experiment("none", "atomic"))
	mixed.Title, mixed.CreatedAt = "Mixed-results", mixed.CreatedAt.AddDate(-1, 0, 0)
	if _, err := runs.Import(t.Context(), mixed, nil); err != nil {
		t.Fatal(err)
	}
	withIDs := strings.NewReplacer(names...).Replace
	_, address := u.serve()
	token := u.token()

	for name, rule := range map[string]struct {
		command, api, page string
		status             int    // of the API and the page, if not 200; the command then exits with 2
		has, lacks         string // "|" stands between texts
	}{
		"an edit keeps what it does not name": {
			command: "edit $A --tags new-tag", api: `PATCH /api/runs/$A {"tags": ["new-tag"]}`, page: "POST /runs/$A/edit tags=new-tag",
			has: "Sale-A|Kept-notes|new-tag", lacks: "old-tag",
		},
		"an edit keeps what somebody else changed meanwhile": {
			command: "edit $A --notes Earlier --was-notes Earlier --tags new-tag --was-tags gone-tag",
			api:     `PATCH /api/runs/$A {"notes": "Earlier", "tags": ["new-tag"], "was": {"notes": "Earlier", "tags": ["gone-tag"]}}`,
			page:    "POST /runs/$A/edit notes=Earlier&was_notes=Earlier&tags=new-tag&was_tags=gone-tag",
			has:     "Kept-notes|old-tag|new-tag", lacks: "gone-tag",
		},
		"two changes to one text conflict": {
			command: "edit $A --notes Mine --was-notes Earlier", api: `PATCH /api/runs/$A {"notes": "Mine", "was": {"notes": "Earlier"}}`,
			page: "POST /runs/$A/edit notes=Mine&was_notes=Earlier", status: 409, has: "omebody else|Kept-notes",
		},
		"a strategy and a verdict select one result": {
			command: "list --strategy atomic --verdict violated", api: "GET /api/runs?strategy=atomic&verdict=violated",
			page: "GET /runs?strategy=atomic&verdict=violated", lacks: "Mixed-results",
		},
		"an end date before the start is refused": {
			command: "list --from 2026-03-05 --to 2026-03-04", api: "GET /api/runs?from=2026-03-05&to=2026-03-04",
			page: "GET /runs?from=2026-03-05&to=2026-03-04", status: 422, has: "before the start date",
		},
		"a blank title gives the default one": {
			command: "edit $A --title=", api: `PATCH /api/runs/$A {"title": " "}`, page: "POST /runs/$A/edit title=",
			has: record.DefaultTitle(experiment) + "|old-tag", lacks: "Sale-A",
		},
		"a bad label is refused": {
			command: "edit $A --title=\a", api: `PATCH /api/runs/$A {"title": "\u0007"}`, page: "POST /runs/$A/edit title=%07",
			status: 422, has: "U+0007",
		},
		"a baseline outside the list joins it": {
			command: "compare $A $B --baseline $C", api: "GET /api/compare?runs=$A,$B&baseline=$C", page: "GET /compare?runs=$A,$B&baseline=$C",
			has: "Against run C|Sale-C",
		},
		"a run named twice counts once": {
			command: "compare $A $V $A last", api: "GET /api/compare?runs=$A,$V,$A,last", page: "GET /compare?runs=$A,$V,$A,last",
			has: "Against run A|Sale-V", lacks: "C: atomic",
		},
		"a run is not compared with itself": {
			command: "compare $V last", api: "GET /api/compare?runs=$V,last", page: "GET /compare?runs=$V,last",
			status: 400, has: "2 to 8 different runs",
		},
		"the baseline counts towards the limit": {
			command: "compare $A $B $C $D $E $F $G $H --baseline $I",
			api:     "GET /api/compare?runs=$A,$B,$C,$D,$E,$F,$G,$H&baseline=$I", page: "GET /compare?runs=$A,$B,$C,$D,$E,$F,$G,$H&baseline=$I",
			status: 400, has: "2 to 8 different runs",
		},
		"a trend takes 20 runs": {
			command: "trend $V", api: "GET /api/runs/$V/trend", page: "GET /runs/$V/trend", has: "$C", lacks: "$B",
		},
		"or as many as are asked for": {
			command: "trend $V --last 2", api: "GET /api/runs/$V/trend?last=2", page: "GET /runs/$V/trend?last=2", has: "$U", lacks: "$T",
		},
		"but not none": {
			command: "trend $V --last 0", api: "GET /api/runs/$V/trend?last=0", page: "GET /runs/$V/trend?last=0", status: 400, has: "from 1 up",
		},
		"an unknown metric is refused": {
			command: "trend $V --metric speed", api: "GET /api/runs/$V/trend?metric=speed", page: "GET /runs/$V/trend?metric=speed",
			status: 400, has: "response_p99_ms",
		},
		"a format goes by its extension too": {command: "export $B --format MD", page: "GET /runs/$B/export/MD", has: "# Sale-B"},
		"a run exports as a command":         {command: "export $B --format command", page: "GET /runs/$B/export/command", has: "locklab run --strategies atomic"},
		"an unknown format is refused":       {command: "export $B --format pdf", page: "GET /runs/$B/export/pdf", status: 404, has: "toml and command"},
		"a page past the last is empty": {
			command: "list --page 2", api: "GET /api/runs?page=2", page: "GET /runs?page=2", lacks: "Sale-|No runs yet",
		},
		"four characters find a run": {command: "show 22BB", api: "GET /api/runs/22BB", page: "GET /runs/22BB", has: "Sale-B"},
		"so does last~1":             {command: "show last~1", api: "GET /api/runs/last~1", page: "GET /runs/last~1", has: "Sale-U"},
		"an unknown run is not found": {
			command: "cancel last~23", api: "POST /api/runs/last~23/cancel", page: "POST /runs/last~23/cancel", status: 404, has: "no such run",
		},
	} {
		for via, line := range map[string]string{"command": rule.command, "API": rule.api, "page": rule.page} {
			if line = withIDs(line); line == "" {
				continue // the API's exports are the pages'
			}
			err := runs.Edit(t.Context(), withIDs("$A"), func(run *record.Run) {
				run.Title, run.Notes, run.Tags = "Sale-A", "Kept-notes", []string{"old-tag"}
			})
			if err != nil {
				t.Fatal(err)
			}
			var status int
			var text string
			want := cmp.Or(rule.status, http.StatusOK)
			if via == "command" {
				o := u.try(strings.Fields(line)...)
				status, want, text = o.status, min(rule.status, exitBadInput), o.stdout+o.stderr
			} else {
				status, text = call(t, address, token, line)
			}
			if status != want {
				t.Errorf("%s: %s gave %d, want %d:\n%.500s", name, line, status, want, text)
			}
			for part := range strings.SplitSeq(withIDs(rule.has), "|") {
				if !strings.Contains(text, part) {
					t.Errorf("%s: %s lacks %q", name, line, part)
				}
			}
			for part := range strings.SplitSeq(withIDs(rule.lacks), "|") {
				if part != "" && strings.Contains(text, part) {
					t.Errorf("%s: %s holds %q", name, line, part)
				}
			}
		}
	}

	// The whole id is the key to a run, so without the token nothing less finds one.
	for _, path := range []string{"/runs/last", "/runs/22bb", "/api/runs/last", "/api/runs/22bb/progress", "/runs/last/export/json", "/compare?runs=last", "/api/compare?runs=$A,last", "/api/compare?runs=$A,$B&baseline=22cc"} {
		if status, _ := call(t, address, "", "GET "+withIDs(path)); status != http.StatusNotFound {
			t.Errorf("without the token, %s gave %d", path, status)
		}
	}
}
