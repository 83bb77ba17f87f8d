package service

import (
	"context"
	"fmt"
	"io"
	"strings"

	"locklab/runner/record"
	"locklab/runner/report/export"
	"locklab/runner/report/markdown"
	"locklab/runner/words"
	"locklab/templates"
)

// Format is one way to export a run.
type Format struct {
	ID, Extension, MediaType string
	Name, About              string // for a menu
}

// The formats.
var (
	HTML     = Format{"html", "html", "text/html; charset=UTF-8", "HTML", "This page in one file, with charts that work offline"}
	Markdown = Format{"markdown", "md", "text/markdown; charset=utf-8", "Markdown", "A decision record for a wiki or a pull request"}
	JSON     = Format{"json", "json", "application/json", "JSON", "The whole run, for another locklab to import"}
	CSV      = Format{"csv", "csv", "text/csv; charset=utf-8", "CSV", "Every request of one trial per result"}
	TOML     = Format{"toml", "toml", "application/toml", "TOML", "The experiment, as a file for locklab run"}
	Command  = Format{"command", "sh", "text/plain; charset=utf-8", "Command", "The experiment, as a shell command"}

	Formats = []Format{HTML, Markdown, JSON, CSV, TOML, Command}
)

// FindFormat takes a format's id or extension, in any case.
func FindFormat(typed string) (Format, error) {
	var ids []string
	for _, format := range Formats {
		if name := strings.ToLower(strings.TrimSpace(typed)); name == format.ID || name == format.Extension {
			return format, nil
		}
		ids = append(ids, format.ID)
	}
	return Format{}, errorf(NotFound, "there is no format %.40q; there are %s", typed, words.List(ids))
}

// Export writes a stored run.
func (r Runs) Export(ctx context.Context, w io.Writer, run *record.Run, format Format) (err error) {
	records := func(result int) ([]byte, error) { return r.Store.Records(ctx, run.ID, result) }
	switch format {
	case HTML:
		view := templates.NewRunView(run)
		view.Offline = true
		return templates.Layout(view.Result()).Render(ctx, w)
	case Markdown:
		return markdown.Write(w, run)
	case JSON:
		return export.WriteJSON(w, run, records)
	case CSV:
		return export.WriteCSV(w, run, records)
	case TOML:
		_, err = w.Write(run.Portable().TOML())
	case Command:
		_, err = fmt.Fprintln(w, run.Relayed(run.Portable().CommandLine()))
	}
	return err
}
