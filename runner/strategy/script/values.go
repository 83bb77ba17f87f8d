package script

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/lib/json"
	"go.starlark.net/starlark"

	"locklab/runner/probe"
)

// fixed is what the values that locklab gives a file have in common.
type fixed struct{}

func (fixed) Freeze()               {}
func (fixed) Truth() starlark.Bool  { return true }
func (fixed) Hash() (uint32, error) { return 0, errUnhashable }

var errUnhashable = errors.New("this value cannot be a key")

// answer is what buy returns.
type answer probe.Answer

const retry = answer(probe.Conflict)

var answerNames = map[answer]string{
	answer(probe.Sold): "SOLD", answer(probe.SoldOut): "SOLD_OUT", answer(probe.Duplicate): "DUPLICATE",
	retry: "RETRY", answer(probe.Failed): "FAILED", answer(probe.Unknown): "UNKNOWN",
}

func (a answer) String() string        { return answerNames[a] }
func (answer) Type() string            { return "answer" }
func (answer) Freeze()                 {}
func (answer) Truth() starlark.Bool    { return true }
func (a answer) Hash() (uint32, error) { return uint32(a), nil }

// order is what buy is given.
type order struct {
	fixed
	r *probe.Request
}

func (o order) String() string { return fmt.Sprintf("order(request = %d)", o.r.ID) }
func (order) Type() string     { return "order" }
func (order) AttrNames() []string {
	return []string{"buyer", "item", "items", "key", "quantity", "request"}
}

func (o order) Attr(name string) (starlark.Value, error) {
	switch name {
	case "request":
		return starlark.MakeInt(int(o.r.ID)), nil
	case "key":
		return starlark.MakeInt64(o.r.Key), nil
	case "buyer":
		return starlark.MakeInt(int(o.r.Buyer)), nil
	case "item":
		return starlark.MakeInt(int(o.r.Items[0])), nil
	case "quantity":
		return starlark.MakeInt(o.r.Quantity), nil
	case "items":
		items := make([]starlark.Value, len(o.r.Items))
		for i, item := range o.r.Items {
			items[i] = starlark.MakeInt(int(item))
		}
		return starlark.NewList(items), nil
	}
	return nil, nil
}

// row is one that a query returned: row.stock, row["stock"] and row[0] are the same, and it can be unpacked.
type row struct {
	fixed
	columns []string
	values  starlark.Tuple
}

func (row) Type() string                 { return "row" }
func (r row) AttrNames() []string        { return r.columns }
func (r row) Len() int                   { return len(r.values) }
func (r row) Iterate() starlark.Iterator { return r.values.Iterate() }

func (r row) String() string {
	parts := make([]string, len(r.values))
	for i, value := range r.values {
		parts[i] = r.columns[i] + " = " + value.String()
	}
	return "row(" + strings.Join(parts, ", ") + ")"
}

func (r row) Attr(name string) (starlark.Value, error) {
	if i := slices.Index(r.columns, name); i >= 0 {
		return r.values[i], nil
	}
	return nil, nil
}

func (r row) Get(key starlark.Value) (starlark.Value, bool, error) {
	i, err := starlark.AsInt32(key)
	if err != nil {
		i = slices.Index(r.columns, text(key))
	}
	if i < 0 || i >= len(r.values) {
		return nil, false, nil
	}
	return r.values[i], true, nil
}

// reply is a service's.
type reply struct {
	fixed
	status int
	body   string
}

func (r *reply) String() string {
	return fmt.Sprintf("reply(status = %d, body = %q)", r.status, r.body)
}
func (*reply) Type() string        { return "reply" }
func (*reply) AttrNames() []string { return []string{"body", "json", "status"} }

func (r *reply) Attr(name string) (starlark.Value, error) {
	switch name {
	case "status":
		return starlark.MakeInt(r.status), nil
	case "body":
		return starlark.String(r.body), nil
	case "json":
		return starlark.NewBuiltin("json", r.decode), nil
	}
	return nil, nil
}

func (r *reply) decode(thread *starlark.Thread, _ *starlark.Builtin, _ starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	value, err := starlark.Call(thread, json.Module.Members["decode"], starlark.Tuple{starlark.String(r.body)}, nil)
	if err != nil {
		return nil, fmt.Errorf("the reply, with status %d, is not JSON: %s", r.status, brief(starlark.String(r.body)))
	}
	return value, nil
}

func encode(thread *starlark.Thread, value starlark.Value) (string, error) {
	if encoded, is := encodeFlat(value); is {
		return encoded, nil
	}
	encoded, err := starlark.Call(thread, json.Module.Members["encode"], starlark.Tuple{value}, nil)
	if err != nil {
		return "", err
	}
	return text(encoded), nil
}

// encodeFlat is json.encode for the usual body, a dict of whole numbers and plain
// text, on which the library would spend a tenth of all that a call to a service costs.
func encodeFlat(value starlark.Value) (encoded string, is bool) {
	dict, is := value.(*starlark.Dict)
	if !is {
		return "", false
	}
	items := dict.Items()
	slices.SortFunc(items, func(a, b starlark.Tuple) int { return strings.Compare(text(a[0]), text(b[0])) })
	b := append(make([]byte, 0, 256), '{')
	for _, item := range items {
		if len(b) > 1 {
			b = append(b, ',')
		}
		if b, is = appendPlain(b, item[0]); !is {
			return "", false
		}
		b = append(b, ':')
		if n, whole := item[1].(starlark.Int); whole {
			b = append(b, n.String()...)
		} else if b, is = appendPlain(b, item[1]); !is {
			return "", false
		}
	}
	return string(append(b, '}')), true
}

// appendPlain quotes a string, if nothing in it needs escaping.
func appendPlain(b []byte, value starlark.Value) ([]byte, bool) {
	s, is := value.(starlark.String)
	is = is && !strings.ContainsFunc(string(s), func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' })
	return append(append(append(b, '"'), s...), '"'), is
}

// text is a value as str() gives it.
func text(value starlark.Value) string {
	switch v := value.(type) {
	case starlark.String:
		return string(v)
	case starlark.Bytes:
		return string(v)
	}
	return value.String()
}

// brief is the start of a value, for an error.
func brief(value starlark.Value) string {
	return fmt.Sprintf("%.120s", probe.Conceal(value.String()))
}

// fromGo makes a value of what a server returned.
func fromGo(value any) starlark.Value {
	switch v := value.(type) {
	case nil:
		return starlark.None
	case bool:
		return starlark.Bool(v)
	case int64:
		return starlark.MakeInt64(v)
	case float64:
		return starlark.Float(v)
	case string:
		return starlark.String(v)
	case []any:
		list := make([]starlark.Value, len(v))
		for i, element := range v {
			list[i] = fromGo(element)
		}
		return starlark.NewList(list)
	case map[string]any:
		dict := starlark.NewDict(len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			_ = dict.SetKey(starlark.String(key), fromGo(v[key])) // a string is always a valid key
		}
		return dict
	}
	return starlark.String(fmt.Sprint(value))
}
