package terminal

import (
	"time"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// Listings prints a line for each strategy, under its family.
func (p *Printer) Listings(listings []record.Listing) {
	var family [][2]string
	for i, l := range listings {
		family = append(family, [2]string{l.ID, l.Summary})
		if i == len(listings)-1 || l.Family != listings[i+1].Family {
			p.heading(l.Family)
			p.definitions(family)
			family = nil
		}
	}
}

// Explanations prints all that is said of each strategy.
func (p *Printer) Explanations(listings []record.Listing) {
	for _, l := range listings {
		p.heading(l.ID + ": " + l.Name)
		p.definitions([][2]string{{"Works", l.How}, {"Promises", l.Promise}, {"Use it", l.When}, {"Breaks", words.Sentences(l.Breaks, report.Elsewhere(l))}})
		p.blocks(report.Within(report.Full, report.ConversationOf(l.Conversation, false)), 1)
	}
}

// Presets prints what each experiment asks, then the incidents by name.
func (p *Printer) Presets(presets []spec.Preset) {
	var experiments, incidents [][2]string
	for _, preset := range presets {
		if preset.Incident() {
			incidents = append(incidents, [2]string{preset.ID, preset.Draft.Title})
		} else {
			experiments = append(experiments, [2]string{preset.ID, words.Sentences(preset.Draft.Story.Text, preset.Draft.Story.Question)})
		}
	}
	p.heading("Experiments")
	p.definitions(experiments)
	p.heading("Incidents: broken and fixed, side by side")
	p.definitions(incidents)
	p.Lines("Run one with: locklab run --preset NAME")
}

// Entry is a run in a list.
type Entry struct {
	ID        string
	CreatedAt time.Time
	Status    record.Status
	Verdict   audit.Verdict // the worst
	Broken    []string      // the strategies with that verdict, unless it is held
	Title     string
	Tags      []string
}

// Entries prints a line for each run. On a terminal, ids are cut to a length
// that still tells them apart, which leaves room for the titles.
func (p *Printer) Entries(entries []Entry) {
	const shortID, otherColumns = 8, 43
	var t report.Table
	for _, name := range []string{"Run", "Made", "Status", "Worst", "Title"} {
		t.Columns = append(t.Columns, report.Column{Name: name})
	}
	worst, widest := make([]string, len(entries)), 0
	for i, e := range entries {
		if worst[i] = string(e.Verdict); len(e.Broken) > 0 {
			worst[i] += ": " + words.Some(words.Quoted(e.Broken...), 2)
		}
		widest = max(widest, len(worst[i]))
	}
	for i, e := range entries {
		id, title := e.ID, withTags(e.Title, e.Tags)
		if p.columns > 0 {
			id, title = id[:min(len(id), shortID)], truncate(title, max(20, p.columns-otherColumns-widest))
		}
		cells := report.Texts(id, moment(e.CreatedAt), string(e.Status), worst[i], title)
		cells[3].Verdict = e.Verdict
		t.Rows = append(t.Rows, report.Row{Cells: cells})
	}
	if len(entries) > 0 {
		p.block()
		p.table(t)
	}
}

func moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }
