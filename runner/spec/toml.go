package spec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ParseTOML reads an experiment file. The error is Problems.
func ParseTOML(data []byte) (Draft, error) {
	text, err := decodeFile(data)
	if err != nil {
		return Draft{}, err
	}
	text = plainSpaces(lineEnds.Replace(text))
	if tooDeep(text) {
		return Draft{}, refusal(keyExperiment, "is nested too deeply")
	}
	var root map[string]any
	meta, err := toml.Decode(text, &root)
	if err != nil {
		return Draft{}, tomlProblem(text, err)
	}
	return readDraft(newTOMLDocument(text, meta).node("", root))
}

func decodeFile(data []byte) (string, error) {
	if len(data) > MaxFileBytes {
		return "", refusal(keyExperiment, "is larger than the limit of %s", humanize.IBytes(MaxFileBytes))
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return "", refusal(keyExperiment, "is not UTF-8 text; save it as UTF-8")
	}
	return string(text), nil
}

var (
	// A value such as 2ms or 1,000, which TOML takes only in quotes.
	bareAssignment  = regexp.MustCompile(`^\s*([\w-]+)\s*=\s*([^\s"'\[{#][^#]*?)\s*(#.*)?$`)
	stringOrComment = regexp.MustCompile(`"""(?s:.*?)"""|'''(?s:.*?)'''|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*`)
	stringOrSpace   = regexp.MustCompile(stringOrComment.String() + `|\p{Zs}`)
	threeDecimals   = regexp.MustCompile(`\b[1-9]\d{0,2}\.\d{3}\b`)
)

// plainSpaces mends the no-break spaces of a file that was copied from a wiki
// or a chat, where TOML has no use for them.
func plainSpaces(text string) string {
	return stringOrSpace.ReplaceAllStringFunc(text, func(match string) string {
		if strings.TrimSpace(match) == "" {
			return " "
		}
		return match
	})
}

// tooDeep spares the TOML library what costs it time and memory by the square
// of the depth: endless dotted keys and inline tables.
func tooDeep(text string) bool {
	structure := stringOrComment.ReplaceAllString(text, "")
	for line := range strings.Lines(structure) {
		if strings.Count(line, ".") > maxTOMLNesting {
			return true
		}
	}
	return strings.Count(structure, "{") > maxTOMLNesting
}

func tomlProblem(text string, err error) Problems {
	syntax, isSyntax := errors.AsType[toml.ParseError](err)
	lines := strings.Split(text, "\n")
	if !isSyntax || syntax.Position.Line < 1 || syntax.Position.Line > len(lines) {
		return refusal(keyExperiment, "is not valid TOML: %s", quote(err.Error()))
	}
	number := syntax.Position.Line
	line := strings.TrimSpace(lines[number-1])
	where := fmt.Sprintf("line %d (%s)", number, clip(line))
	bare := bareAssignment.FindStringSubmatch(line)
	switch _, alone := toml.Decode(line, new(map[string]any)); {
	case strings.ContainsAny(line, "“”‘’"):
		return refusal(keyExperiment, `%s has curly quotes; write plain ones: "`, where)
	case bare != nil && alone != nil:
		return refusal(clip(canonicalKey(bare[1])), "line %d: TOML needs quotes around this value; write %s = %s", number, clip(bare[1]), quote(bare[2]))
	default:
		return refusal(keyExperiment, "%s is not valid TOML: %s", where, clipTo(syntax.Message, 200))
	}
}

// tomlDocument restores what decoding into a map loses.
type tomlDocument struct {
	order map[string]int // of the sweep's axes
	// spelling has the floats written like 1.000, which may have been meant as thousands.
	spelling map[float64]string
}

func newTOMLDocument(text string, meta toml.MetaData) tomlDocument {
	doc := tomlDocument{order: map[string]int{}, spelling: map[float64]string{}}
	for i, key := range meta.Keys() {
		if len(key) == 2 && fold(key[0]) == keySweep {
			doc.order[key[1]] = i
		}
	}
	for _, literal := range threeDecimals.FindAllString(text, -1) {
		n, _ := strconv.ParseFloat(literal, 64)
		doc.spelling[n] = literal
	}
	return doc
}

func (doc tomlDocument) node(key string, value any) node {
	n := node{key: key}
	switch v := value.(type) {
	case map[string]any:
		n.shape = table
		for key, member := range v {
			n.children = append(n.children, doc.node(key, member))
		}
		slices.SortFunc(n.children, func(a, b node) int {
			return cmp.Or(cmp.Compare(doc.order[a.key], doc.order[b.key]), cmp.Compare(a.key, b.key))
		})
	case []map[string]any:
		n.shape, n.children = list, tomlItems(doc, v)
	case []any:
		n.shape, n.children = list, tomlItems(doc, v)
	case float64:
		n.text = cmp.Or(doc.spelling[v], fmt.Sprint(v))
	case time.Time:
		n.text = strings.TrimSuffix(v.Format(time.DateTime), " 00:00:00")
	default:
		n.text = fmt.Sprint(v)
	}
	return n
}

func tomlItems[T any](doc tomlDocument, items []T) []node {
	nodes := make([]node, len(items))
	for i, item := range items {
		nodes[i] = doc.node("", item)
	}
	return nodes
}
