package probe

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/redis/rueidis"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/http"
	"locklab/runner/target/redis"
	"locklab/runner/words"
)

// Every statement is recorded, since nobody knows yet which request will prove something. That
// costs a few bytes appended to a buffer; only what is kept is put into words, after the trial.

const (
	maxMessages  = 200    // of one request; a longer one is no example
	maxValues    = 8      // shown of a list
	maxWords     = 20     // shown of a command
	maxWord      = 64     // bytes
	maxText      = 300    // bytes of a URL or a body
	maxStatement = 20_000 // bytes
	maxLine      = 400    // bytes of a statement on a timeline, before its values

	separator = "\x00" // ends each value
)

// source is a statement or script without its values.
type source struct{ to, text, line string }

func newSource(to, text string) *source {
	text = printable(Conceal(text))
	line := strings.Join(strings.Fields(text), " ")
	if len(line) > maxLine {
		line = line[:strings.LastIndexByte(line[:maxLine], ' ')+1] + "…"
	}
	return &source{to, text, line}
}

// sourceOf numbers each ? on the statement's line, where the values are put in their places.
func sourceOf(database spec.Database, s *target.Statement) *source {
	numbered := s.Text
	if len(s.Order) > 0 {
		var text strings.Builder
		for i := 0; i < len(s.Order) && text.Len() < maxStatement; i++ {
			fmt.Fprintf(&text, "%s$%d", s.Parts[i], i+1)
		}
		numbered = text.String() + s.Parts[len(s.Order)]
	}
	from := newSource(database.Name(), numbered)
	from.text = printable(Conceal(s.Text))
	return from
}

// printable makes a user's text fit to be stored and shown.
func printable(text string) string {
	if len(text) > maxStatement {
		text = text[:maxStatement] + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text, ""))
}

// The values of these are the command's words.
var plainCommand, subscription = &source{to: redis.Name}, &source{to: redis.Name}

// sent is a statement or command as it went out.
type sent struct {
	source *source
	values []byte
}

// message is what was sent and its reply, or a note of what happened inside the application.
type message struct {
	sent
	reply []byte
	note  string
}

// transcript is what a task has said during its request, or its round.
type transcript struct {
	messages  []message
	partial   bool
	last      sent
	lastReply []byte
	buffer    []byte // is only appended to, so what points into it stays true
}

// write returns what fill appends.
func (t *transcript) write(fill func(b []byte) []byte) []byte {
	if cap(t.buffer) < 256 {
		t.buffer = make([]byte, 0, 2048)
	}
	text := fill(t.buffer)
	t.buffer = text[len(text):]
	return text
}

func (t *transcript) said(m message) {
	if t.partial = t.partial || len(t.messages) == maxMessages; !t.partial {
		t.messages = append(t.messages, m)
	}
	if m.source != nil && m.source != subscription {
		t.last, t.lastReply = m.sent, m.reply
	}
}

// Note adds to the conversation something that happens inside the application.
func (t *Task) Note(text string) {
	if t.err == nil {
		t.locked(func() { t.said(message{note: text}) })
	}
}

func (t *Task) saidToDatabase(s *statement, args, into []any, reply target.Reply, err error) sent {
	t.mu.Lock()
	defer t.mu.Unlock()
	m := message{sent: sent{s.source, t.write(func(b []byte) []byte {
		for i := range cmp.Or(len(s.Order), len(args)) {
			if s.Order != nil { // in the order of the placeholders
				i = s.Order[i]
			}
			if i >= 0 && i < len(args) {
				b = append(appendValue(b, reflect.ValueOf(args[i])), separator...)
			}
		}
		return b
	})}}
	m.reply = t.write(func(b []byte) []byte {
		own := target.RowsIn(into)
		switch {
		case err != nil:
			return append(append(b, "error "...), words.SQLState(target.RefusalOf(err).Code)...)
		case s.Control(), s.Kind == history.OpLock && (len(into) == 0 || s.Parts == nil), s.Verb == "CREATE", s.Verb == "ALTER", s.Verb == "SET":
			return b
		case len(reply.Columns) == 0 && reply.Rows == 1:
			return append(b, "1 row"...)
		case len(reply.Columns) == 0, own != nil && reply.Rows > 1:
			return append(strconv.AppendInt(b, int64(reply.Rows), 10), " rows"...)
		case own != nil:
			into = own.Values
		}
		for i, column := range reply.Columns {
			b = appendValue(append(append(comma(b, i), column...), " = "...), reflect.ValueOf(into[i]))
		}
		return b
	})
	t.said(m)
	return m.sent
}

func comma(b []byte, i int) []byte {
	if i > 0 {
		return append(b, ", "...)
	}
	return b
}

// appendList writes the first few of n values.
func appendList(b []byte, n int, value func(b []byte, i int) []byte) []byte {
	b = append(b, '[')
	for i := range min(n, maxValues) {
		b = value(comma(b, i), i)
	}
	if n > maxValues {
		b = append(strconv.AppendInt(append(b, ", … "...), int64(n-maxValues), 10), " more"...)
	}
	return append(b, ']')
}

func appendValue(b []byte, v reflect.Value) []byte {
	switch v = reflect.Indirect(v); {
	case !v.IsValid():
		return append(b, "NULL"...)
	case v.Kind() == reflect.Interface:
		return appendValue(b, v.Elem())
	case v.CanInt():
		return strconv.AppendInt(b, v.Int(), 10)
	case v.Kind() == reflect.String:
		return appendWord(b, v.String())
	case v.Kind() == reflect.Slice:
		return appendList(b, v.Len(), func(b []byte, i int) []byte { return appendValue(b, v.Index(i)) })
	case v.Kind() == reflect.Map:
		text, _ := json.Marshal(v.Interface()) // it came as JSON
		return appendWord(b, string(text))
	default:
		return appendWord(b, fmt.Sprint(v))
	}
}

func appendWord(b []byte, word string) []byte { return appendText(b, word, maxWord) }

// appendText writes the start of a text, in hexadecimal if it cannot be printed.
func appendText(b []byte, text string, most int) []byte {
	text = Conceal(text)
	shown := text[:min(len(text), most)]
	for len(shown) < len(text) && len(shown) > most-utf8.UTFMax && !utf8.RuneStart(text[len(shown)]) {
		shown = shown[:len(shown)-1]
	}
	if strings.ContainsFunc(shown, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		shown = shown[:min(len(shown), most/2)]
		b = hex.AppendEncode(append(b, "0x"...), []byte(shown))
	} else {
		b = append(b, shown...)
	}
	if len(shown) < len(text) {
		b = append(b, "…"...)
	}
	return b
}

func (t *Task) saidToService(call http.Call, reply http.Reply, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	m := message{sent: sent{httpCall, t.write(func(b []byte) []byte {
		b = append(appendText(append(append(b, call.Method...), ' '), call.URL, maxText), separator...)
		for _, header := range call.Headers {
			b = append(appendWord(append(appendWord(b, header[0]), ": "...), header[1]), separator...)
		}
		if call.Body != "" {
			b = append(appendText(b, call.Body, maxText), separator...)
		}
		return b
	})}}
	m.reply = t.write(func(b []byte) []byte { return appendAnswer(b, reply, err) })
	t.said(m)
}

func appendAnswer(b []byte, reply http.Reply, err error) []byte {
	if err != nil {
		return appendText(b, cmp.Or(errors.Unwrap(err), err).Error(), maxText)
	}
	return appendText(append(strconv.AppendInt(b, int64(reply.Status), 10), ' '), strings.TrimSpace(reply.Body), maxText)
}

func (t *Task) sayingToRedis(from *source, words []string) sent {
	t.mu.Lock()
	defer t.mu.Unlock()
	return sent{from, t.write(func(b []byte) []byte {
		for i, word := range words[:min(len(words), maxWords)] {
			if b = appendWord(b, strings.TrimPrefix(word, t.prefix)); i == maxWords-1 && len(words) > maxWords {
				b = fmt.Appendf(b, ", … %d more", len(words)-maxWords)
			}
			b = append(b, separator...)
		}
		return b
	})}
}

func (t *Task) saidToRedis(s sent, result rueidis.RedisResult) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.said(message{sent: s, reply: t.write(func(b []byte) []byte {
		reply, err := result.ToMessage()
		switch {
		case err != nil && !rueidis.IsRedisNil(err):
			return appendWord(b, err.Error())
		case s.source == subscription:
			return b
		}
		return t.appendReply(b, &reply)
	})})
}

func (t *Task) appendReply(b []byte, reply *rueidis.RedisMessage) []byte {
	switch {
	case reply.IsNil():
		return append(b, "nil"...)
	case reply.IsInt64():
		n, _ := reply.ToInt64()
		return strconv.AppendInt(b, n, 10)
	case reply.IsArray():
		list, _ := reply.ToArray()
		return appendList(b, len(list), func(b []byte, i int) []byte { return t.appendReply(b, &list[i]) })
	case reply.IsMap():
		values, _ := reply.ToMap()
		for i, key := range slices.Sorted(maps.Keys(values)) {
			value := values[key]
			b = t.appendReply(append(appendWord(comma(b, i), strings.TrimPrefix(key, t.prefix)), ": "...), &value)
		}
		return b
	default:
		text, _ := reply.ToString()
		return appendWord(b, text)
	}
}

func (s sent) list() []string {
	values := strings.Split(string(s.values), separator)
	return values[:len(values)-1]
}

var placeholders = map[string]string{spec.Postgres.Name(): "$", spec.MySQL.Name(): "?"}

// spell puts a conversation into words.
func spell(messages []message) (spelt []record.Message) {
	for _, m := range messages {
		if m.source == nil {
			spelt = append(spelt, record.Message{Text: printable(Conceal(m.note))})
			continue
		}
		out, values := record.Message{To: m.source.to, Text: m.source.text, Reply: Conceal(strings.TrimSpace(string(m.reply)))}, m.list()
		switch {
		case placeholders[out.To] != "":
			for i, value := range values {
				out.Values = append(out.Values, fmt.Sprintf("%s%d = %s", placeholders[out.To], i+1, value))
			}
		case out.To == http.Name:
			out.Text, out.Values = values[0], values[1:]
		case out.Text == "":
			out.Text = strings.Join(values, " ")
		default: // a script's first word is its number of keys
			keys, _ := strconv.Atoi(values[0])
			keys = min(keys, len(values)-1)
			out.Values = redis.ScriptValues(values[1:1+keys], values[1+keys:])
		}
		spelt = append(spelt, out)
	}
	return spelt
}

// withStatements gives each op its statement, on one line and with the values in place.
func withStatements(steps []step) []history.Op {
	ops := make([]history.Op, len(steps))
	shared := map[*byte]string{} // by the requests of a batch
	for i, s := range steps {
		if ops[i] = s.Op; s.Value == history.NoValue && len(s.reply) > 0 {
			const mostShown = 40
			ops[i].Note += fmt.Sprintf(" → %.*s", mostShown, strings.Join(strings.Fields(Conceal(string(s.reply))), " "))
		}
		switch {
		case s.source == nil:
		case len(s.values) == 0:
			ops[i].Statement = s.source.line
		default:
			if shared[&s.values[0]] == "" {
				shared[&s.values[0]] = s.oneLine()
			}
			ops[i].Statement = shared[&s.values[0]]
		}
	}
	return ops
}

func (s sent) oneLine() string {
	values := s.list()
	switch {
	case s.source.text == "":
		return strings.Join(values, " ")
	case s.source.to == redis.Name:
		return `EVAL "` + s.source.line + `" ` + strings.Join(values, " ")
	}
	parts := strings.Split(s.source.line, "$")
	for i, part := range parts[1:] {
		rest := strings.TrimLeft(part, "0123456789")
		if n, _ := strconv.Atoi(part[:len(part)-len(rest)]); n > 0 && n <= len(values) {
			value := values[n-1]
			if s.source.to == spec.MySQL.Name() && strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]") { // a list stands for its values
				value = strings.NewReplacer("[", "(", "]", ")").Replace(value[1 : len(value)-1])
			}
			parts[i+1] = value + rest
		} else {
			parts[i+1] = "$" + part
		}
	}
	return strings.Join(parts, "")
}
