package script

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"locklab/runner/probe"
	"locklab/runner/target/http"
)

// builtins are the names that a file may use beside Starlark's own. Each call to a server is one of the probe's.
var builtins = func() starlark.StringDict {
	names := starlark.StringDict{
		"db": module("db", map[string]function{"exec": sending((*caller).exec), "value": sending((*caller).value), "query": sending((*caller).query)}),
		"redis": module("redis", map[string]function{
			"call": sending((*caller).redisCall), "eval": sending((*caller).redisEval), "key": (*caller).redisKey,
		}),
		"http":  module("http", map[string]function{"get": method("GET"), "post": method("POST"), "put": method("PUT"), "patch": method("PATCH"), "delete": method("DELETE")}),
		"work":  builtin("work", sending((*caller).work)),
		"sleep": builtin("sleep", sending((*caller).sleep)),
		"env":   builtin("env", (*caller).env),
		"read":  builtin("read", (*caller).read),
		"json":  json.Module,
	}
	for answer, name := range answerNames {
		names[name] = answer
	}
	return names
}()

// arguments are those of one call.
type arguments struct {
	function string
	listed   starlark.Tuple
	named    []starlark.Tuple
}

func (a arguments) unpack(pairs ...any) error {
	return starlark.UnpackArgs(a.function, a.listed, a.named, pairs...)
}

// first splits off the text that must come first.
func (a arguments) first(what string) (string, starlark.Tuple, error) {
	if len(a.listed) > 0 && len(a.named) == 0 {
		if first, is := a.listed[0].(starlark.String); is && strings.TrimSpace(string(first)) != "" {
			return string(first), a.listed[1:], nil
		} else if is {
			return "", nil, fmt.Errorf("%s takes %s, and was given an empty text", a.function, what)
		}
	}
	return "", nil, fmt.Errorf("%s takes %s and then its arguments, without names", a.function, what)
}

type function func(c *caller, a arguments) (starlark.Value, error)

func builtin(name string, f function) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, listed starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		return f(thread.Local(callerKey).(*caller), arguments{name, listed, named})
	})
}

func module(name string, functions map[string]function) *starlarkstruct.Module {
	m := &starlarkstruct.Module{Name: name, Members: starlark.StringDict{}}
	for member, f := range functions {
		m.Members[member] = builtin(name+"."+member, f)
	}
	return m
}

// sending wraps a function that needs a task. The task's failure unwinds the file's calls, as an exception would.
func sending(f function) function {
	return func(c *caller, a arguments) (starlark.Value, error) {
		if c.task == nil {
			return nil, fmt.Errorf("%s can be called only inside a function, such as setup", a.function)
		}
		if c.app.Patience > 0 {
			c.calls.Add(1)
		}
		value, err := f(c, a)
		if err == nil {
			err = c.task.Err()
		}
		return value, err
	}
}

var sessionLocks = []string{"advisory_lock", "GET_LOCK", "get_lock", "LOCK TABLE", "lock table"}

// send sends a statement, on the one connection of this call. Its rows go to c.rows, if they are wanted.
func (c *caller) send(a arguments, wanted bool) (int, error) {
	sql, values, err := a.first("a statement")
	if err != nil {
		return 0, err
	}
	args := make([]any, len(values))
	for i, value := range values {
		if args[i], err = c.argument(value, 0); err != nil {
			return 0, err
		}
	}
	if c.conn == nil {
		c.conn = c.task.Connect()
	}
	c.statement, c.sessionLock = sql, c.sessionLock || slices.ContainsFunc(sessionLocks, func(lock string) bool { return strings.Contains(sql, lock) })
	if !wanted {
		return c.conn.Exec(sql, args...), nil
	}
	c.rows.Reset()
	c.conn.Row(sql, args...).Scan(&c.rows)
	return 0, nil
}

// argument is a value as text, which Postgres reads as the type that the statement wants.
// MySQL would take that for a string, so there a number stays a number, and a list a list.
func (c *caller) argument(value starlark.Value, depth int) (any, error) {
	if c.app.OnMySQL() {
		switch v := value.(type) {
		case starlark.Bool:
			return bool(v), nil
		case starlark.Float:
			return float64(v), nil
		case starlark.Int:
			if n, fits := v.Int64(); fits {
				return n, nil
			}
		case *starlark.List, starlark.Tuple:
			var list []any
			for element := range starlark.Elements(v.(starlark.Iterable)) {
				if depth > 1 { // a list may hold itself
					return nil, errors.New("an argument may be a list of values, or a list of rows, and no deeper")
				}
				arg, err := c.argument(element, depth+1)
				if err != nil {
					return nil, err
				}
				list = append(list, arg)
			}
			return list, nil
		}
	}
	switch v := value.(type) {
	case starlark.NoneType:
		return nil, nil
	case starlark.Bytes:
		return []byte(v), nil
	case *starlark.Dict:
		return encode(c.thread, v)
	case *starlark.List, starlark.Tuple:
		var elements []string
		for element := range starlark.Elements(v.(starlark.Iterable)) {
			if element == starlark.None {
				elements = append(elements, "NULL")
			} else {
				elements = append(elements, `"`+inArray.Replace(text(element))+`"`)
			}
		}
		return "{" + strings.Join(elements, ",") + "}", nil
	}
	return text(value), nil
}

var inArray = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (c *caller) exec(a arguments) (starlark.Value, error) {
	changed, err := c.send(a, false)
	return starlark.MakeInt(changed), err
}

func (c *caller) value(a arguments) (starlark.Value, error) {
	if _, err := c.send(a, true); err != nil || len(c.rows.Values) == 0 {
		return starlark.None, err
	}
	return fromGo(c.rows.Values[0]), nil
}

func (c *caller) query(a arguments) (starlark.Value, error) {
	if _, err := c.send(a, true); err != nil {
		return nil, err
	}
	columns := slices.Clone(c.rows.Columns)
	var rows []starlark.Value
	for values := range slices.Chunk(c.rows.Values, max(1, len(columns))) {
		r := row{columns: columns, values: make(starlark.Tuple, len(values))}
		for i, value := range values {
			r.values[i] = fromGo(value)
		}
		rows = append(rows, r)
	}
	return starlark.NewList(rows), nil
}

// words flattens values into the words of a Redis command.
func words(values ...starlark.Value) (all []string, err error) {
	for _, value := range values {
		switch v := value.(type) {
		case starlark.String, starlark.Bytes, starlark.Int, starlark.Float:
			all = append(all, text(v))
		case *starlark.List, starlark.Tuple:
			for element := range starlark.Elements(v.(starlark.Iterable)) {
				if _, nested := element.(starlark.Iterable); nested {
					return nil, errors.New("a list for Redis cannot hold another")
				}
				word, err := words(element)
				if err != nil {
					return nil, err
				}
				all = append(all, word...)
			}
		default:
			return nil, fmt.Errorf("only text and numbers can be sent to Redis, and not %s", brief(value))
		}
	}
	return all, nil
}

func (c *caller) redisCall(a arguments) (starlark.Value, error) {
	command, rest, err := a.first("a command")
	if err != nil {
		return nil, err
	}
	args, err := words(rest...)
	if err != nil {
		return nil, err
	}
	all := append(strings.Fields(command), args...)
	if len(all) > 1 && probe.WritesKey(all[0]) && !slices.ContainsFunc(all, c.mayWrite) {
		return nil, lasting(all[1])
	}
	return fromGo(c.task.Command(all)), nil
}

// mayWrite reports whether a key is the trial's own. A file that calls a service may have to reset that one's keys.
func (c *caller) mayWrite(key string) bool {
	return c.Names["http"] || strings.HasPrefix(key, c.app.RedisKey(""))
}

func lasting(key string) error {
	return fmt.Errorf("the key %q would outlive the trial and spoil the next; name it with redis.key(%[1]q)", key)
}

func (c *caller) redisEval(a arguments) (starlark.Value, error) {
	var script string
	var keys, args starlark.Value = starlark.Tuple{}, starlark.Tuple{}
	if err := a.unpack("script", &script, "keys?", &keys, "args?", &args); err != nil {
		return nil, err
	}
	keyWords, keysErr := words(keys)
	argWords, argsErr := words(args)
	if err := errors.Join(keysErr, argsErr); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(keyWords, func(key string) bool { return !c.mayWrite(key) }); i >= 0 {
		return nil, lasting(keyWords[i])
	}
	return fromGo(c.task.Script(script, keyWords, argWords)), nil
}

func (c *caller) redisKey(a arguments) (starlark.Value, error) {
	var name starlark.Value
	if err := a.unpack("name", &name); err != nil {
		return nil, err
	}
	return starlark.String(c.app.OwnKey(text(name))), nil
}

func method(name string) function {
	return sending(func(c *caller, a arguments) (_ starlark.Value, err error) {
		// Each variable that unpack fills would be an allocation of its own.
		var given struct {
			url           string
			payload, body starlark.Value
			headers       *starlark.Dict
		}
		if err := a.unpack("url", &given.url, "json??", &given.payload, "body??", &given.body, "headers??", &given.headers); err != nil {
			return nil, err
		}
		call, payload, body, headers := http.Call{Method: name, URL: given.url, Headers: c.headers[:0]}, given.payload, given.body, given.headers
		switch {
		case payload != nil && body != nil:
			return nil, fmt.Errorf("%s takes json or body, and not both", a.function)
		case payload != nil:
			call.Headers = append(call.Headers, [2]string{"Content-Type", "application/json"})
			if call.Body, err = encode(c.thread, payload); err != nil {
				return nil, err
			}
		case body != nil:
			call.Body = text(body)
		}
		if headers != nil {
			for name, value := range headers.Entries() {
				call.Headers = append(call.Headers, [2]string{text(name), text(value)})
			}
		}
		c.headers = call.Headers
		answered := c.task.HTTP(call)
		return &reply{status: answered.Status, body: answered.Body}, nil
	})
}

func (c *caller) work(a arguments) (starlark.Value, error) {
	if c.request != nil {
		c.request.Work()
	} else {
		c.task.Sleep(c.app.Settings.Work)
	}
	return starlark.None, a.unpack()
}

func (c *caller) sleep(a arguments) (starlark.Value, error) {
	var ms starlark.Value
	if err := a.unpack("ms", &ms); err != nil {
		return nil, err
	}
	n, is := starlark.AsFloat(ms)
	if !is || !(n >= 0 && n <= float64(time.Hour.Milliseconds())) {
		return nil, fmt.Errorf("sleep takes milliseconds, up to an hour, and not %s", brief(ms))
	}
	c.task.Sleep(time.Duration(n * float64(time.Millisecond)))
	return starlark.None, nil
}

func (*caller) env(a arguments) (starlark.Value, error) {
	var name string
	var otherwise starlark.Value
	if err := a.unpack("name", &name, "default?", &otherwise); err != nil {
		return nil, err
	}
	switch value := variable(name); {
	case value != "":
		return starlark.String(value), nil
	case otherwise != nil:
		return otherwise, nil
	}
	return nil, fmt.Errorf("the variable %s is not set where locklab was started; with agents, the run's own machine needs it as each of them does", name)
}

// variable reads one from the environment, and keeps its value out of all that is recorded.
func variable(name string) string {
	value := strings.TrimSpace(os.Getenv(name))
	if value != "" {
		probe.Hide(name, value)
	}
	return value
}

func (c *caller) read(a arguments) (starlark.Value, error) {
	var name string
	if err := a.unpack("path", &name); err != nil {
		return nil, err
	}
	content, known := c.Reads[name]
	if !known {
		return nil, errors.New(`read takes a file's name, written out, such as read("schema.sql")`)
	}
	return starlark.String(content), nil
}
