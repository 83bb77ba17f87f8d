package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"locklab/runner/record"
	"locklab/runner/spec"
)

// conversations shows what each result said to its servers. An incident's broken and fixed ones stand side by side.
func (r Report) conversations(results []int) Section {
	section := Section{ID: "conversation", Heading: "The conversation", Depth: Record}
	measured := len(results)
	results = slices.DeleteFunc(slices.Clone(results), func(i int) bool {
		c := r.Result(i).Conversation
		return len(c.Setup)+len(c.Sale) == 0
	})
	if len(results) == 0 {
		section.Blocks = blocksIf(measured > 0, Paragraph{Text: "This run has none: the release that made it did not record what was sent. Run it again to get one."})
		return section
	}
	about := func(i int, look Look) Section {
		s := r.about(i, results, look)
		s.Verdict, s.Blocks = Cell{}, ConversationOf(r.Result(i).Conversation, look == Card)
		return s
	}
	if r.Run.Kind == spec.Incident && r.Run.SpanPoints(results) {
		var sides SideBySide
		for _, role := range []spec.Role{spec.Broken, spec.Fixed} {
			var side Section
			for _, i := range sideOf(r.Run, role) {
				s := about(i, Card)
				s.Tone = map[spec.Role]Tone{spec.Broken: Bad, spec.Fixed: Good}[role]
				side.Blocks = append(side.Blocks, blocksIf(slices.Contains(results, i), s)...)
			}
			sides = append(sides, side)
		}
		section.Depth, section.Blocks = Brief, []Block{sides}
		return section
	}
	folds := make(Folds, len(results))
	for n, i := range results {
		folds[n] = about(i, Shut)
		folds[n].Aside, folds[n].Depth = r.Listing(i).Summary, Full
	}
	folds[0].Look, folds[0].Depth = Open, Record // the best of them
	section.Blocks = []Block{folds}
	return section
}

// ConversationOf lays a conversation out: a sale beside a refusal, and then the rest. Where it is
// narrow only one request is on view, and that is one which met a fault if any did, or else what ends a hold.
func ConversationOf(c record.Conversation, narrow bool) []Block {
	part := func(heading string, messages []record.Message) Section {
		return Section{Heading: heading, Blocks: blocksIf(len(messages) > 0, Messages(messages))}
	}
	sale, refusal, wait := part("One sale", c.Sale), part("One refusal", c.Refusal), part("One sale that had to wait", c.Wait)
	resend, fault := part("One resend", c.Resend), part("One request that met the fault", c.Fault)
	background, setup := part("In the background", c.Background), part("Setup", c.Setup)
	pay, cancel, expire := part("One payment", c.Pay), part("One cancellation", c.Cancel), part("One expiry", c.Expire)
	if !narrow {
		return append([]Block{SideBySide(filled([]Section{sale, refusal}))}, Blocks(filled([]Section{pay, cancel, expire, wait, resend, fault, background, setup}))...)
	}
	parts := filled([]Section{resend, fault, cancel, pay, expire, sale, wait, background, refusal, setup})
	for i := 1; i < len(parts); i++ {
		if parts[i].Heading != background.Heading {
			parts[i].Look, parts[i].Depth = Shut, Record
		}
	}
	return Blocks(parts)
}

// Sender heads a message: its server, or the application.
func Sender(m record.Message) string { return cmp.Or(m.To, "App") }

// noteLine is as much of a note as fits on a line.
var noteLine = regexp.MustCompile(`(?m)(.{1,88})(?: |$)`)

// Text is the messages as lines of text, each followed by its values and its reply.
func (messages Messages) Text() string {
	const indent = "          "
	var lines []string
	for _, m := range messages {
		if m.To == "" {
			m.Text = strings.TrimSpace(strings.ReplaceAll(noteLine.ReplaceAllString(m.Text, "$1\n"), "\n\n", "\n"))
		}
		text := joined("\n", m.Text, when(len(m.Values) > 0, "  with "+strings.Join(m.Values, ", ")), when(m.Reply != "", "  → "+m.Reply))
		lines = append(lines, (Sender(m) + indent)[:len(indent)]+strings.ReplaceAll(text, "\n", "\n"+indent))
	}
	return strings.Join(lines, "\n")
}

// statements lists the steps of a witness's requests in time order, each with the statement behind it.
func statements(w record.Witness) []Block {
	type step struct {
		record.Step
		lane record.Lane
	}
	var steps []step
	for _, lane := range w.Lanes {
		for _, s := range lane.Steps {
			if s.Statement != "" {
				steps = append(steps, step{s, lane})
			}
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.EndMS, b.EndMS) })
	t := Table{Name: "Statements", Columns: []Column{{Name: "At", Content: Figures}, {Name: "Who", Content: Words}, {Name: "Step", Content: Words}, {Name: "Statement", Content: Prose, Code: true}}}
	for _, s := range steps {
		t.Rows = append(t.Rows, Row{Cells: Texts(record.Moment(s.EndMS), s.lane.Name(), s.Label, s.Statement)})
	}
	return blocksIf(len(steps) > 0, Section{Heading: "The statements, step by step", Look: Shut, Depth: Full, Blocks: []Block{t}})
}
