package web

import (
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"locklab/runner/record"
	"locklab/runner/report/export"
	"locklab/runner/words"
	"locklab/store"
	"locklab/templates"
)

// exportFormat is one way to take a run away.
type exportFormat struct {
	id, extension, mediaType string
	name, about              string // for the menu
	write                    func(context.Context, io.Writer, *record.Run, export.Records) error
}

var exportFormats = []exportFormat{
	{"html", "html", echo.MIMETextHTMLCharsetUTF8, "HTML", "This page in one file, with charts that work offline", writeHTML},
	{
		"markdown", "md", "text/markdown; charset=utf-8", "Markdown", "A decision record for a wiki or a pull request",
		func(_ context.Context, w io.Writer, run *record.Run, _ export.Records) error {
			return export.WriteMarkdown(w, run)
		},
	},
	{
		"json", "json", echo.MIMEApplicationJSON, "JSON", "The whole run, for another locklab to import",
		func(_ context.Context, w io.Writer, run *record.Run, records export.Records) error {
			return export.WriteJSON(w, run, records)
		},
	},
	{
		"csv", "csv", "text/csv; charset=utf-8", "CSV", "Every request of one trial per result",
		func(_ context.Context, w io.Writer, run *record.Run, records export.Records) error {
			return export.WriteCSV(w, run, records)
		},
	},
	{
		"toml", "toml", "application/toml", "TOML", "The experiment, as a file for locklab run",
		func(_ context.Context, w io.Writer, run *record.Run, _ export.Records) error {
			_, err := w.Write(run.TOML())
			return err
		},
	},
}

func findExportFormat(id string) (exportFormat, error) {
	var ids []string
	for _, format := range exportFormats {
		if strings.EqualFold(id, format.id) || strings.EqualFold(id, format.extension) {
			return format, nil
		}
		ids = append(ids, format.id)
	}
	return exportFormat{}, fmt.Errorf("there is no format %q; there are %s", id, words.List(ids))
}

// Export writes a stored run as html, markdown, json, csv or toml.
func Export(ctx context.Context, w io.Writer, runs *store.Store, id, formatID string) error {
	format, err := findExportFormat(formatID)
	if err != nil {
		return err
	}
	run, err := runs.Get(ctx, id)
	if err != nil {
		return err
	}
	return format.export(ctx, w, runs, run)
}

func (f exportFormat) export(ctx context.Context, w io.Writer, runs *store.Store, run *record.Run) error {
	return f.write(ctx, w, run, func(result int) ([]byte, error) { return runs.Records(ctx, run.ID, result) })
}

func writeHTML(ctx context.Context, w io.Writer, run *record.Run, _ export.Records) error {
	view := templates.NewRunView(run)
	view.Offline = true
	return templates.Layout(view.Page(), templates.RunResult(view)).Render(ctx, w)
}

func (s *server) exportRun(c echo.Context) error {
	format, err := findExportFormat(c.Param("format"))
	if err != nil {
		return refuse(http.StatusNotFound, "%s", sentence(err))
	}
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	attach(c, run.Title+run.CreatedAt.UTC().Format(" 2006-01-02"), format.extension, format.mediaType)
	return format.export(c.Request().Context(), c.Response(), s.Store, run)
}

func downloadsOf(run *record.Run) []templates.Download {
	downloads := make([]templates.Download, len(exportFormats))
	for i, format := range exportFormats {
		downloads[i] = templates.Download{Name: format.name, About: format.about, Address: runAddress(run.ID) + "/export/" + format.id}
	}
	return downloads
}

// attach makes the response a download, named after a title.
func attach(c echo.Context, title, extension, mediaType string) {
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, mediaType)
	header.Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": fileName(title) + "." + extension}))
}

var wordPattern = regexp.MustCompile(`[\pL\pM\pN]+`)

// fileName keeps the letters and digits of a title, in any script. Its length
// stays within the 255 bytes of a file system, even at four bytes a letter.
func fileName(title string) string {
	const mostLetters = 60
	name := []rune(strings.Join(slices.Insert(wordPattern.FindAllString(strings.ToLower(title), -1), 0, "locklab"), "-"))
	return strings.TrimSuffix(string(name[:min(len(name), mostLetters)]), "-")
}
