package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"locklab/runner/spec"
	"locklab/store/storetest"
)

func testTwoPeopleEditOneRun(t *testing.T, b *browser) {
	site, _ := newSteppedSite(t)
	id := site.seed(`{"title": "Sale", "notes": "One\nTwo", "tags": ["old", "kept"], "strategies": ["atomic"]}`).ID
	edit := "/runs/" + id + "/edit"
	colleagueSaves := func(key, text string) {
		form := formIn(site.get(edit)).values
		form.Set(key, text)
		site.postForm(edit, form).want(http.StatusSeeOther)
	}
	want := func(title, notes string, tags ...string) {
		t.Helper()
		if run := site.stored(id); run.Title != title || run.Notes != notes || !slices.Equal(run.Tags, tags) {
			t.Errorf("stored %q, %q, %q", run.Title, run.Notes, run.Tags)
		}
	}

	b.open(site.signInURL(edit))
	colleagueSaves("notes", "Their\nnotes")
	colleagueSaves("tags", "old, kept, theirs")
	b.fill("#field-tags", "kept, mine")
	b.follow("main .primary")
	want("Sale", "Their\nnotes", "kept", "theirs", "mine")

	b.open(site.URL + edit)
	colleagueSaves("notes", "Their <b>second</b> notes")
	b.fill("#field-notes", "My notes")
	b.fill("#field-title", "My title")
	b.follow("main .primary")
	want("My title", "Their <b>second</b> notes", "kept", "theirs", "mine")
	if shown := b.text("#conflicts"); !strings.Contains(shown, "Their <b>second</b> notes") || b.value("#field-notes") != "My notes" {
		t.Errorf("the conflict reads %q beside %q", shown, b.value("#field-notes"))
	}
	b.checkUsable()
	b.follow("main .primary")
	want("My title", "My notes", "kept", "theirs", "mine")
}

func TestTagsThatTogetherAreTooManyConflict(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	id := site.seed(`{"tags": ["theirs"], "strategies": ["atomic"]}`).ID
	var most []string
	for i := range spec.MaxTags {
		most = append(most, fmt.Sprint("tag", i))
	}
	site.send(http.MethodPatch, "/api/runs/"+id, fmt.Sprintf(`{"tags": [%q], "was": {"tags": []}}`, strings.Join(most, ","))).
		want(http.StatusConflict, "theirs")
	if tags := site.stored(id).Tags; len(tags) != 1 {
		t.Errorf("stored %q", tags)
	}
}

func TestAnEditThatCannotBeSavedKeepsItsText(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	id := site.seed(`{"strategies": ["atomic"]}`).ID
	edit := "/runs/" + id + "/edit"
	form := formIn(site.get(edit)).values
	form.Set("notes", "An hour's work")

	free := storetest.FillDisk(t, site.StoreURL, "documents", "true")
	onFullDisk := site.postForm(edit, form).want(http.StatusInternalServerError, "could not do that")
	free()
	site.post("/runs/"+id+"/delete", "").want(http.StatusSeeOther)
	for _, answer := range []reply{onFullDisk, site.postForm(edit, form).want(http.StatusNotFound, "may have been deleted")} {
		if notes := formIn(answer).values.Get("notes"); notes != "An hour's work" {
			t.Errorf("after status %d the notes read %q", answer.Status, notes)
		}
	}
}

func TestThePageOffersTheLabelsOfAnImportThatConflicts(t *testing.T) {
	t.Parallel()
	site, _ := newSteppedSite(t)
	id := site.seed(`{"title": "In the file", "strategies": ["atomic"]}`).ID
	file := site.get("/runs/" + id + "/export/json").Body
	site.send(http.MethodPatch, "/api/runs/"+id, `{"title": "Here", "notes": "Only here"}`).want(http.StatusOK)

	form := formIn(site.upload("/runs/import", nil, "run.json", file).want(http.StatusOK, "is here already", "<dd>Here</dd>"))
	site.postForm("/runs/"+id+"/edit", form.values).want(http.StatusSeeOther)
	if run := site.stored(id); run.Title != "In the file" || run.Notes != "Only here" {
		t.Errorf("stored %q and %q", run.Title, run.Notes)
	}
}
