package store_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"locklab/runner/record"
	"locklab/runner/report/export"
	"locklab/runner/spec"
	"locklab/runner/testbed"
	"locklab/store"
	"locklab/store/storetest"
)

// Each directory testdata/formatN holds real runs as the release that introduced
// the format wrote them (see testdata/record.sh). If a test here fails, users'
// runs would be lost: change the code, never the recordings.

func TestStoresOfEveryFormatOpenWhole(t *testing.T) {
	forEachFormat(t, func(t *testing.T, dir string) {
		dump, err := os.ReadFile(filepath.Join(dir, "store.sql"))
		check(t, err)
		url := testbed.Database(t)
		storetest.Exec(t, url, string(dump))
		f := fixture{Store: storetest.Open(t, url), t: t, url: url}
		for _, file := range exportsIn(t, dir) {
			f.assertHolds(file)
		}
		f.start(small("atomic")) // and it takes new runs
	})
}

func TestADamagedRunDoesNotStopAMigration(t *testing.T) {
	dump, err := os.ReadFile("testdata/format1/store.sql")
	check(t, err)
	url := testbed.Database(t)
	storetest.Exec(t, url, string(dump)+"UPDATE locklab.results SET body = 'x' WHERE run_id = (SELECT min(id) FROM locklab.runs)")
	f := fixture{Store: storetest.Open(t, url), t: t, url: url}
	if _, ids := f.list(store.Query{Strategy: "redis-pubsub", Verdict: "violated"}); len(ids) != 1 {
		t.Errorf("found %v", ids)
	}
}

func TestExportsOfEveryFormatImportWhole(t *testing.T) {
	forEachFormat(t, func(t *testing.T, dir string) {
		f := newFixture(t)
		var violated, witnessed, faulted, swept, incident bool
		for _, file := range exportsIn(t, dir) {
			run, records, err := export.ReadJSON(bytes.NewReader(file))
			check(t, err)
			_, err = f.Import(t.Context(), run, records)
			check(t, err)
			f.assertHolds(file)

			swept, incident = swept || len(run.Sweep) > 0, incident || f.get(run.ID).Kind == spec.Incident
			for _, result := range run.Results {
				violated = violated || result.Verdict == "violated"
				witnessed = witnessed || len(result.Detail.Witnesses) > 0
				faulted = faulted || len(result.Detail.Faults) > 0
			}
		}
		if !violated || !witnessed || !faulted || !swept || !incident {
			t.Errorf("the recordings prove too little: violation %v, witness %v, fault %v, sweep %v, incident %v", violated, witnessed, faulted, swept, incident)
		}
	})
}

func forEachFormat(t *testing.T, test func(t *testing.T, dir string)) {
	for format := 1; format <= record.Format; format++ {
		name := fmt.Sprint("format", format)
		t.Run(name, func(t *testing.T) { test(t, filepath.Join("testdata", name)) })
	}
}

func exportsIn(t *testing.T, dir string) (files [][]byte) {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(dir, "*.json"))
	if err != nil || len(names) == 0 {
		t.Fatalf("no recordings in %s: %v", dir, err)
	}
	for _, name := range names {
		file, err := os.ReadFile(name)
		check(t, err)
		files = append(files, file)
	}
	return files
}

// assertHolds checks that the store gives back all that an exported file says, and finds it.
func (f fixture) assertHolds(file []byte) {
	t := f.t
	t.Helper()
	var was, now map[string]any
	check(t, json.Unmarshal(file, &was))
	run := f.get(fmt.Sprint(was["id"]))
	records := func(result int) ([]byte, error) { return f.Records(t.Context(), run.ID, result) }

	var written bytes.Buffer
	check(t, export.WriteJSON(&written, run, records))
	check(t, json.Unmarshal(written.Bytes(), &now))
	// These are drawn from the run afresh, and may be worded better one day.
	for _, concluded := range []string{"conclusion", "caveats", "recommendations"} {
		delete(was, concluded)
	}
	if lost := missing(was, now, run.Title); len(lost) > 0 {
		t.Errorf("%d values were lost or changed, such as %s", len(lost), lost[0])
	}

	var csv strings.Builder
	check(t, export.WriteCSV(&csv, run, records))
	requests := 0
	for _, result := range run.Results {
		requests += result.ShownTrial().Outcomes.Total()
	}
	if rows := strings.Count(csv.String(), "\n") - 1; rows != requests {
		t.Errorf("%s: %d records of %d requests", run.Title, rows, requests)
	}

	f.assertFinds(store.Query{Search: run.Title, Strategy: run.Raced()[0], Verdict: run.Results[0].Verdict}, run)
	for _, tag := range run.Tags {
		f.assertFinds(store.Query{Tag: strings.ToUpper(tag)}, run)
	}
	page, _ := f.list(store.Query{Search: run.ID})
	if listed := page.Runs[0]; listed.Verdict != run.Verdict() || len(listed.StrategiesByVerdict[listed.Verdict]) == 0 {
		t.Errorf("%s is listed as %+v", run.Title, listed.Digest)
	}
	if series, err := f.Series(t.Context(), run.Fingerprint(), 1); err != nil || len(series) != 1 {
		t.Errorf("%s has dropped out of its experiment's trend: %v", run.Title, err)
	}
}

// missing lists the paths at which now does not have what was had. It may have more.
func missing(was, now any, path string) (lost []string) {
	switch was := was.(type) {
	case map[string]any:
		object, isObject := now.(map[string]any)
		if !isObject {
			return []string{path}
		}
		for _, key := range slices.Sorted(maps.Keys(was)) {
			lost = append(lost, missing(was[key], object[key], path+"."+key)...)
		}
	case []any:
		list, isList := now.([]any)
		if !isList || len(list) != len(was) {
			return []string{path}
		}
		for i := range was {
			lost = append(lost, missing(was[i], list[i], fmt.Sprintf("%s[%d]", path, i))...)
		}
	default:
		if was != now {
			return []string{path}
		}
	}
	return lost
}
