package report

import (
	"slices"
	"strconv"
	"strings"

	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// bySearch stands for a setting that the search for a limit sets anew for each probe.
const bySearch = "set by the search"

// settingValues lists the values that a setting took at some points, in their canonical spelling.
func settingValues(f spec.Field, points []spec.Settings) []string {
	values := make([]string, len(points))
	for i, s := range points {
		if values[i] = f.Get(s); s.FindLimit && f.SetBySearch() {
			values[i] = bySearch
		}
	}
	return distinct(values)
}

// readable spells a setting's values as the form does: "1,000 / 5,000".
func readable(f spec.Field, values []string) string {
	shown := make([]string, len(values))
	for i, value := range values {
		if n, err := strconv.Atoi(value); err == nil && f.Kind == spec.KindInt {
			value = words.Count(n)
		}
		shown[i] = ChoiceWords(value)
	}
	return strings.Join(shown, " / ")
}

var choiceWords = strings.NewReplacer("true", "on", "false", "off", "_", " ")

// ChoiceWords spells a value that is picked from a menu.
func ChoiceWords(value string) string { return choiceWords.Replace(value) }

// shapeKeys stand in front once they are set, as they change what a result is about.
var shapeKeys = []string{"database", "isolation", "stages", "hold", "hosts"}

// method is the settings and the environment of some results, and the few settings that stand under the title.
func (r Report) method(results []int, onePoint bool) (headline Facts, method Section) {
	const mostInHeadline, longestInHeadline = 9, 100
	points, own := r.Run.PointSettings(), spec.Overrides{}
	if onePoint {
		points, own = r.Settings[results[0]:results[0]+1], r.Result(results[0]).Point
	}
	// What makes the point comes first, then the basics, the shape of the sale and whatever is not at its default.
	var first, front, notable, marks, rest Facts
	basics, exploring := spec.Groups()[0].ID, r.Run.Kind == spec.Explore
	for _, f := range spec.Fields() {
		values := settingValues(f, points)
		switch fact := (Fact{f.Label, readable(f, values), f.Help}); {
		case exploring && !f.Explores():
		case own[f.Key] != "":
			first = append(first, fact)
		case f.Group == basics && !exploring, slices.Contains(shapeKeys, f.Key) && !slices.Equal(values, []string{f.Default}):
			front = append(front, fact)
		case exploring && f.Key == "must_survive" || !slices.Equal(values, []string{f.Default}):
			notable = append(notable, fact)
		case f.Key == "must_survive" || f.Key == "max_error_share": // the decision rests on them even at their defaults
			marks = append(marks, fact)
		default:
			rest = append(rest, fact)
		}
	}
	notable = slices.Concat(first, front, notable)
	headline = slices.DeleteFunc(slices.Clone(notable), func(f Fact) bool { return f.Value == bySearch || len(f.Value) > longestInHeadline })

	environment := Environment(r.Run.Environment)
	return headline[:min(len(headline), mostInHeadline)], Section{ID: "method", Heading: "Conditions", Blocks: []Block{
		SideBySide(filled([]Section{
			{Heading: "Settings", Look: Card, Blocks: []Block{
				append(notable, marks...),
				Section{Heading: words.Count(len(rest)) + " more, at their defaults", Look: Shut, Depth: Full, Blocks: []Block{rest}},
			}},
			{Heading: "Environment", Look: Card, Blocks: blocksIf(len(environment) > 0, environment)},
		})),
	}}
}

// again is the experiment as a command, without the labels that stand above.
func (r Report) again() Section {
	experiment := r.Run.Portable()
	experiment.Title, experiment.Notes, experiment.Tags, experiment.Story, experiment.Published = "", "", nil, spec.Story{}, nil
	return Section{ID: "again", Heading: "Run it again", Depth: Record, Blocks: []Block{Section{Look: Card, Blocks: []Block{
		Code{Language: Shell, Text: r.Run.Relayed(experiment.CommandLine())},
		Paragraph{Quiet: true, Text: "It leaves out what is at its default. The TOML export has every setting."},
	}}}}
}

// SettingRow is one setting in every run of a comparison.
type SettingRow struct {
	Key     string   `json:"key"`
	Label   string   `json:"label"`
	Values  []string `json:"values"` // per run
	Shown   []string `json:"-"`      // the same, as the form spells them
	Differs bool     `json:"differs"`
}

func settingRows(runs []*record.Run) []SettingRow {
	fields := spec.Fields()
	rows := make([]SettingRow, 1+len(fields))
	add := func(row *SettingRow, value, shown string) {
		row.Values, row.Shown = append(row.Values, value), append(row.Shown, shown)
		row.Differs = row.Differs || value != row.Values[0]
	}
	rows[0].Key, rows[0].Label = "strategies", "Strategies"
	for _, run := range runs {
		raced, points := strings.Join(slices.Sorted(slices.Values(run.Raced())), ", "), run.PointSettings()
		add(&rows[0], raced, raced)
		for i, f := range fields {
			values := settingValues(f, points)
			rows[1+i].Key, rows[1+i].Label = f.Key, f.Label
			add(&rows[1+i], strings.Join(values, " / "), readable(f, values))
		}
	}
	return rows
}
