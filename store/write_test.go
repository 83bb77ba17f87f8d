package store_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/testbed"
	"locklab/store"
	"locklab/store/storetest"
)

// start takes a run as far as its first trial, for an executor that is not there.
func (f fixture) start(experiment spec.Experiment) *record.Run {
	f.t.Helper()
	queued := record.NewRun(experiment)
	check(f.t, f.Enqueue(f.t.Context(), queued, queue.Executor{Name: "nobody"}))
	run, err := f.Claim(f.t.Context(), queued.ID, "nobody")
	check(f.t, err)
	run.Environment.CPU = "abacus"
	run.Listings = []record.Listing{{ID: "atomic", Source: "UPDATE"}}
	for _, c := range run.Cases() {
		run.Results = append(run.Results, record.NewResult(c))
	}
	check(f.t, f.Begin(f.t.Context(), run))
	return run
}

// trial adds a trial to the first result, with records that name it.
func (f fixture) trial(run *record.Run, pace time.Duration) error {
	c := run.Cases()[0]
	result := &run.Results[0]
	storetest.AddTrial(result, c, pace)
	return f.SaveResult(f.t.Context(), run, 0, fmt.Append(nil, "trial ", len(result.Trials)-1))
}

func TestRecordsFollowTheShownTrial(t *testing.T) {
	const ms = time.Millisecond
	for name, test := range map[string]struct {
		paces []time.Duration
		end   record.Status
		want  string
	}{
		"complete, the median first": {paces: []time.Duration{2 * ms, ms, 3 * ms}, want: "trial 0"},
		"complete, the median last":  {paces: []time.Duration{ms, 3 * ms, 2 * ms}, want: "trial 2"},
		"cancelled":                  {paces: []time.Duration{ms, ms}, end: record.Cancelled},
		"interrupted":                {paces: []time.Duration{ms, 2 * ms}, end: record.Interrupted},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			run := f.start(small("atomic"))
			var shown string
			for _, pace := range test.paces {
				check(t, f.trial(run, pace))
				assertSame(t, f.get(run.ID), run)
				shown = fmt.Sprint("trial ", run.Results[0].Shown)
			}
			if test.end != "" {
				check(t, f.End(t.Context(), run.ID, test.end, ""))
			}
			if got := string(f.records(run.ID, 0)); got != shown || test.want != "" && got != test.want {
				t.Errorf("records of %q; shown is %q", got, shown)
			}
			if n := storetest.Count(t, f.url, "locklab.records"); n != 1 {
				t.Errorf("records of %d trials are left, want 1", n)
			}
		})
	}
}

func TestTrialIsSavedWithItsRecordsOrNotAtAll(t *testing.T) {
	f := newFixture(t)
	run := f.start(small("atomic"))
	storetest.Exec(t, f.url, "ALTER TABLE locklab.records ADD CHECK (false)")
	if f.trial(run, time.Millisecond) == nil {
		t.Fatal("the save succeeded")
	}
	if f.get(run.ID).Results[0].Measured() {
		t.Error("the trial was stored without its records")
	}
}

func TestEndedRunTakesNoMoreTrialsButItsExecutorsReason(t *testing.T) {
	f := newFixture(t)
	run := f.start(small("atomic"))
	check(t, f.Recover(t.Context()))
	if f.trial(run, time.Millisecond) == nil {
		t.Error("an interrupted run took a trial")
	}
	check(t, f.End(t.Context(), run.ID, record.Failed, "Postgres went away"))
	check(t, f.End(t.Context(), run.ID, record.Interrupted, ""))
	if got := f.get(run.ID); got.Status != record.Failed || got.Error != "Postgres went away" {
		t.Errorf("got %s: %q", got.Status, got.Error)
	}
}

func TestEditOutlivesTheRunningRunsSaves(t *testing.T) {
	f := newFixture(t)
	run := f.start(small("atomic"))
	check(t, f.Edit(t.Context(), run.ID, relabel("Renamed", "Why", "kept")))
	check(t, f.Begin(t.Context(), run))
	check(t, f.trial(run, time.Millisecond))
	check(t, f.End(t.Context(), run.ID, record.Done, ""))
	if got := f.get(run.ID); got.Title != "Renamed" || got.Notes != "Why" || !slices.Equal(got.Tags, []string{"kept"}) {
		t.Errorf("got %q, %q, %q", got.Title, got.Notes, got.Tags)
	}
	f.assertFinds(store.Query{Search: "renamed why", Tag: "kept", Verdict: "held"}, run)
}

func TestImportKeepsARunWhole(t *testing.T) {
	f := newFixture(t)
	experiment := small("none", "atomic")
	experiment.Sweep = spec.Sweep{{Key: "workers", Values: []string{"5", "2"}}, {Key: "work", Values: []string{"1ms"}}}
	run, records := storetest.Run(experiment)
	run.CreatedAt = time.Date(2026, 3, 1, 9, 0, 0, 123456789, time.FixedZone("", 9*3600))
	records[1] = make([]byte, 2<<20+17) // several parts
	_, _ = rand.Read(records[1])
	delete(records, 2)

	created, err := f.Import(t.Context(), run, records)
	if !created || err != nil {
		t.Fatalf("created = %v, %v", created, err)
	}
	assertSame(t, f.get(run.ID), run)
	for result := range len(run.Results) + 1 {
		if !bytes.Equal(f.records(run.ID, result), records[result]) {
			t.Errorf("the records of result %d differ", result)
		}
	}
}

func TestSecondImportNeitherCopiesNorOverwrites(t *testing.T) {
	f := newFixture(t)
	run := f.add(nil, "atomic")
	other, records := storetest.Run(small("none"))
	other.ID = run.ID
	if created, err := f.Import(t.Context(), other, records); created || err != nil {
		t.Errorf("created = %v, %v", created, err)
	}
	assertSame(t, f.get(run.ID), run)
	f.assertFinds(store.Query{}, run)
}

func TestRefusedImportStoresNothing(t *testing.T) {
	f := newFixture(t)
	for name, damage := range map[string]func(*record.Run, map[int][]byte){
		"still running":        func(run *record.Run, _ map[int][]byte) { run.Status = record.Running },
		"bad id":               func(run *record.Run, _ map[int][]byte) { run.ID = "new" },
		"records of no result": func(_ *record.Run, records map[int][]byte) { records[7] = []byte("x") },
	} {
		run, records := storetest.Run(small("atomic"))
		damage(run, records)
		if created, err := f.Import(t.Context(), run, records); created || err == nil {
			t.Errorf("%s: created = %v, %v", name, created, err)
		}
	}
	f.assertFinds(store.Query{})
}

func TestDeleteLeavesNothingOfTheRun(t *testing.T) {
	f := newFixture(t)
	kept, deleted := f.add(nil, "atomic"), f.add(nil, "atomic")
	check(t, f.Delete(t.Context(), deleted.ID))
	assertSame(t, f.get(kept.ID), kept)
	for _, table := range []string{"runs", "documents", "results", "records"} {
		if n := storetest.Count(t, f.url, "locklab."+table); n != 1 {
			t.Errorf("%s has %d rows, want 1", table, n)
		}
	}
}

func TestUnknownIDsAreNotFound(t *testing.T) {
	f := newFixture(t)
	known := f.add(nil, "atomic")
	for _, id := range []string{"", "missing", "a\x00b", "\xff", "' OR true --", "?0", `{"a",b}`, "NULL"} {
		errs := []error{f.Edit(t.Context(), id, relabel("", "")), f.Delete(t.Context(), id), f.Cancel(t.Context(), id), nil, nil, nil}
		_, errs[3] = f.Get(t.Context(), id)
		_, errs[4] = f.GetMany(t.Context(), []string{known.ID, id})
		_, errs[5] = f.Records(t.Context(), id, 0)
		for call, err := range errs {
			if !errors.Is(err, store.ErrNotFound) {
				t.Errorf("%q, call %d: %v", id, call, err)
			}
		}
	}
}

func TestEditsThatOverlapBothHold(t *testing.T) {
	url := testbed.Database(t)
	runs := storetest.Open(t, url)
	id := storetest.Fill(t, url, 1)[0]
	release := storetest.Hold(t, url, "SELECT FROM locklab.runs FOR UPDATE")
	var edits errgroup.Group
	edits.Go(func() error { return runs.Edit(t.Context(), id, func(run *record.Run) { run.Title = "New title" }) })
	edits.Go(func() error { return runs.Edit(t.Context(), id, func(run *record.Run) { run.Notes = "New notes" }) })
	storetest.AwaitBlocked(t, url, 2)
	release()
	check(t, edits.Wait())
	run, err := runs.Get(t.Context(), id)
	check(t, err)
	if run.Title != "New title" || run.Notes != "New notes" {
		t.Errorf("stored %q and %q", run.Title, run.Notes)
	}
}
