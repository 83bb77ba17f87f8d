package templates

import (
	"strings"

	"locklab/runner/spec"
)

// setting is a field with the values that it took.
type setting struct {
	spec.Field
	value string
}

// settings lists what makes the point in view, the basics and whatever is not at its default; then the rest.
func (v RunView) settings() (notable, rest []setting) {
	text := v.Run.SettingText
	var own spec.Overrides
	if v.onePoint() {
		settings := v.Run.SettingsOf(v.points[v.Point].Results[0])
		text = func(field spec.Field) string { return field.Get(settings) }
		own = v.points[v.Point].Overrides
	}
	var first []setting
	defaults, basics := spec.Defaults(), spec.Groups()[0].ID
	for _, field := range spec.Fields() {
		switch s := (setting{field, text(field)}); {
		case own[field.Key] != "":
			first = append(first, s)
		case field.Group == basics || s.value != field.Get(defaults):
			notable = append(notable, s)
		default:
			rest = append(rest, s)
		}
	}
	return append(first, notable...), rest
}

const mostSettingsInHead = 9

// scale is the question in a line: "stock 100 · requests 1000 · ...".
func scale(notable []setting) string {
	notable = notable[:min(len(notable), mostSettingsInHead)]
	texts := make([]string, len(notable))
	for i, s := range notable {
		texts[i] = s.Key + "\u00a0" + s.value
	}
	return strings.Join(texts, " · ")
}
