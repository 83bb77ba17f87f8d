package spec

import "strings"

// node is a value of a TOML or JSON document, with scalars as they were typed
// and the members of a table in their order. One reader serves both formats.
type node struct {
	shape    shape
	key      string // if it is a member of a table
	text     string // of a scalar; "" for null
	children []node
}

type shape int

const (
	scalar shape = iota
	list
	table
)

// value is the node as the setting with that key would be typed. A list or table that the
// setting does not take gives something that it refuses, so that the key is reported with the other bad ones.
func (n node) value(key string) string {
	if f, _ := FindField(key); f.listed() && n.shape == list {
		var names []string
		for _, item := range n.children {
			names = append(names, item.value(""))
		}
		return "[" + strings.Join(names, ", ") + "]"
	}
	return [...]string{scalar: n.text, list: "[…]", table: "{…}"}[n.shape]
}

func (n node) isNull() bool { return n.shape == scalar && n.text == "" }

// reader turns a document into a draft. It complains only of the document's
// shape; the values are for Resolve to judge.
type reader struct{ problems Problems }

func readDraft(root node) (Draft, error) {
	var r reader
	d := Draft{Values: map[string]string{}}
	for _, m := range r.members(flattenSettings(root), keyExperiment) {
		switch fold(m.key) {
		case keyKind:
			d.Kind = ExperimentKind(r.text(m, keyKind))
		case keyQuestion:
			d.Story.Question = r.text(m, keyQuestion)
		case keyStory:
			d.Story.Text = r.text(m, keyStory)
		case keyFix:
			d.Story.Fix = r.text(m, keyFix)
		case keyTitle:
			d.Title = r.text(m, keyTitle)
		case keyNotes:
			d.Notes = r.text(m, keyNotes)
		case keyTags:
			d.Tags = r.names(m, keyTags)
		case keyStrategies:
			d.Strategies = r.names(m, keyStrategies)
		case keySweep:
			d.Sweep = r.sweep(m)
		case keyPoints:
			d.Points = r.readEach(m, keyPoints, r.point)
		case keyPublished:
			d.Published = r.readEach(m, keyPublished, r.published)
		default:
			d.Values[canonicalKey(m.key)] = m.value(m.key)
		}
	}
	return d, r.problems.err()
}

// flattenSettings lifts the members of a "settings" table, where a run's JSON
// has them, to the top level.
func flattenSettings(root node) node {
	flat := node{shape: root.shape, text: root.text}
	for _, m := range root.children {
		if m.shape == table && fold(m.key) == keySettings {
			flat.children = append(flat.children, m.children...)
		} else {
			flat.children = append(flat.children, m)
		}
	}
	return flat
}

// members returns those of a table, and refuses a key that it holds twice in any spelling.
func (r *reader) members(n node, key string) []node {
	if n.shape != table {
		if !n.isNull() {
			r.problems.add(key, "must be a table of keys and values (in JSON, an object)")
		}
		return nil
	}
	seen := make(map[string]bool, len(n.children))
	for _, m := range n.children {
		folded := fold(m.key)
		if seen[folded] {
			r.problems.add(clip(canonicalKey(m.key)), "is given twice; keep one")
		}
		seen[folded] = true
	}
	return n.children
}

func (r *reader) text(n node, key string) string {
	if n.shape != scalar {
		r.problems.add(key, "%s must be one piece of text, not a list or table", clip(n.key))
	}
	return n.text
}

// names reads a list of words, or one text with commas between them.
func (r *reader) names(n node, key string) []string {
	if n.shape == scalar {
		return SplitList(n.text)
	}
	names := []string{}
	for _, item := range n.children {
		if n.shape != list || item.shape != scalar {
			r.problems.add(key, `%s must be a list of names, such as ["a", "b"]`, clip(n.key))
		}
		names = append(names, item.text)
	}
	return names
}

func (r *reader) sweep(n node) Sweep {
	var sweep Sweep
	for _, m := range r.members(n, keySweep) {
		axis := Axis{Key: canonicalKey(m.key)}
		if m.shape == list {
			for _, item := range m.children {
				axis.Values = append(axis.Values, item.value(m.key))
			}
		} else {
			axis = r.axis(m.key, m.value(m.key))
		}
		sweep = append(sweep, axis)
	}
	return sweep
}

func (r *reader) readEach[T any](n node, key string, read func(node) T) []T {
	if n.shape != list {
		if !n.isNull() {
			r.problems.add(key, "must be a list; in TOML, start each entry with [[%s]]", key)
		}
		return nil
	}
	var all []T
	for _, item := range n.children {
		all = append(all, read(item))
	}
	return all
}

func (r *reader) point(n node) Point {
	p := Point{Overrides: Overrides{}}
	for _, m := range r.members(n, keyPoints) {
		switch fold(m.key) {
		case keyRole:
			p.Role = Role(r.text(m, keyPoints))
		case keyName:
			p.Name = r.text(m, keyPoints)
		case keyStrategies:
			p.Strategies = r.names(m, keyPoints)
		default:
			p.Overrides[canonicalKey(m.key)] = m.value(m.key)
		}
	}
	return p
}

func (r *reader) published(n node) Published {
	var p Published
	targets := map[string]*string{"strategy": &p.Strategy, "point": &p.Point, "figure": &p.Figure, "source": &p.Source}
	for _, m := range r.members(n, keyPublished) {
		if target, known := targets[fold(m.key)]; known {
			*target = r.text(m, keyPublished)
		} else {
			r.problems.add(keyPublished, "%s is not one of strategy, point, figure and source", quote(m.key))
		}
	}
	return p
}
