package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// faultWords follow "with", and come before "at every step".
var faultWords = map[spec.Hazard]string{
	spec.Stall: "a stall", spec.Freeze: "a stall", spec.Kill: "a crash", spec.LostReply: "a lost reply", spec.RedisLoss: "a loss in Redis",
}

// heldText is "held in all 546 schedules of 2 and 3 buyers, and with a crash at every step", or nothing if plain contention was not proven.
func heldText(found record.Searches) string {
	base := found[spec.Contention]
	if !base.Proven() {
		return ""
	}
	var sizes, events, faults []string
	for _, sale := range base.Sales {
		if sale.Events == nil {
			sizes = append(sizes, words.Count(sale.Requests))
		}
		for _, kind := range sale.Events {
			events = append(events, kind.Noun())
		}
	}
	for _, h := range found.Where(func(s record.Search) bool { return s.Proven() && s.SameAs == "" }) {
		if faultWords[h] != "" {
			faults = append(faults, faultWords[h])
		}
	}
	return fmt.Sprintf("held in all %s of %s buyers", words.Plural(base.Schedules, "schedule"), words.List(distinct(sizes))) +
		when(len(events) > 0, " and of a hold's "+words.List(distinct(events))) +
		when(len(faults) > 0, ", and with "+words.Either(distinct(faults))+" at every step")
}

// brokeText is "oversells when buyers collide", or nothing.
func brokeText(found record.Searches) string {
	return risksText(judge.Risks(record.Listing{Own: true}.Explored(found), spec.Settings{}), 1)
}

// gapsOf says what was not tried in full, and why: "was cut short under a killed instance: it ran out of its 60s".
func gapsOf(found record.Searches, wanted []spec.Hazard) (cutShort, untried []string) {
	tell := func(what string, hazards []spec.Hazard) (parts []string) {
		for _, g := range groupBy(hazards, func(h spec.Hazard) string { return found[h].Why }) {
			var under []string
			for _, h := range g.members {
				under = append(under, h.Words())
			}
			parts = append(parts, what+when(len(g.members) < len(wanted), " under "+words.List(under))+when(g.key != "", ": "+g.key))
		}
		return parts
	}
	unreached := slices.DeleteFunc(slices.Clone(wanted), func(h spec.Hazard) bool { return found[h].Verdict != "" })
	cutShort = tell("was cut short", found.Where(func(s record.Search) bool { return s.Verdict == audit.Held && !s.Complete }))
	return append(cutShort, tell("was not explored", unreached)...),
		tell("is untried", found.Where(func(s record.Search) bool { return s.Verdict == audit.Untried }))
}

// explorationText is all that an exploration says of one result, in sentences that start with who.
func explorationText(who string, found record.Searches, wanted []spec.Hazard) (lead, gaps string) {
	cutShort, untried := gapsOf(found, wanted)
	held, broke := heldText(found), brokeText(found)
	parts := slices.Concat(cutShort, untried)
	switch {
	case broke != "":
		lead = who + " " + broke + "." + when(held != "", " It "+held+".")
	case held != "":
		lead = who + " " + held + "."
	case found[spec.Contention].Schedules > 0:
		lead = who + " held in the " + words.Plural(found[spec.Contention].Schedules, "schedule") + " that were tried, which are not all."
	case len(parts) > 0:
		lead, parts = who+" "+parts[0]+".", parts[1:]
	}
	for _, part := range parts {
		gaps = words.Sentences(gaps, when(!strings.HasPrefix(part, "was cut"), "It "+part+"."), when(strings.HasPrefix(part, "was cut"), "Its search "+part+"."))
	}
	return lead, gaps
}

func (j judgement) explorationText(i int) (lead, gaps string) {
	return explorationText(resultName(j.Run, i), j.Result(i).Hazards, j.Settings[i].Explored())
}

func explorationConclusion(j judgement) Advice {
	run := j.Run
	if len(run.Results) == 1 {
		lead, gaps := j.explorationText(0)
		return Advice{lead, gaps}
	}
	var held, rest []string
	partly := false
	for _, g := range groupBy(run.AllResults(), func(i int) string {
		switch res := j.Result(i); res.Verdict {
		case audit.Held:
			partly = partly || len(res.Hazards.Where(record.Search.Proven)) < len(res.Hazards)
			return ""
		case audit.Untried:
			return "cannot be explored"
		case audit.Incomplete, "":
			return "was not explored in full"
		default:
			return brokeText(res.Hazards)
		}
	}) {
		var who []string
		for _, i := range g.members {
			who = append(who, resultName(run, i))
		}
		switch first := j.Result(g.members[0]); {
		case g.key == "":
			held = who
		case first.Verdict.WorseThan(audit.Incomplete):
			g.key = risksText(judge.Risks(record.Listing{Own: true}.Explored(first.Hazards), spec.Settings{}), len(who))
			fallthrough
		default:
			rest = append(rest, words.Some(who, mostNamed)+" "+when(len(who) == 1, g.key)+when(len(who) > 1, strings.Replace(g.key, "was ", "were ", 1))+".")
		}
	}
	answer := "None was shown to hold in every schedule."
	if len(held) > 0 {
		answer = fmt.Sprintf("%d of %d held in every schedule%s: %s.", len(held), len(run.Results), when(partly, " that could be tried"), words.Some(held, 2*mostNamed))
	}
	return Advice{answer, words.Sentences(rest...)}
}

// explorationMisses is why a result of an exploration fails as a gate. A hazard that cannot be brought about does not fail it, unless none can.
func (j judgement) explorationMisses(i int) (misses []string) {
	res := j.Result(i)
	cutShort, untried := gapsOf(res.Hazards, j.Settings[i].Explored())
	if broke := brokeText(res.Hazards); broke != "" {
		cutShort = append([]string{broke}, cutShort...)
	}
	if res.Verdict == audit.Untried {
		cutShort = append(cutShort, untried...)
	}
	for _, miss := range cutShort {
		misses = append(misses, resultName(j.Run, i)+" "+miss+".")
	}
	return misses
}

// unexplored stands for the warning of a file that was only raced.
const unexplored = "unexplored"

// ownWarning says what is known of a file that is recommended.
func (j judgement) ownWarning(i int) string {
	found, who := j.Result(i).Hazards, name(j.Result(i).Strategy)
	if len(found) == 0 {
		return unexplored
	}
	if j.breaksSomewhere(j.Result(i).Strategy) {
		who += ", where it is recommended,"
	}
	wanted := j.Settings[i].Explored()
	lead, gaps := explorationText(who, found, wanted)
	return words.Sentences(lead, gaps, when(len(wanted) < len(spec.Hazards), "It is untried under the hazards that must_survive leaves out."))
}

// saleText is "2 buyers, a stock of 1".
func saleText(sale record.TinySale) string {
	who := words.Plural(sale.Requests, "buyer")
	if sale.SameBuyer {
		who = "one buyer twice" + when(sale.Requests > 2, " and another")
	}
	if sale.Resent {
		who = "one buyer who asks again before the answer"
	}
	if sale.Events != nil {
		met := []string{"a hold"}
		for i, kind := range sale.Events {
			met = append(met, cmp.Or(when(i > 0 && sale.Events[0] == kind, "a second "), "its ")+kind.Noun())
		}
		if sale.Requests > 1 {
			met = append(met, cmp.Or(when(sale.SameBuyer, "its buyer again"), "another buyer"))
		}
		who = words.List(met)
	}
	return who + when(sale.Background, " and background()") + ", a stock of " + words.Count(sale.Stock) + when(sale.Overlap, ", statements overlapping") +
		when(sale.Partly, ", one item in both baskets") + when(sale.Spins, ", one retrying to the end")
}

// searchCell is "held in 546", "oversold 1" or "not affected".
func searchCell(s record.Search, h spec.Hazard) Cell {
	cell := Cell{Text: string(s.Verdict), Verdict: s.Verdict, Badge: true}
	switch found := findingTexts(s.Findings); {
	case s.Verdict == "":
		cell.Text, cell.Verdict = "not explored", audit.Untried
	case s.Verdict == audit.Untried:
	case s.Broke() && len(found) > 0:
		cell.Text = found[0]
	case s.Broke():
	case !s.Complete:
		cell.Text, cell.Verdict = "cut short", audit.Incomplete
	case s.SameAs != "" && s.SameAs != spec.Stall && h != spec.Instances:
		cell.Text, cell.Verdict = "not affected", audit.Untried
	default:
		cell.Text = "held in " + words.Count(s.Schedules)
	}
	return cell
}

func searchAnchor(result int, h spec.Hazard) string { return evidenceAnchor(result) + "-" + string(h) }

// searchMatrix has each result's verdict under each hazard.
func (r Report) searchMatrix(results []int) Table {
	t := Table{Name: "Verdicts by strategy and hazard", Layout: MatrixLayout, Columns: columns(Words, "Strategy")}
	hazards := slices.DeleteFunc(slices.Clone(spec.Hazards), func(h spec.Hazard) bool {
		return !slices.ContainsFunc(results, func(i int) bool { return slices.Contains(r.Settings[i].Explored(), h) })
	})
	for _, h := range hazards {
		t.Columns = append(t.Columns, Column{Name: string(h), Content: Words})
	}
	for _, i := range results {
		row := Row{Cells: []Cell{r.strategyCell(i, results)}}
		for _, h := range hazards {
			s := r.Result(i).Hazards[h]
			cell := searchCell(s, h)
			switch {
			case !slices.Contains(r.Settings[i].Explored(), h):
				cell = Cell{}
			case s.Broke() && r.Run.Status.Ended():
				cell.Link.Anchor = searchAnchor(i, cmp.Or(s.SameAs, h))
			}
			row.Cells = append(row.Cells, cell)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}
