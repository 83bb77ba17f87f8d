package terminal

import (
	"strings"

	"locklab/runner/record"
	"locklab/runner/report"
)

// Run prints a run's document. In full, it also prints the trials, the code and each point's own.
func (p *Printer) Run(run *record.Run, full bool) {
	r, depth := report.New(run), report.Brief
	if full {
		depth = report.Full
	}
	whole := r.Whole()
	p.heading(withTags(whole.Title, whole.Tags))
	for _, text := range []string{whole.Story, whole.Notes} {
		if text != "" {
			p.wrap(faint, "", "", text)
		}
	}
	p.document(whole, depth)
	for point := 0; full && point < r.InnerPoints(); point++ {
		inner := r.Inner(point)
		p.heading("At " + inner.Point)
		p.document(inner, depth)
	}
}

// Labels prints a run's title, tags and notes.
func (p *Printer) Labels(run *record.Run) {
	p.heading(withTags(run.Title, run.Tags))
	if run.Notes != "" {
		p.wrap(faint, "", "", run.Notes)
	}
}

func withTags(title string, tags []string) string {
	if len(tags) == 0 {
		return title
	}
	return title + " [" + strings.Join(tags, ", ") + "]"
}

func (p *Printer) document(d report.Document, depth report.Depth) {
	p.block()
	p.wrap(bold, "", "", d.Advice.Answer)
	for _, text := range append([]string{d.Advice.Rest}, d.Warnings...) {
		if text != "" {
			p.wrap(plain, "", "", text)
		}
	}
	p.blocks(report.Within(depth, append(d.Lead, report.Blocks(d.Sections)...)), 0)
}

// Blocks prints part of a document.
func (p *Printer) Blocks(blocks []report.Block) { p.blocks(report.Within(report.Brief, blocks), 0) }

// blocks prints those that report.Within leaves, inside so many sections.
func (p *Printer) blocks(blocks []report.Block, level int) {
	for _, block := range blocks {
		if s, is := block.(report.Section); !is || s.Heading != "" {
			p.block()
		}
		switch b := block.(type) {
		case report.Section:
			if b.Heading != "" {
				p.wrap(bold, "", "", b.Title()+strings.Repeat(":", min(level, 1)))
				p.underHeading = true
			}
			p.blocks(b.Blocks, level+1)
		case report.Paragraph:
			p.wrap(map[bool]style{true: faint}[b.Quiet], "", "", b.Text)
		case report.Notice:
			for _, item := range b.Items {
				p.wrap(tones[b.Tone], "! ", "  ", item)
			}
		case report.Facts:
			var pairs [][2]string
			for _, fact := range b {
				pairs = append(pairs, [2]string{fact.Name, fact.Value})
			}
			p.definitions(pairs)
		case report.Code:
			p.verbatim(b.Text)
		case report.Messages:
			p.verbatim(b.Text())
		case report.Evidence:
			p.evidence(b)
		case report.Table:
			p.table(b)
		}
	}
}

func (p *Printer) verbatim(text string) {
	for line := range strings.Lines(Safe(strings.NewReplacer("\t", "    ", "\r\n", "\n").Replace(text))) {
		p.write(gutter + strings.TrimSuffix(line, "\n"))
	}
}

func (p *Printer) evidence(e report.Evidence) {
	for _, w := range e.Proves {
		p.item(w.Subject.Title() + ": " + w.Text())
	}
	for _, line := range e.Lines() {
		p.wrap(faint, "      ", "        ", line)
	}
}
