package spec

import (
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// ParseJSON reads an experiment as the API takes it. The error is Problems.
func ParseJSON(data []byte) (Draft, error) {
	text, err := decodeFile(data)
	if err != nil {
		return Draft{}, err
	}
	root, err := jsonTree(text)
	if err != nil {
		return Draft{}, refusal(keyExperiment, "is not valid JSON: %v", err)
	}
	if root.shape != table {
		return Draft{}, refusal(keyExperiment, `must be a JSON object, such as {"stock": 100}`)
	}
	return readDraft(root)
}

// jsonTree goes by tokens because decoding into a map would lose the order of
// keys and hide a repeated one.
func jsonTree(text string) (node, error) {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	root, err := jsonNode(decoder)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return node{}, errors.New("it ends too early")
	}
	read := text[:decoder.InputOffset()]
	if syntax, is := errors.AsType[*jsontext.SyntacticError](err); is {
		if read, err = text[:syntax.ByteOffset], syntax.Err; lastComma.MatchString(text[len(read):]) {
			err = errors.New("JSON allows no comma after the last entry")
		}
	} else if err == nil && strings.TrimSpace(text[len(read):]) != "" {
		err = errors.New("more follows the end of the object")
	}
	if err != nil {
		return node{}, fmt.Errorf("line %d, near %s: %w", strings.Count(read, "\n")+1, quote(text[max(0, len(read)-20):]), err)
	}
	return root, nil
}

var lastComma = regexp.MustCompile(`^,\s*[\]}]`)

func jsonNode(decoder *jsontext.Decoder) (n node, err error) {
	token, err := decoder.ReadToken()
	end := jsontext.KindEndArray
	switch kind := token.Kind(); {
	case err != nil, kind == jsontext.KindNull:
		return node{}, err
	case kind == jsontext.KindBeginObject:
		n.shape, end = table, jsontext.KindEndObject
	case kind == jsontext.KindBeginArray:
		n.shape = list
	default:
		return node{text: token.String()}, nil // a number stays as it was typed
	}
	if decoder.StackDepth() > maxDepth {
		return node{}, errors.New("it is nested too deeply")
	}
	for decoder.PeekKind() != end {
		var key node
		if n.shape == table {
			if key, err = jsonNode(decoder); err != nil {
				return node{}, err
			}
		}
		child, err := jsonNode(decoder)
		if err != nil {
			return node{}, err
		}
		child.key = key.text
		n.children = append(n.children, child)
	}
	_, err = decoder.ReadToken()
	return n, err
}

// MarshalJSON writes every setting under its key.
func (s Settings) MarshalJSON() ([]byte, error) { return jsonObject(s.entries(fields)), nil }

// UnmarshalJSON reads stored settings. One that was added after they were
// stored gets its default.
func (s *Settings) UnmarshalJSON(data []byte) error {
	var values Overrides
	if err := values.UnmarshalJSON(data); err != nil {
		return err
	}
	*s = defaults
	for _, f := range fields {
		if text := values[f.Key]; text != "" && text != f.Default {
			if err := f.read(s, text); err != nil {
				return fmt.Errorf("%s: %w", f.Key, err)
			}
		}
	}
	*s = s.staged()
	return nil
}

// MarshalJSON writes the overrides in the order of the settings.
func (o Overrides) MarshalJSON() ([]byte, error) { return jsonObject(o.entries()), nil }

// UnmarshalJSON reads an object of bare or quoted values, and lists of names.
func (o *Overrides) UnmarshalJSON(data []byte) error {
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	*o = make(Overrides, len(raw))
	for key, value := range raw {
		text := string(value)
		switch value[0] {
		case '"':
			if err := json.Unmarshal(value, &text); err != nil {
				return err
			}
		case '[':
			text = respell(key, text)
		}
		(*o)[key] = text
	}
	return nil
}

// respell gives a list its canonical spelling. Any other value is stored in that already,
// and a bad one is left for Resolve to refuse.
func respell(key, text string) string {
	if f, _ := FindField(key); f.listed() {
		if canonical, err := f.Parse(text); err == nil {
			return canonical
		}
	}
	return text
}

// MarshalJSON writes the axes in their order.
func (s Sweep) MarshalJSON() ([]byte, error) { return jsonObject(s.entries()), nil }

// UnmarshalJSON keeps the order of the axes.
func (s *Sweep) UnmarshalJSON(data []byte) error {
	err := unmarshalTree(data, s, (*reader).sweep)
	for _, axis := range *s {
		for i, value := range axis.Values {
			axis.Values[i] = respell(axis.Key, value)
		}
		if len(*s) > MaxAxes || len(axis.Values) > MaxAxisValues {
			return refusal(keySweep, "has more than %d settings or more than %d values of one", MaxAxes, MaxAxisValues)
		}
	}
	return err
}

// MarshalJSON writes the name, strategies and overrides side by side.
func (p Point) MarshalJSON() ([]byte, error) { return jsonObject(p.entries()), nil }

// UnmarshalJSON reads what MarshalJSON writes.
func (p *Point) UnmarshalJSON(data []byte) error {
	err := unmarshalTree(data, p, (*reader).point)
	for key, value := range p.Overrides {
		p.Overrides[key] = respell(key, value)
	}
	return err
}

func unmarshalTree[T any](data []byte, into *T, read func(*reader, node) T) error {
	root, err := jsonTree(string(data))
	if err != nil {
		return err
	}
	var r reader
	*into = read(&r, root)
	return r.problems.err()
}

func jsonObject(entries []entry) []byte {
	members := make([]string, len(entries))
	for i, e := range entries {
		members[i] = stringLiteral(e.key) + ":" + e.literal
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}
