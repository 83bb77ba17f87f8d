package spec

import (
	"errors"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	toml "github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ParseTOML reads an experiment file. The error is Problems.
//
// It walks the library's syntax tree, which has what decoding would lose: the
// order of a sweep's axes, and numbers as they were typed (1.000 is ambiguous).
func ParseTOML(data []byte) (Draft, error) {
	text, err := decodeFile(data)
	if err != nil {
		return Draft{}, err
	}
	var parser toml.Parser
	parser.Reset([]byte(lineEnds.Replace(text)))
	root := &node{shape: table}
	for section := root; parser.NextExpression(); {
		switch e := parser.Expression(); e.Kind {
		case toml.Table:
			section = root.addTOML(e, node{shape: table})
		case toml.ArrayTable:
			section = root.addTOML(e, node{shape: list}).add(node{shape: table})
		default:
			section.addTOML(e, tomlValue(e.Value()))
		}
	}
	if syntax, failed := errors.AsType[*toml.ParserError](parser.Error()); failed {
		return Draft{}, tomlProblem(&parser, syntax)
	}
	return readDraft(*root)
}

func decodeFile(data []byte) (string, error) {
	if len(data) > MaxFileBytes {
		return "", refusal(keyExperiment, "is larger than the limit of %s", humanize.IBytes(MaxFileBytes))
	}
	text, err := DecodeText(data)
	if err != nil {
		return "", refusal(keyExperiment, "is not UTF-8 text; save it as UTF-8")
	}
	return text, nil
}

// DecodeText reads UTF-8, or whatever a byte order mark says.
func DecodeText(data []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	return string(text), err
}

func tomlValue(value *toml.Node) node {
	var n node
	switch children := value.Children(); value.Kind {
	case toml.Array:
		for n.shape = list; children.Next(); {
			n.add(tomlValue(children.Node()))
		}
	case toml.InlineTable:
		for n.shape = table; children.Next(); {
			n.addTOML(children.Node(), tomlValue(children.Node().Value()))
		}
	default:
		n.text = string(value.Data)
	}
	return n
}

// addTOML puts a value under the key of an expression, which may be dotted, and
// returns it there. A key that is given twice is added twice, for readDraft to refuse.
func (n *node) addTOML(e *toml.Node, value node) *node {
	for keys := e.Key(); keys.Next(); {
		child := node{shape: table}
		if keys.IsLast() {
			child = value
		}
		child.key = string(keys.Node().Data)
		at := -1
		if !keys.IsLast() || e.Kind == toml.ArrayTable {
			at = slices.IndexFunc(n.children, func(c node) bool { return c.key == child.key && c.shape == child.shape })
		}
		if at < 0 {
			n = n.add(child)
		} else {
			n = &n.children[at]
		}
	}
	return n
}

func (n *node) add(child node) *node {
	n.children = append(n.children, child)
	return &n.children[len(n.children)-1]
}

func tomlProblem(parser *toml.Parser, syntax *toml.ParserError) Problems {
	number := parser.Shape(parser.Range(syntax.Highlight)).Start.Line
	line := strings.Trim(strings.Split(string(parser.Data()), "\n")[number-1], " \t")
	assignment, _, _ := strings.Cut(line, "#")
	key, value, _ := strings.Cut(assignment, "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	switch {
	case strings.ContainsAny(line, "“”‘’"):
		return refusal(keyExperiment, `line %d (%s) has curly quotes; write plain ones: "`, number, clip(line))
	case strings.ContainsRune(line, '\u00a0'):
		return refusal(keyExperiment, "line %d (%s) has a no-break space; write a plain one", number, clip(line))
	case key != "" && value != "" && !strings.ContainsAny(key, " \t") && !strings.ContainsAny(assignment, `"'[]{}`):
		return refusal(clip(canonicalKey(key)), "line %d: TOML needs quotes around this value; write %s = %s", number, clip(key), quote(value))
	}
	return refusal(keyExperiment, "line %d (%s) is not valid TOML: %s", number, clip(line), clipTo(syntax.Message, 200))
}
