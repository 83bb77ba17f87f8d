package spec_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"locklab/runner/spec"
)

// catalog stands in for the strategies, whose package imports this one.
type catalog struct{}

func (c catalog) IDs() []string       { return append(c.Serious(), "check-then-lock") }
func (catalog) Serious() []string     { return []string{"none", "pessimistic", "optimistic", "redis-lua"} }
func (catalog) Defaults() []string    { return []string{"none", "pessimistic"} }
func (catalog) KnownAs(string) string { return "" }

func (catalog) Objections(id string, s spec.Settings) []spec.Problem {
	if s.Hold > 0 && id != "pessimistic" {
		return []spec.Problem{{Key: "hold", Reason: "takes no holds"}}
	}
	if s.Basket > 1 && id != "pessimistic" {
		return []spec.Problem{{Key: "basket", Reason: "cannot sell a basket"}}
	}
	return nil
}

func resolve(draft spec.Draft, err error) (spec.Experiment, error) {
	if err != nil {
		return spec.Experiment{}, err
	}
	return draft.Resolve(catalog{})
}

func fromTOML(text string) (spec.Experiment, error) { return resolve(spec.ParseTOML([]byte(text))) }
func fromJSON(text string) (spec.Experiment, error) { return resolve(spec.ParseJSON([]byte(text))) }

func mustTOML(t *testing.T, text string) spec.Experiment {
	t.Helper()
	e, err := fromTOML(text)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func wantProblem(t *testing.T, err error, key, words string) {
	t.Helper()
	problems, _ := errors.AsType[spec.Problems](err)
	if !strings.Contains(problems.For(key), words) {
		t.Errorf("got %v\nwant a problem with %s that says %q", err, key, words)
	}
}

// everyWayIn gives one typed value to the form or flags, to TOML and to JSON.
func everyWayIn(key, typed string, check func(way string, e spec.Experiment, err error)) {
	e, err := resolve(spec.Draft{Values: map[string]string{key: typed}}, nil)
	check("form", e, err)
	e, err = fromTOML(fmt.Sprintf("%q = %+q", key, typed))
	check("TOML", e, err)
	e, err = fromJSON(fmt.Sprintf("{%q: %+q}", key, typed))
	check("JSON", e, err)
}

func TestWhatPeopleTypeMeansTheSameEverywhere(t *testing.T) {
	for _, c := range []struct{ key, want, spellings string }{
		{"requests", "2000", "2000|2,000| 2000 |2 000|2\u00a0000|2\u202f000|2_000|2'000|+2000|2e3|2000.0|２０００|2,000.00|\u200b2000|02000"},
		{"requests", "1000000", "1,000,000|1.000.000|1e6"},
		{"Pool-Size", "70", "70"},
		{"poolSize", "70", "70"},
		{" POOL_SIZE ", "70", "70"},
		{"stock", "100", "| "},
		{"work", "2ms", "2ms|2 ms|2MS| 2 Ms |0.002s|2000us|2,000 us|2 milliseconds|0,002 s|2msec"},
		{"work", "250us", "250us|250µs|250μs|250 US|0.25ms|.25ms"},
		{"work", "0", "0|0s|0 ms|0.0"},
		{"timeout", "90s", "90s|1m30s|1 min 30 sec|1.5m|90 seconds"},
		{"lease", "1.5s", "1.500s|1500ms"},
		{"backoff", "equal_jitter", "equal_jitter|Equal-Jitter|equal jitter|EQUAL_JITTER|equalJitter"},
		{"fault_at", "0.007", "0.007|0.7%|0.7 %|0,007|.007|7e-3|０.７％"},
		{"skew", "1.25", "1.25|1.250"},
		{"skew", "0", "-0|1e-99"},
		{"rate", "1500.5", "1,500.5"},
		{"watchdog", "true", "true|TRUE|yes|On|1"},
		{"request_key", "false", "false|No|off|0"},
	} {
		f, _ := spec.FindField(c.key)
		for typed := range strings.SplitSeq(c.spellings, "|") {
			everyWayIn(c.key, typed, func(way string, e spec.Experiment, err error) {
				if got := f.Get(e.Settings); err != nil || got != c.want {
					t.Errorf("%s: %s = %q gave %s, %v; want %s", way, c.key, typed, got, err, c.want)
				}
			})
		}
	}
}

func TestBadValuesNameTheFieldAndTheFix(t *testing.T) {
	for _, c := range []struct{ key, typed, want string }{
		{"work", "5", "write 5ms or 5s"},
		{"work", "5 parsecs", "a number and a unit"},
		{"work", "1,5 ms", "1.5"},
		{"work", "1.000ms", "write 1000 or 1"},
		{"work", "-2ms", "0 to 60s"},
		{"work", "99999999999h", "not a duration"},
		{"requests", "1,5", "ambiguous"},
		{"requests", "1.000", "write 1000 or 1"},
		{"requests", "10,00", "ambiguous"},
		{"requests", "2.5", "not a whole number"},
		{"requests", "0", "1 to 20,000,000"},
		{"requests", "99999999999999999999", "too large"},
		{"requests", "0x10", "not a number"},
		{"requests", "1\x000", "not a number"},
		{"requests", strings.Repeat("9", 5000), "too long"},
		{"rate", "2.500", "write 2500 or 2.5"},
		{"rate", "NaN", "not a number"},
		{"rate", "+Inf", "not a number"},
		{"rate", "1e999", "too large"},
		{"stall_share", "50", "write 50%"},
		{"stall_share", "150%", "0 to 1"},
		{"watchdog", "maybe", "neither true nor false"},
		{"backoff", "ful-jiter", "did you mean full_jitter?"},
		{"backoff", "random", "there are none, fixed"},
		{"wokers", "5", "did you mean workers?"},
		{"pool", "5", "did you mean pool_size?"},
		{"strategy", "none", "did you mean strategies?"},
	} {
		t.Run(c.key+"="+strconv.Quote(c.typed[:min(20, len(c.typed))]), func(t *testing.T) {
			everyWayIn(c.key, c.typed, func(way string, _ spec.Experiment, err error) {
				if way == "form" || !strings.Contains(c.typed, "\x00") { // Go quotes NUL in a way that neither format has
					wantProblem(t, err, c.key, c.want)
				}
			})
		})
	}
}

func TestEverySettingIsDeclaredWhole(t *testing.T) {
	var grouped []string
	for _, g := range spec.Groups() {
		for _, f := range g.Fields {
			grouped = append(grouped, f.Key)
		}
	}
	for _, f := range spec.Fields() {
		if f.Label == "" || !strings.HasSuffix(f.Help, ".") || !slices.Contains(grouped, f.Key) {
			t.Errorf("%s lacks a label, a sentence of help or a known group", f.Key)
		}
		for _, value := range slices.Concat([]string{f.Default, f.Min, f.Max}, f.Choices) {
			if got, err := f.Parse(value); value != "" && (err != nil || got != value) {
				t.Errorf("%s: %q reads as %q, %v", f.Key, value, got, err)
			}
		}
	}
}

func TestWith(t *testing.T) {
	changed, err := spec.Defaults().With(spec.Overrides{"work": "2 ms", "Workers": "5"})
	if err != nil {
		t.Fatal(err)
	}
	if got := changed.Changed().String(); got != "workers = 5, work = 2ms" {
		t.Errorf("changed %s, want workers and work", got)
	}
	work, _ := spec.FindField("work")
	if ms, ok := work.Number(changed); ms != 2 || !ok {
		t.Errorf("work is at %v on an axis, want 2", ms)
	}
	_, err = changed.With(spec.Overrides{"pool_size": "5", "pool-size": "6"})
	wantProblem(t, err, "pool_size", "twice")
}

func TestLabels(t *testing.T) {
	got, err := spec.Labels{
		Title: "  \u1112\u1161\u11ab\t쿠폰\n<b>  ", Notes: "one\r\ntwo\r\n", Tags: []string{"Sale, 쿠폰", " sale", ""},
	}.Clean()
	if err != nil || got.Title != "한 쿠폰 <b>" || got.Notes != "one\ntwo" || !slices.Equal(got.Tags, []string{"Sale", "쿠폰"}) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := (spec.Labels{Title: strings.Repeat("한", spec.MaxTitleLength)}).Clean(); err != nil {
		t.Errorf("the limit counts bytes, not characters: %v", err)
	}
	_, err = spec.Labels{Title: "a\x00b", Notes: "\xff", Tags: []string{strings.Repeat("x", 41)}}.Clean()
	wantProblem(t, err, "title", "U+0000")
	wantProblem(t, err, "notes", "UTF-8")
	wantProblem(t, err, "tags", "the limit is 40")
}
