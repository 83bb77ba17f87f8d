package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/words"
)

var (
	searchNote = Paragraph{Quiet: true, Text: "A schedule is one order in which the steps of a few requests happen, on the real servers. " +
		"“Held in” counts schedules. “Not affected” means that the strategy has nothing for that hazard to strike, such as a key in Redis that expires within 10 minutes."}
	boundsNote = Paragraph{Quiet: true, Text: "A pre-emption makes a request that could go on wait for another. A schedule has at most one fault. " +
		"Where statements overlap, others run between one that commits by itself and its commit."}
)

// exploration is the document of a run that explored its strategies.
func (r Report) exploration() Document {
	all := r.Run.AllResults()
	d := r.head(all)
	d.Advice, d.Notes = advise(r.Run, r.races), r.Run.Notes
	if len(all) > 0 {
		d.Lead = append(d.Lead, r.searchMatrix(all), searchNote)
		d.Sections = []Section{r.counterexamples(all), r.tried(all)}
	}
	return r.finish(d, all)
}

// explored is what a race found out about its files before it began. Points that share an exploration show it once.
func (r Report) explored(results []int) []Section {
	var files []int
	for _, g := range groupBy(results, func(i int) string { return r.Result(i).Strategy + r.Settings[i].Tiny().Changed().String() }) {
		if len(r.Result(g.members[0]).Hazards) > 0 {
			files = append(files, g.members[0])
		}
	}
	tried := r.tried(files)
	tried.Heading = "Schedules tried"
	return []Section{r.counterexamples(files), tried}
}

// counterexamples shows each schedule that breaks a result.
func (r Report) counterexamples(results []int) Section {
	section := Section{ID: "schedules", Heading: "The shortest schedules that break"}
	for _, i := range results {
		found := r.Result(i).Hazards
		for _, h := range found.Where(func(s record.Search) bool { return s.Broke() && (s.SameAs == "" || found[s.SameAs].Verdict == "") }) {
			search, card := found[h], r.about(i, results, Card)
			risk := judge.Risk{Hazard: cmp.Or(search.SameAs, h)}
			if risk.Hazard == spec.Contention {
				risk.Events = record.Listing{Own: true}.Explored(found).BreakingEvents
			}
			card.ID, card.Verdict, card.Aside = searchAnchor(i, risk.Hazard), searchCell(search, h), occasion(risk)
			if slices.ContainsFunc(section.Blocks, func(b Block) bool { return b.(Section).ID == card.ID }) {
				continue
			}
			card.Blocks = []Block{Paragraph{Text: search.Damage}, Schedule(search.Counterexample), Paragraph{Quiet: true, Text: rarity(search)}}
			section.Blocks = append(section.Blocks, card)
		}
	}
	if len(section.Blocks) == 1 {
		section.Heading = "The shortest schedule that breaks"
	}
	return section
}

// rarity says of which sale a counterexample is, and how many of its schedules broke.
func rarity(s record.Search) string {
	if len(s.Sales) == 0 {
		return ""
	}
	sale := s.Sales[len(s.Sales)-1]
	of := when(sale.Complete, "its ") + when(!sale.Complete, "the first ") + words.Plural(sale.Schedules, "schedule")
	return words.Sentences(fmt.Sprintf("The sale has %s. Of %s, %s broke.", saleText(sale), of, words.Count(sale.Broken)), when(s.Why != "", words.Capital(s.Why)+"."))
}

// tried gives each result's sentence, and the sales and bounds that it rests on.
func (r Report) tried(results []int) Section {
	section := Section{ID: "tried", Heading: "What was tried"}
	for _, i := range results {
		found := r.Result(i).Hazards
		t := Table{Name: "Sales", Columns: slices.Concat(columns(Words, "Hazard", "Sale", "Pre-emptions"), columns(Figures, "Schedules", "Broken", "Time"))}
		for _, h := range found.Where(func(s record.Search) bool { return s.SameAs == "" || found[s.SameAs].Verdict == "" }) {
			for _, sale := range found[h].Sales {
				bound := cmp.Or(when(sale.Preemptions > 0, "up to "+strconv.Itoa(sale.Preemptions)), "any number")
				t.Rows = append(t.Rows, Row{Cells: Texts(string(cmp.Or(found[h].SameAs, h)), saleText(sale), bound,
					when(!sale.Complete, "the first ")+words.Count(sale.Schedules), words.Count(sale.Broken), words.MS(sale.ElapsedMS))})
			}
		}
		lead, gaps := r.explorationText(i)
		if len(r.Run.Results) == 1 && r.Run.Kind == spec.Explore { // the conclusion has said so
			lead, gaps = "", ""
		}
		said := words.Sentences(lead, gaps, r.bounds(i))
		blocks := blocksIf(said != "", Paragraph{Text: said})
		if len(t.Rows) > 0 {
			blocks = append(blocks, Section{Heading: "Sale by sale", Look: Shut, Depth: Record, Blocks: []Block{t, boundsNote}})
		}
		section.Blocks = append(section.Blocks, blocksIf(len(blocks) > 0, Section{Look: Card, Blocks: blocks})...)
	}
	return section
}

// bounds is the limits of what held, in a sentence.
func (r Report) bounds(i int) string {
	found, s := r.Result(i).Hazards, r.Settings[i]
	if !found[spec.Contention].Proven() {
		return ""
	}
	var parts []string
	actors := " buyers " + when(s.Hold > 0, "or events ")
	base := found[spec.Contention]
	var stocks []string
	for _, sale := range slices.SortedFunc(slices.Values(base.Sales), func(a, b record.TinySale) int { return a.Stock - b.Stock }) {
		stocks = append(stocks, words.Count(sale.Stock))
	}
	whole := slices.DeleteFunc(slices.Clone(base.Sales), func(sale record.TinySale) bool { return sale.Overlap || sale.Spins })
	for _, g := range groupBy(whole, func(sale record.TinySale) string { return words.Count(max(2, sale.Actors())) }) {
		n := slices.MaxFunc(g.members, func(a, b record.TinySale) int { return a.Preemptions - b.Preemptions }).Preemptions
		parts = append(parts, g.key+actors+cmp.Or(when(n > 0, "with up to "+words.Plural(n, "pre-emption")), "in every order"))
	}
	var faults string
	for _, h := range found.Where(func(s record.Search) bool { return s.Proven() && s.SameAs == "" }) {
		for _, sale := range found[h].Sales {
			if faultWords[h] != "" && (faults == "" || sale.Preemptions > 0) {
				faults = "The faults were placed among 2" + strings.TrimRight(actors, " ") + ", " + cmp.Or(when(sale.Preemptions > 0, "with up to "+words.Plural(sale.Preemptions, "pre-emption")), "in every order") + "."
			}
		}
	}
	lost := s.MustSurvive.Has(spec.LostReply) || s.MustSurvive.Has(spec.Kill)
	return words.Sentences("The bounds: "+words.List(parts)+", for a stock of "+words.Either(distinct(stocks))+".", faults,
		when(slices.ContainsFunc(base.Sales, func(sale record.TinySale) bool { return sale.Looped }), "A request that went on retrying or polling was made to wait for the others."),
		when(len(found.Where(func(s record.Search) bool { return s.Endless })) > 0, "One that had not given up after "+words.Count(record.MaxPolls)+" steps was taken never to."),
		when(base.Opaque, "Some steps could not be taken apart, as a function or a CALL cannot: some races inside them show only under load."),
		when(s.Basket > 1 && s.LockOrder == spec.LockSorted, "Baskets came sorted: set lock_order to as_requested to try them in both orders."),
		when(lost && s.Resends == 0, "No buyer asked again after getting no answer: set resends to 1 to try that."),
		when(!s.OnePerBuyer && r.Listing(i).Own, "No buyer came twice: set one_per_buyer to try that."))
}

// Schedule is a counterexample: who did what, in order.
type Schedule []record.Event

func (Schedule) block() {}

// Who names the actor of an event.
func Who(e record.Event) string {
	if e.Kind == record.EventOutside {
		return ""
	}
	return e.Actor()
}

// Actors names those who take part: events, then requests, then background().
func (s Schedule) Actors() (actors []string) {
	for _, e := range slices.SortedStableFunc(slices.Values(s), func(a, b record.Event) int {
		return cmp.Or(cmp.Compare(uint(a.Request), uint(b.Request)), cmp.Compare(a.As, b.As)) // which puts history.Nobody last
	}) {
		if e.Kind != record.EventOutside && !slices.Contains(actors, e.Actor()) {
			actors = append(actors, e.Actor())
		}
	}
	return actors
}

// table is the schedule for readers of text.
func (s Schedule) table() Table {
	t := Table{Name: "Schedule", Columns: []Column{{Name: "Who"}, {Name: "Step", Content: Prose}}}
	for _, e := range s {
		reply := when(e.Reply != "", "→ "+e.Reply)
		if e.Kind == record.EventResume {
			reply = joined(" ", "(goes on)", reply)
		}
		t.Rows = append(t.Rows, Row{Cells: Texts(Who(e), joined(" ", e.Statement, reply, when(e.Note != "", "["+e.Note+"]")))})
	}
	return t
}
