package report

import (
	"slices"
	"strconv"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

var (
	summaryNote = Paragraph{Quiet: true, Text: "Medians over the trials. Time runs to the last answer; sales/s counts a sale once it is durable. " +
		"Service time runs from a worker's pick-up, response time from when the request was due; both include refusals."}
	costsNote = Paragraph{Quiet: true, Text: "What all requests spent, divided by the sales. Refusals count too: " +
		"if ten ask for each coupon, a sale costs ten first attempts. Retries are the median over the trials."}
)

// Texts makes a cell of each text.
func Texts(all ...string) []Cell {
	cells := make([]Cell, len(all))
	for i, text := range all {
		cells[i].Text = text
	}
	return cells
}

func columns(content Content, names ...string) []Column {
	all := make([]Column, len(names))
	for i, name := range names {
		all[i] = Column{Name: name, Content: content}
	}
	return all
}

// with adds an aside, unless that is empty.
func (c Cell) with(aside Cell) Cell {
	if aside.Text != "" {
		c.Asides = append(c.Asides, aside)
	}
	return c
}

func verdictCell(r *record.Result) Cell {
	return Cell{Text: VerdictText(r), Verdict: r.Verdict, Badge: true}
}

// strategyCell heads a result's row, with its point if the table has several.
func (r Report) strategyCell(i int, among []int) Cell {
	return Cell{Text: r.Result(i).Strategy, Strategy: true}.with(Cell{Text: when(r.Run.SpanPoints(among), r.Run.PointLabel(i))})
}

// ranked lists a point's results, the best first. A gauntlet keeps the order of its matrix.
func (r race) ranked() []int {
	if r.Run.Kind == spec.Gauntlet {
		return r.Point.Results
	}
	results := slices.Clone(r.Qualified)
	for _, s := range r.Standings()[len(results):] {
		results = append(results, s.Result)
	}
	return results
}

// summary is the table of results, and what others have published.
func (r Report) summary(results []int) []Block {
	published := Table{Name: "Published figures", Columns: []Column{
		{Name: "Strategy", Content: Words}, {Name: "Published: from another stack and machine", Content: Prose}, {Name: "Measured here", Content: Prose},
	}}
	for _, i := range results {
		res := r.Result(i)
		for _, p := range r.Run.Published {
			if res.Measured() && p.Strategy == res.Strategy && (p.Point == "" || p.Point == r.Run.PointLabel(i)) {
				here := record.MetricElapsed.Median(res.Summary.ElapsedMS) + "; " + SoldText(res) + " sold; counter at " + words.Count(res.ShownTrial().StockLeft)
				published.Rows = append(published.Rows, Row{Cells: []Cell{
					r.strategyCell(i, results), {Text: p.Figure, Asides: Texts(p.Source)}, {Text: here, Asides: Texts("retries: " + countText(res.Summary.Retries))},
				}})
			}
		}
	}
	return append([]Block{r.Results(results), summaryNote}, blocksIf(len(published.Rows) > 0, published)...)
}

// Results is a table with a row for each of some results.
func (r Report) Results(results []int) Table {
	if r.Run.Kind == spec.Explore {
		return r.searchMatrix(results)
	}
	sales := Column{Name: "Sales/s", Content: Figures}
	var longest float64
	for _, i := range results {
		e := r.Result(i).Summary.DurableSalesPerS
		if longest = max(longest, e.Median); e.HasInterval() {
			sales.Name, longest = "Sales/s (95% interval)", max(longest, e.High)
		}
	}
	t := Table{Name: "Results", Layout: SummaryLayout, Columns: slices.Concat(
		columns(Words, "Strategy", "Verdict"), columns(Figures, "Limit", "Sold", "Time"), []Column{sales},
		columns(Figures, "Service p50", "Service p99", "Response p99", "Retries", "Read p99", "Backlog cleared"))}
	for _, i := range results {
		res, s := r.Result(i), &r.Result(i).Summary
		deferred := r.Listing(i).WriteBehind && res.Measured()
		speed := Cell{Text: record.MetricSales.Median(s.DurableSalesPerS)}.with(Cell{Text: record.MetricSales.Interval(s.DurableSalesPerS)})
		if e := s.DurableSalesPerS; res.Measured() {
			speed.Gauge = &Gauge{Strategy: res.Strategy, Median: stats.Ratio(e.Median, longest), Held: r.Held(i)}
			if e.HasInterval() {
				speed.Gauge.Low, speed.Gauge.High = stats.Ratio(e.Low, longest), stats.Ratio(e.High, longest)
			}
		}
		t.Rows = append(t.Rows, Row{rowAnchor(i), slices.Concat([]Cell{
			r.strategyCell(i, results), r.verdictWithNotes(i), {Text: LimitText(res.Limit)},
			{Text: SoldText(res), Tone: Tone(when(res.ShownTrial().Findings.Oversold > 0, string(Bad)))},
			Cell{Text: record.MetricElapsed.Median(s.ElapsedMS)}.with(Cell{Text: when(deferred, "durable: "+words.MS(s.DurableMS.Median))}),
			speed,
		}, Texts(record.MetricServiceP50.Median(s.ServiceP50MS), record.MetricServiceP99.Median(s.ServiceP99MS),
			record.MetricResponseP99.Median(s.ResponseP99MS), countText(s.Retries), medianText(record.MetricReadP99, res)), []Cell{recoveryCell(s.Recovery)})})
	}
	// Those that few runs have are left out where they are empty, the last first.
	const limit, readP99, backlog = 2, 10, 11
	for _, column := range []int{backlog, readP99, limit} {
		if !slices.ContainsFunc(t.Rows, func(row Row) bool { return row.Cells[column].Text != words.None }) {
			t.Columns = slices.Delete(t.Columns, column, column+1)
			for i := range t.Rows {
				t.Rows[i].Cells = slices.Delete(t.Rows[i].Cells, column, column+1)
			}
		}
	}
	return t
}

// verdictWithNotes has beside a verdict all that qualifies it: the damage, errors, a known risk and the faults.
func (r Report) verdictWithNotes(i int) Cell {
	res := r.Result(i)
	damage := Cell{Text: strings.Join(append(findingTexts(res.ShownTrial().Findings), trouble(res)...), " · ")}
	if len(res.Detail.Witnesses) > 0 && r.Run.Status.Ended() {
		damage.Link = r.evidenceLink(i)
	}
	cell := verdictCell(res).with(damage).with(Cell{Text: ErrorsText(res), Tone: Bad}).with(Cell{Text: when(r.risk(i) != "", "but "+r.risk(i))})
	if r.missedMark(i) && r.Run.Status.Ended() && r.Flaws[i][0].Kind > judge.FlawErrors { // the cells have said the others
		cell = cell.with(Cell{Text: r.brief(i, 1), Tone: Warn})
	}
	for _, fault := range judge.Faults(r.Run, i) {
		cell = cell.with(Cell{Text: FaultText(fault)})
	}
	return cell
}

func findingTexts(findings audit.Findings) (all []string) {
	for _, f := range findings.Found() {
		all = append(all, f.Words()+" "+words.Count(findings.Of(f)))
	}
	return all
}

var places = map[judge.Place]Cell{
	judge.PlaceWon:      {Text: "first", Tone: Good, Badge: true},
	judge.PlaceTied:     {Text: "tied first", Tone: Good, Badge: true},
	judge.PlaceSlower:   {Text: "behind", Tone: Faint, Badge: true},
	judge.PlaceUnranked: {Text: "not ranked", Tone: Faint, Badge: true},
}

// standings says why each result that qualifies has its place, if it had rivals.
func (r Report) standings(at race) Section {
	t := Table{Name: "Standings", Layout: StandingsLayout, Columns: []Column{{Name: "Rank", Content: Figures}, {Name: "Strategy", Content: Words}, {Name: "Place", Content: Words}, {Name: "Why", Content: Prose}}}
	for _, s := range at.Standings()[:len(at.Qualified)] {
		t.Rows = append(t.Rows, Row{Cells: []Cell{
			{Text: unlessZero(float64(s.Rank))}, r.strategyCell(s.Result, nil), places[s.Place], {Text: at.reason(s)},
		}})
	}
	telling := len(t.Rows) > 0 && len(at.Point.Results) > 1 && (at.Tiers != nil || len(at.RuledOut) > 0) && r.Run.Kind != spec.Gauntlet
	return Section{ID: "recommendation", Heading: "Why", Blocks: blocksIf(telling, t)}
}

// ruledOut has a row for each strategy and reason, with the figures of the first point at which that applies.
func (r Report) ruledOut(races []race) Section {
	type ruling struct {
		at     race
		result int
	}
	var rulings []ruling
	for _, at := range races {
		for _, s := range at.Standings()[len(at.Qualified):][:len(at.RuledOut)] {
			rulings = append(rulings, ruling{at, s.Result})
		}
	}
	t := Table{Name: "Ruled out", Layout: StandingsLayout, Columns: []Column{{Name: "Strategy", Content: Words}, {Name: "Why", Content: Prose}}}
	for _, g := range groupBy(rulings, func(o ruling) string { return r.Result(o.result).Strategy + " " + r.brief(o.result, 1) }) {
		first, points := g.members[0], make([]race, len(g.members))
		for n, o := range g.members {
			points[n] = o.at
		}
		why := when(len(points) > 1, "at "+first.at.Point.Label+", it ") + first.at.whyRuledOut(first.result) + "."
		t.Rows = append(t.Rows, Row{Cells: []Cell{
			r.strategyCell(first.result, nil).with(Cell{Text: when(len(races) > 1, "at "+pointList(points))}), {Text: words.Capital(why)},
		}})
	}
	return Section{ID: "ruled-out", Heading: t.Name, Blocks: blocksIf(len(t.Rows) > 0 && len(r.Run.Results) > 1 && r.Run.Kind != spec.Gauntlet, t)}
}

// remarks is what else happened, without being a finding.
func (r Report) remarks(results []int) Section {
	t := Table{Name: "Also seen", Columns: []Column{{Name: "Strategy", Content: Words}, {Name: "Over all its trials", Content: Prose}}}
	for _, i := range results {
		if notes := Notes(r.Result(i)); len(notes) > 0 {
			t.Rows = append(t.Rows, Row{Cells: []Cell{r.strategyCell(i, results), {Text: words.Sentences(notes...)}}})
		}
	}
	return Section{ID: "also", Heading: t.Name, Blocks: blocksIf(len(t.Rows) > 0, t)}
}

func (r Report) costs(results []int) Table {
	t := Table{Name: "Cost per sale", Columns: append(columns(Words, "Cost per sale"),
		columns(Figures, "First attempts", "Retries, by cause", r.databaseOf(results)+" round trips", "Redis commands")...)}
	for _, i := range results {
		s := &r.Result(i).Summary
		first, again := words.None, Cell{Text: words.None}
		if attempts := s.Cost.Attempts; len(attempts) > 0 {
			first, again = words.Number(attempts[0].Value), retriesCell(s.RetriesPerSale.Median, attempts[1:])
		}
		t.Rows = append(t.Rows, Row{Cells: []Cell{
			r.strategyCell(i, results), {Text: first}, again, {Text: unlessZero(s.Cost.RoundTrips)}, {Text: unlessZero(s.Cost.RedisCommands)},
		}})
	}
	return t
}

// retriesCell gives the retries per sale as everywhere else, and each cause's share of them.
func retriesCell(perSale float64, causes []record.Part) Cell {
	if len(causes) == 0 {
		return Cell{Text: words.None}
	}
	var all float64
	for _, cause := range causes {
		all += cause.Value
	}
	var shares []string
	for _, cause := range causes {
		shares = append(shares, when(len(causes) > 1, words.Percent(stats.Ratio(cause.Value, all))+" ")+cause.Name)
	}
	return Cell{Text: words.Number(perSale), Asides: Texts(strings.Join(shares, ", "))}
}

func (r Report) trials(results []int) Section {
	var folds Folds
	for _, i := range results {
		res, fold := r.Result(i), r.about(i, results, Shut)
		t := Table{Name: "Trials of " + fold.Heading, Columns: append(columns(Words, "Trial", "Verdict", "Answers"),
			columns(Figures, "Units sold", "Counter", "Time", "Sales/s", "Requests/s", "Service p50", "Service p99", "Response p99", "Retries")...)}
		for n, trial := range res.Trials {
			var answers []string
			for _, o := range record.AllOutcomes {
				answers = append(answers, when(trial.Outcomes.Of(o) > 0, words.Count(trial.Outcomes.Of(o))+" "+record.OutcomeWords(o)))
			}
			t.Rows = append(t.Rows, Row{Cells: append([]Cell{
				Cell{Text: strconv.Itoa(n + 1)}.with(Cell{Text: when(n == res.Shown && len(res.Trials) > 1, "charted")}),
				Cell{Text: string(trial.Verdict), Verdict: trial.Verdict, Badge: true}.with(Cell{Text: strings.Join(findingTexts(trial.Findings), " · ")}),
			}, Texts(joined(", ", answers...), words.Count(trial.UnitsSold), words.Count(trial.StockLeft), words.MS(trial.ElapsedMS),
				words.Number(trial.DurableSalesPerS), words.Number(trial.RequestsPerS), words.MS(trial.ServiceMS.All().P50),
				words.MS(trial.ServiceMS.All().P99), words.MS(trial.ResponseMS.All().P99), words.Count(trial.Retries))...)})
		}
		fold.Blocks = []Block{t}
		folds = append(folds, fold)
	}
	return Section{ID: "trials", Heading: "The trials", Depth: Full, Blocks: blocksIf(len(folds) > 0, folds)}
}

// unlessZero spells a figure for which zero means that there was none.
func unlessZero(value float64) string {
	return orNone(value != 0, words.Number(value))
}

// countText spells the median of a count, such as retries, as a whole number.
func countText(e stats.Estimate) string {
	return orNone(e.N > 0, words.Count(int64(e.Median+0.5)))
}
