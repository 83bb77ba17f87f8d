package report

import (
	"slices"
	"strconv"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// Report composes the documents of one run.
type Report struct {
	judgement
	races []race
}

// New judges a run.
func New(run *record.Run) Report {
	j := judge.New(run)
	return Report{judgement{j}, racesOf(j)}
}

// Whole is the document of the run. With several points it is an overview, and each has a document of its own.
func (r Report) Whole() Document {
	run, all := r.Run, r.Run.AllResults()
	if run.Kind == spec.Explore {
		return r.exploration()
	}
	d := r.head(all)
	d.Advice, d.Notes = advise(run, r.races), run.Notes
	switch {
	case !slices.ContainsFunc(all, r.started):
	case run.Kind == spec.Incident:
		d.Lead = append(append(d.Lead, r.sides()), r.summary(all)...)
		d.Sections = r.detail(all)
	case len(r.races) == 1:
		d.Lead = append(d.Lead, r.summary(r.races[0].ranked())...)
		d.Warnings, d.Sections = r.warningsOf(r.races), r.pointSections(r.races[0])
	default:
		d.Lead = append(d.Lead, r.overview()...)
		d.Warnings, d.Sections = r.warningsOf(r.races), slices.Concat(
			[]Section{r.pointList(), r.ruledOut(r.races), r.troubleList()}, r.explored(all), []Section{r.conversations(r.takenThroughout())})
	}
	if run.Kind != spec.Incident {
		d.Story = words.Sentences(run.Text, run.Question)
	}
	return r.finish(d, all)
}

// Point is the document of one point among several, by its index.
func (r Report) Point(point int) Document {
	if r.Run.Kind == spec.Explore {
		return r.exploration()
	}
	results := r.Points[point].Results
	d := r.Inner(point)
	return r.finish(d, results)
}

// Inner is a point's document without what the whole run's has too: the code and the settings.
func (r Report) Inner(point int) Document {
	at := r.races[point]
	d := r.head(at.Point.Results)
	d.Point, d.Advice, d.Warnings = at.Point.Label, at.sentence(), r.warningsOf(r.races[point:point+1])
	if slices.ContainsFunc(at.Point.Results, r.started) {
		d.Lead, d.Sections = append(d.Lead, r.summary(at.ranked())...), r.pointSections(at)
	}
	d.Sections = filled(d.Sections)
	return d
}

// InnerPoints counts the points whose own documents add to the whole run's.
func (r Report) InnerPoints() int {
	if len(r.races) < 2 || r.Run.Kind == spec.Incident || r.Run.Kind == spec.Explore {
		return 0
	}
	return len(r.races)
}

// takenThroughout lists the first point's results whose strategies are recommended at every point.
func (r Report) takenThroughout() []int {
	always := everywhere(r.races, func(at race) []string { return r.Run.StrategiesOf(at.Recommended()) })
	return slices.DeleteFunc(slices.Clone(r.races[0].Recommended()), func(i int) bool {
		return r.Run.Kind == spec.Gauntlet || !slices.Contains(always, r.Result(i).Strategy)
	})
}

func (r Report) started(i int) bool { return r.Result(i).Measured() || r.Result(i).Limit != nil }

func (r Report) head(results []int) Document {
	d := Document{Title: r.Run.Title, Tags: r.Run.Tags}
	switch r.Run.Status {
	case record.Failed:
		d.Lead = append(d.Lead, Notice{Bad, []string{"Why it failed: " + r.Run.Error}})
	case record.Interrupted:
		d.Lead = append(d.Lead, Notice{Warn, []string{words.Sentences("locklab stopped during this run. The trials that had finished were kept.", words.Capital(r.Run.Error))}})
	default:
	}
	if caveats := Caveats(r.Run, results); len(caveats) > 0 {
		d.Lead = append(d.Lead, Notice{Warn, caveats})
	}
	return d
}

func (r Report) finish(d Document, results []int) Document {
	var method Section
	d.Headline, method = r.method(results, d.Point != "")
	d.Sections = filled(append(d.Sections, r.sources(results), method, r.again()))
	return d
}

// filled drops the sections that have nothing to say.
func filled(sections []Section) []Section {
	return slices.DeleteFunc(sections, func(s Section) bool { return len(s.Blocks) == 0 })
}

// blocksIf is the blocks, or none.
func blocksIf(condition bool, blocks ...Block) []Block {
	if condition {
		return blocks
	}
	return nil
}

func (r Report) pointSections(at race) []Section {
	return slices.Concat([]Section{r.standings(at), r.ruledOut([]race{at})}, r.explored(at.ranked()), r.detail(at.ranked()))
}

// detail is all that follows the table of some results.
func (r Report) detail(results []int) []Section {
	some := func(is func(*record.Result) bool) bool {
		return slices.ContainsFunc(results, func(i int) bool { return is(r.Result(i)) })
	}
	measured := slices.DeleteFunc(slices.Clone(results), func(i int) bool { return !r.Result(i).Measured() })
	final := slices.DeleteFunc(slices.Clone(measured), func(i int) bool { return r.Settings[i].Hold > 0 })
	charts := func(kind ChartKind) Charts { return Charts{Kind: kind, Results: results} }
	searched := some(func(res *record.Result) bool { return res.Limit != nil })
	shared := some(func(res *record.Result) bool { return res.Summary.BystanderQueries > 0 })
	// An incident is about its statements. A race is about its figures, and the statements follow those.
	early, late := r.conversations(measured), Section{}
	if r.Run.Kind != spec.Incident {
		early, late = late, early
	}
	return []Section{
		r.evidence(measured),
		r.remarks(measured),
		early,
		{ID: "limit", Heading: "The limit", Blocks: blocksIf(searched, charts(LimitCharts))},
		r.holds(measured),
		r.spike(measured),
		r.reads(measured),
		{ID: "bystanders", Heading: "Bystanders", Blocks: blocksIf(shared, charts(BystanderCharts))},
		{ID: "latency", Heading: "Latency and retries", Blocks: blocksIf(len(measured) > 0, charts(LatencyCharts))},
		{ID: "stock", Heading: "Stock over time", Blocks: blocksIf(len(final) > 0, Charts{Kind: StockChart, Results: final})},
		{ID: "why", Heading: "Where the time went", Depth: Full,
			Blocks: blocksIf(len(measured) > 0, charts(TimeSpentChart), r.costs(measured), costsNote, charts(AttemptCharts))},
		r.trials(measured),
		late,
	}
}

// about starts a section on one result.
func (r Report) about(i int, among []int, look Look) Section {
	res := r.Result(i)
	s := Section{Heading: res.Strategy, Strategy: res.Strategy, Look: look, Verdict: verdictCell(res)}
	if r.Run.SpanPoints(among) {
		s.Heading = r.Run.ResultLabel(i)
	}
	return s
}

func rowAnchor(result int) string      { return "result-" + strconv.Itoa(result) }
func evidenceAnchor(result int) string { return "evidence-" + strconv.Itoa(result) }

// evidenceLink leads to a result's witnesses or, if it needs none, to its row.
func (r Report) evidenceLink(i int) Link {
	link := Link{Anchor: rowAnchor(i), Point: 1 + slices.IndexFunc(r.Points, func(p record.Point) bool { return slices.Contains(p.Results, i) })}
	if len(r.Result(i).Detail.Witnesses) > 0 {
		link.Anchor = evidenceAnchor(i)
	}
	return link
}

// evidence states each finding and shows the requests that prove it.
func (r Report) evidence(results []int) Section {
	section := Section{ID: "findings", Heading: "What went wrong"}
	for _, i := range results {
		res, s := r.Result(i), r.about(i, results, Card)
		s.ID, s.Aside = evidenceAnchor(i), when(len(res.Trials) > 1, "trial "+strconv.Itoa(res.Shown+1)+" is shown")
		for _, w := range res.Detail.Witnesses {
			if w.SameAs != "" {
				continue
			}
			proves := slices.DeleteFunc(slices.Clone(res.Detail.Witnesses), func(o record.Witness) bool { return o.Subject != w.Subject && o.SameAs != w.Subject })
			s.Blocks = append(append(s.Blocks, Evidence{w, res.Strategy, proves}), statements(w)...)
		}
		section.Blocks = append(section.Blocks, blocksIf(len(s.Blocks) > 0, s)...)
	}
	return section
}

// sides sets what goes wrong in an incident beside what fixes it.
func (r Report) sides() SideBySide {
	var sides SideBySide
	for _, side := range []struct {
		role  spec.Role
		tone  Tone
		story string
	}{{spec.Broken, Bad, r.Run.Text}, {spec.Fixed, Good, r.Run.Fix}} {
		s := Section{Heading: words.Capital(string(side.role)), Look: Card, Tone: side.tone, Blocks: blocksIf(side.story != "", Paragraph{Text: side.story})}
		results := sideOf(r.Run, side.role)
		for _, i := range results {
			res, entry := r.Result(i), r.about(i, nil, Bare)
			entry.Aside = pointDetail(r.Run, i)
			var said Paragraph
			for _, w := range res.Detail.Witnesses {
				said.Text, said.Link = words.Sentences(said.Text, w.Finding), r.evidenceLink(i)
				said.Link.Text = "See the evidence"
			}
			if said.Text == "" && res.Verdict == audit.Held {
				said.Text = words.Sentences(SoldText(res)+" sold, and every answer matches the ledger.", when(r.risk(i) != "", "It still "+r.risk(i)+"."))
			}
			entry.Blocks = blocksIf(said.Text != "", said)
			s.Blocks = append(s.Blocks, entry)
		}
		if len(results) > 0 {
			sides = append(sides, s)
		}
	}
	return sides
}

// overview stands for the table in a run of several points.
func (r Report) overview() []Block {
	run, all := r.Run, r.Run.AllResults()
	// Every result is on view where they are few, and fewer still where a chart has shown them.
	few := len(all) <= 12 || len(all) <= 30 && len(run.Sweep) == 0 && run.Kind != spec.Gauntlet
	var blocks []Block
	switch {
	case len(run.Sweep) == 1:
		blocks = []Block{Charts{Kind: SweepCharts}}
	case len(run.Sweep) == 2:
		blocks = r.sweepMap()
	case run.Kind == spec.Gauntlet:
		return []Block{r.Matrix(), matrixNote}
	case !few:
		blocks = []Block{r.Matrix(), matrixNote}
	}
	if few {
		return append(blocks, r.summary(all)...)
	}
	return append(blocks, Folds{{Heading: "All " + words.Plural(len(all), "result"), Look: Shut, Blocks: r.summary(all)}})
}

func (r Report) sources(results []int) Section {
	var folds Folds
	ids := distinct(r.Run.StrategiesOf(results))
	for _, id := range ids {
		l := r.Run.Listing(id)
		fold := Section{Heading: id, Strategy: id, Aside: l.Summary, Look: Shut, Blocks: []Block{SourceOf(l)}}
		if len(ids) == 1 {
			fold.Look = Open
		}
		folds = append(folds, fold)
	}
	return Section{ID: "source", Heading: "The code as it ran", Depth: Full, Blocks: blocksIf(len(folds) > 0, folds)}
}
