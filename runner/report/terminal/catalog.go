package terminal

import (
	"time"

	"locklab/runner/audit"
	"locklab/runner/report"
	"locklab/runner/spec"
)

// Listings prints a line for each strategy, under its family.
func (p *Printer) Listings(listings []report.Listing) {
	widest := 0
	for _, l := range listings {
		widest = max(widest, width(l.ID))
	}
	for i, l := range listings {
		if i == 0 || l.Family != listings[i-1].Family {
			p.heading(l.Family)
		}
		p.definitions(widest, [2]string{l.ID, l.Summary})
	}
}

// Explanations prints all that is said of each strategy.
func (p *Printer) Explanations(listings []report.Listing) {
	for _, l := range listings {
		p.heading(l.ID + ": " + l.Name)
		p.definitions(len("Promises"),
			[2]string{"Works", l.How}, [2]string{"Promises", l.Promise}, [2]string{"Use it", l.When}, [2]string{"Breaks", l.Breaks})
	}
}

// Presets prints what each experiment asks, then the incidents by name.
func (p *Printer) Presets(presets []spec.Preset) {
	widest := 0
	for _, preset := range presets {
		widest = max(widest, width(preset.ID))
	}
	for i, preset := range presets {
		heading, text := "Experiments", preset.Draft.Notes
		if preset.Incident() {
			heading, text = "Incidents: broken and fixed, side by side", preset.Draft.Title
		}
		if i == 0 || preset.Incident() != presets[i-1].Incident() {
			p.heading(heading)
		}
		p.definitions(widest, [2]string{preset.ID, text})
	}
	p.Lines("Run one with: locklab run --preset NAME")
}

// Entry is a run in a list.
type Entry struct {
	ID        string
	CreatedAt time.Time
	Status    report.Status
	Verdict   audit.Verdict // the worst
	Title     string
	Tags      []string
}

// Entries prints a line for each run. On a terminal, ids are cut to a length
// that still tells them apart, which leaves room for the titles.
func (p *Printer) Entries(entries []Entry) {
	const shortID, beforeTitle = 8, 52
	var rows [][]cell
	for _, e := range entries {
		id, title := e.ID, withTags(e.Title, e.Tags)
		if p.columns > 0 {
			id, title = id[:min(len(id), shortID)], truncate(title, max(20, p.columns-beforeTitle))
		}
		row := cells(plain, id, moment(e.CreatedAt), string(e.Status))
		rows = append(rows, append(row, verdictCell(e.Verdict, string(e.Verdict)), cell{text: title}))
	}
	if len(rows) > 0 {
		p.block()
		p.table([]string{"Run", "Made", "Status", "Worst", "Title"}, rows)
	}
}

func moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }
