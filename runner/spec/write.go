package spec

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Draft returns the experiment as it would be typed, with every setting that some point runs with.
func (e Experiment) Draft() Draft {
	values := make(map[string]string, len(fields))
	for _, f := range fields {
		values[f.Key] = f.Get(e.Settings)
	}
	if slices.ContainsFunc(e.stagesInstead(), Stages.Given) {
		maps.DeleteFunc(values, func(key, _ string) bool { return slices.Contains(stagedKeys, key) })
	}
	draft, _ := Draft{
		Kind: e.declaredKind(), Story: e.Story,
		Title: e.Title, Notes: e.Notes, Tags: slices.Clone(e.Tags), Strategies: slices.Clone(e.Strategies), Values: values,
		Sweep: slices.Clone(e.Sweep), Points: slices.Clone(e.Points), Published: slices.Clone(e.Published),
	}.WithoutUnused()
	return draft
}

// declaredKind leaves out a kind that follows from find_limit, so that the setting can be changed by itself.
func (e Experiment) declaredKind() ExperimentKind {
	if e.Kind.AsksWhatBreaks() || e.Kind == Explore {
		return e.Kind
	}
	return ""
}

// TOML returns the experiment as a file. It spells out the defaults too, so that
// it means the same to a release with other defaults.
func (e Experiment) TOML() []byte {
	var settings strings.Builder
	values := e.Draft().Values
	for _, g := range Groups() {
		used := slices.DeleteFunc(g.Fields, func(f Field) bool { return values[f.Key] == "" })
		settings.WriteString("\n# " + g.Title + "\n" + tomlLines(e.Settings.entries(used)))
	}
	return []byte(e.tomlAround(settings.String()))
}

// CommandLine returns a POSIX shell command that runs the experiment again.
// Points and published figures have no flags, so they go in as a file would.
func (e Experiment) CommandLine() string {
	changed, values := e.Settings.Changed(), e.Draft().Values
	maps.DeleteFunc(changed, func(key, _ string) bool { return values[key] == "" })
	command := "locklab run"
	if e.Kind == Explore {
		command = "locklab explore"
	}
	if len(e.Points) > 0 || len(e.Published) > 0 {
		// Text is written on one line, in quotes, so none of it can end the here-document.
		return command + " - <<'EOF'\n" + e.tomlAround(tomlLines(changed.entries())) + "EOF"
	}
	words := []string{command}
	flag := func(name, value string) {
		switch {
		case value == "":
		case value == "true" || value == "false" || value[0] == '-':
			words = append(words, "--"+name+"="+shellQuote(value))
		default:
			words = append(words, "--"+name, shellQuote(value))
		}
	}
	flag(keyStrategies, strings.Join(e.Strategies, ","))
	for _, f := range fields {
		flag(f.Flag(), changed[f.Key])
	}
	for _, axis := range e.Sweep {
		flag(keySweep, axis.String())
	}
	flag(keyTitle, e.Title)
	flag(keyTags, strings.Join(e.Tags, ","))
	flag(keyNotes, e.Notes)
	return strings.Join(words, " ")
}

var shellSafe = regexp.MustCompile(`^\w[\w.,=@-]*$`)

func shellQuote(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func (e Experiment) tomlAround(settings string) string {
	head := textEntries(keyTitle, e.Title, keyKind, string(e.declaredKind()),
		keyQuestion, e.Question, keyStory, e.Text, keyFix, e.Fix, keyNotes, e.Notes)
	head = append(head, namesEntry(keyTags, e.Tags)...)
	head = append(head, namesEntry(keyStrategies, e.Draft().Strategies)...)
	parts := []string{tomlLines(head), settings}
	if len(e.Sweep) > 0 {
		parts = append(parts, "\n[sweep]\n", tomlLines(e.Sweep.entries()))
	}
	for _, p := range e.Points {
		parts = append(parts, "\n[[points]]\n", tomlLines(p.entries()))
	}
	for _, p := range e.Published {
		parts = append(parts, "\n[[published]]\n",
			tomlLines(textEntries("strategy", p.Strategy, "point", p.Point, "figure", p.Figure, "source", p.Source)))
	}
	return strings.Join(parts, "")
}

func tomlLines(entries []entry) string {
	var lines strings.Builder
	for _, e := range entries {
		key := e.key
		if !bareKey.MatchString(key) {
			key = stringLiteral(key)
		}
		lines.WriteString(key + " = " + e.literal + "\n")
	}
	return lines.String()
}

// entry is a key with its value in the syntax that TOML and JSON share.
type entry struct{ key, literal string }

func (s Settings) entries(of []Field) []entry {
	entries := make([]entry, len(of))
	for i, f := range of {
		entries[i] = entry{f.Key, valueLiteral(f.Key, f.Get(s))}
	}
	return entries
}

func (o Overrides) entries() []entry {
	var entries []entry
	for _, key := range appendNew(o.Keys(), slices.Sorted(maps.Keys(o))...) {
		entries = append(entries, entry{key, valueLiteral(key, o[key])})
	}
	return entries
}

func (s Sweep) entries() []entry {
	var entries []entry
	for _, axis := range s {
		entries = append(entries, entry{axis.Key, listLiteral(axis.Values, func(v string) string { return valueLiteral(axis.Key, v) })})
	}
	return entries
}

func (p Point) entries() []entry {
	return slices.Concat(textEntries(keyName, p.Name, keyRole, string(p.Role)), namesEntry(keyStrategies, p.Strategies), p.Overrides.entries())
}

// textEntries takes keys and texts in turn, and leaves out the empty texts.
func textEntries(pairs ...string) []entry {
	var entries []entry
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			entries = append(entries, entry{pair[0], stringLiteral(pair[1])})
		}
	}
	return entries
}

func namesEntry(key string, names []string) []entry {
	if len(names) == 0 {
		return nil
	}
	return []entry{{key, listLiteral(names, stringLiteral)}}
}

func listLiteral(items []string, literal func(string) string) string {
	literals := make([]string, len(items))
	for i, item := range items {
		literals[i] = literal(item)
	}
	return "[" + strings.Join(literals, ", ") + "]"
}

var (
	bareKey   = regexp.MustCompile(`^\w+$`)
	bareValue = regexp.MustCompile(`^(true|false|(0|[1-9]\d*)(\.\d+)?)$`)
)

func valueLiteral(key, value string) string {
	switch f, _ := FindField(key); {
	case f.Kind == KindList:
		return listLiteral(HazardSet(value).Names(), stringLiteral)
	case f.Kind == KindStages:
		return listLiteral(Stages(value).Names(), stringLiteral)
	case f.Kind != KindDuration && bareValue.MatchString(value):
		return value
	default:
		return stringLiteral(value)
	}
}

func stringLiteral(text string) string {
	var literal strings.Builder
	encoder := json.NewEncoder(&literal)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(literal.String(), "\n")
}
