package web

import (
	"mime"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"locklab/runner/record"
)

func TestAnExportIsADownloadNamedAfterItsRun(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	run := site.seed(smallRace, func(run *record.Run) { run.Title = "봄 \"sale\"; ../x\r\nSet-Cookie: a" })
	for format, holds := range map[string]string{
		"html": "Service time by outcome", "markdown": "| atomic", "json": `"format"`, "csv": "sold_out", "toml": "requests = 200",
	} {
		download := site.asGuest().get("/runs/"+run.ID+"/export/"+format).want(http.StatusOK, holds)
		kind, params, err := mime.ParseMediaType(download.Header.Get("Content-Disposition"))
		if name := params["filename"]; err != nil || kind != "attachment" || !strings.HasPrefix(name, "locklab-봄-sale-x-set-cookie-a-20") {
			t.Errorf("%s is sent as %s %q, %v", format, kind, name, err)
		}
	}
}

func TestAnExportThatCannotBeMadeIsNoDownload(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	id := site.seed(smallRace).ID
	unknown := strings.Repeat("a", len(id))
	for address, reason := range map[string]string{
		"/runs/" + id + "/export/pdf": "html, markdown, json, csv, toml and command", "/runs/" + unknown + "/export/csv": "", "/compare/export/json?runs=" + id + "," + unknown: "",
	} {
		if sent := site.get(address).want(http.StatusNotFound, reason).Header.Get("Content-Disposition"); sent != "" {
			t.Errorf("%s is sent as %s", address, sent)
		}
	}
}

func TestAFileNameFitsAFileSystem(t *testing.T) {
	t.Parallel()
	if name := fileName(strings.Repeat("𠀀", 200)); len(name) > 240 {
		t.Errorf("got %d bytes", len(name))
	}
	if name := fileName("!?"); name != "locklab" {
		t.Errorf("got %q", name)
	}
}

func TestAnExportedPageLinksOnlyWithinItself(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	for _, experiment := range []string{smallRace, smallSweep, smallGauntlet} {
		run := site.seed(experiment)
		file := site.get("/runs/" + run.ID + "/export/html").want(http.StatusOK)
		file.lacks(run.ID) // the id is the key to the run on its server
		body, _, _ := strings.Cut(file.main(), "</main>")
		for _, link := range regexp.MustCompile(`(?:href="|"link":")([^"]*)"`).FindAllStringSubmatch(body, -1) {
			anchor, inner := strings.CutPrefix(link[1], "#")
			if !inner || strings.Count(body, ` id="`+anchor+`"`) != 1 {
				t.Errorf("the link %q leads to no one place in the file", link[1])
			}
		}
	}
}
