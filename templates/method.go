package templates

import (
	"slices"
	"strconv"
	"strings"

	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// setting is a field with the values that it took.
type setting struct {
	spec.Field
	value string
}

// settings lists what makes the point in view, the basics and whatever is not at its default; then the rest.
func (v RunView) settings() (notable, rest []setting) {
	text := func(field spec.Field) string { return report.SettingText(v.Run, field) }
	var own spec.Overrides
	if v.onePoint() {
		text = func(field spec.Field) string { return report.SettingTextAt(v.Run, field, v.points[v.Point].Results[0]) }
		own = v.points[v.Point].Overrides
	}
	var first []setting
	defaults, basics := spec.Defaults(), spec.Groups()[0].ID
	for _, field := range spec.Fields() {
		value := text(field)
		switch s := (setting{field, readable(field.Key, value)}); {
		case own[field.Key] != "":
			first = append(first, s)
		case field.Group == basics || value != field.Get(defaults):
			notable = append(notable, s)
		default:
			rest = append(rest, s)
		}
	}
	return append(first, notable...), rest
}

// headline is the settings that stand under the title. A search for the limit sizes its own sales.
func (v RunView) headline(notable []setting) []setting {
	const most = 9
	head := slices.DeleteFunc(slices.Clone(notable), func(s setting) bool {
		return v.Run.Settings.FindLimit && report.SetBySearch(s.Field)
	})
	return head[:min(len(head), most)]
}

// readable spells a setting's values, "1000 / 5000", as the form and the tables do.
func readable(key, text string) string {
	field, _ := spec.FindField(key)
	values := strings.Split(text, " / ")
	for i, value := range values {
		if n, err := strconv.Atoi(value); err == nil && field.Kind == spec.KindInt {
			values[i] = words.Count(n)
		} else if field.Kind == spec.KindBool || field.Choices != nil {
			values[i] = ChoiceWords(value)
		}
	}
	return strings.Join(values, " / ")
}

var choiceWords = strings.NewReplacer("true", "on", "false", "off", "_", " ", ",", ", ")

// ChoiceWords spells a value that is picked from a menu.
func ChoiceWords(value string) string { return choiceWords.Replace(value) }
