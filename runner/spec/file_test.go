package spec_test

import (
	"encoding/json"
	"errors"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"

	utf "golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"locklab/runner/spec"
)

const (
	sampleTOML = `title = "쿠폰 \"100\"장"
notes = """
one
two"""
tags = ["sale"]
strategies = ["none", "redis-lua"]
requests = 2000
work = "2ms"
fault_at = 0.25

[sweep]
workers = [5, 50]
lease = ["1s", "2s"]
`
	sampleJSON = `{"title": "쿠폰 \"100\"장", "notes": "one\ntwo", "tags": ["sale"], "strategies": ["none", "redis-lua"],
"requests": 2000, "settings": {"work": "2ms"}, "fault_at": 0.25, "stock": null, "points": null,
"sweep": {"workers": [5, 50], "lease": "1s, 2s"}}
`
)

func TestFilesSavedAnywhereReadTheSame(t *testing.T) {
	want := mustTOML(t, sampleTOML)
	if want.Title != `쿠폰 "100"장` || want.Settings.Requests != 2000 || want.Sweep[0].Key != "workers" {
		t.Fatalf("the plain file gave %+v", want)
	}
	for name, save := range map[string]func(string) (string, error){
		"UTF-8":     utf.UTF8.NewEncoder().String,
		"UTF-8 BOM": utf.UTF8BOM.NewEncoder().String,
		"UTF-16LE":  utf.UTF16(utf.LittleEndian, utf.UseBOM).NewEncoder().String,
		"UTF-16BE":  utf.UTF16(utf.BigEndian, utf.UseBOM).NewEncoder().String,
	} {
		for text, read := range map[string]func(string) (spec.Experiment, error){sampleTOML: fromTOML, sampleJSON: fromJSON} {
			saved, _ := save(strings.ReplaceAll(text, "\n", "\r\n"))
			if got, err := read(saved); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s, %.7s: got %+v, %v", name, text, got, err)
			}
		}
	}
}

func TestEveryTOMLFormOfASweepKeepsItsOrder(t *testing.T) {
	want := mustTOML(t, "[sweep]\nworkers = [5, 50]\nlease = ['1s', '2s']")
	for _, text := range []string{
		"sweep.workers = [5, 50]\nstock = 100\nsweep.lease = ['1s', '2s']",
		"sweep = {workers = [5, 50], lease = ['1s', '2s']}",
		"['sweep'] # axes\r\"workers\" = [\r  5, # few\r  50,\r]\rlease = '1s, 2s'",
	} {
		if got := mustTOML(t, text); !reflect.DeepEqual(got, want) || got.Sweep[0].Key != "workers" {
			t.Errorf("%q gave %v", text, got.Sweep)
		}
	}
}

func TestOnlyAValuesOwnSpellingIsAmbiguous(t *testing.T) {
	if e := mustTOML(t, "rate = 200.5 # not 200.500\nstock = 1_000"); e.Settings.Rate != 200.5 || e.Settings.Stock != 1000 {
		t.Errorf("got %v", e.Settings.Changed())
	}
}

func TestBadFilesSayWhereAndWhy(t *testing.T) {
	for _, c := range []struct {
		read            func(string) (spec.Experiment, error)
		text, key, want string
	}{
		{fromTOML, "stock = 1\nwork = 2ms", "work", `line 2: TOML needs quotes around this value; write work = "2ms"`},
		{fromTOML, "requests = 1,000 # many", "requests", `requests = "1,000"`},
		{fromTOML, "requests = 1.000", "requests", "write 1000 or 1"},
		{fromTOML, "rate = nan", "rate", "not a number"},
		{fromTOML, "title = “sale”", "experiment", "curly quotes"},
		{fromTOML, "stock = 1\nstock = 2", "stock", "twice"},
		{fromTOML, "[sweep]\nstock = [1]\n[sweep]\nitems = [1]", "sweep", "twice"},
		{fromTOML, "rate = 2.500", "rate", "write 2500 or 2.5"},
		{fromTOML, "stock\u00a0= 7", "experiment", "no-break space"},
		{fromTOML, "stock = 1\ntags = ['a',\n", "experiment", "not valid TOML"},
		{fromTOML, "pool_size = 1\nPool-Size = 2", "pool_size", "twice"},
		{fromTOML, "title = '\xc4\xed'", "experiment", "save it as UTF-8"},
		{fromTOML, "[points]\nname = 'x'", "points", "[[points]]"},
		{fromTOML, "[sweep]\nworkers = [5, 50]\nstock = 7\ntitle = 'x'", "sweep", "above [sweep]"},
		{fromTOML, "title = ['x']", "title", "one piece of text"},
		{fromTOML, "a" + strings.Repeat(".a", 100_000) + " = 1", "a", "not a setting"},
		{fromTOML, "a = " + strings.Repeat("{a=", 50_000), "experiment", "nested"},
		{fromJSON, `{"stock": 1, "stock": 2}`, "stock", "twice"},
		{fromJSON, `{"requests": 1.000}`, "requests", "write 1000 or 1"},
		{fromJSON, "{\n\"requests\": 1,000}", "experiment", "line 2"},
		{fromJSON, `{"stock": 1, }`, "experiment", "no comma after the last"},
		{fromJSON, `{"stock": 1`, "experiment", "ends too early"},
		{fromJSON, ``, "experiment", "ends too early"},
		{fromJSON, `{} {}`, "experiment", "more follows"},
		{fromJSON, `[]`, "experiment", "object"},
		{fromJSON, `{"tags": {"a": 1}}`, "tags", "list of names"},
		{fromJSON, strings.Repeat("[", 100_000), "experiment", "nested"},
	} {
		t.Run(c.key, func(t *testing.T) {
			_, err := c.read(c.text)
			wantProblem(t, err, c.key, c.want)
		})
	}
}

func TestStoredSettingsGetDefaultsForWhatTheyLack(t *testing.T) {
	var got spec.Settings
	want, _ := spec.Defaults().With(spec.Overrides{"stock": "7", "work": "250us"})
	if err := json.Unmarshal([]byte(`{"stock": 7, "work": "250us"}`), &got); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	if err := json.Unmarshal([]byte(`{"work": 5}`), &got); err == nil {
		t.Error("a duration without a unit was taken")
	}
}

func TestJSONHasBareNumbersAndDurationsWithUnits(t *testing.T) {
	point := mustTOML(t, "[[points]]\nname = 'x'\nwork = '2 ms'\nwatchdog = 'yes'\nworkers = '5'").Points[0]
	got, err := json.Marshal(point)
	if want := `{"name":"x","workers":5,"work":"2ms","watchdog":true}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

// fataler is what a property test and a fuzz test have in common.
type fataler interface {
	Fatalf(format string, args ...any)
}

func checkRoundTrips(t fataler, e spec.Experiment) {
	if got, err := fromTOML(string(e.TOML())); err != nil || !reflect.DeepEqual(got, e) {
		t.Fatalf("through TOML:\n%+v, %v\nwant\n%+v", got, err, e)
	}
	stored, err := json.Marshal(e)
	var got spec.Experiment
	if err := errors.Join(err, json.Unmarshal(stored, &got), got.Validate()); err != nil || !reflect.DeepEqual(got, e) {
		t.Fatalf("through the store:\n%+v, %v\nwant\n%+v", got, err, e)
	}
	if got, err := fromJSON(string(stored)); err != nil || !reflect.DeepEqual(got, e) {
		t.Fatalf("through the API:\n%+v, %v\nwant\n%+v", got, err, e)
	}
}

func TestExperimentsSurviveEveryFormat(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("'\"\\$`\n\t ,#=한\u2028"), unicode.Letter, unicode.Symbol), 0, 12, -1)
	value := rapid.StringMatching(`[0-9]{1,3}(\.[0-9]{1,4})?(ms|us|s|%)?|true|fixed|even|[1-9]s@[1-9]{2}(-[0-9])?(,5ms@0)?`)
	overrides := rapid.Custom(func(t *rapid.T) spec.Overrides {
		o := spec.Overrides{}
		for _, f := range rapid.SliceOfN(rapid.SampledFrom(spec.Fields()), 1, 8).Draw(t, "fields") {
			o[f.Key], _ = f.Parse(value.Draw(t, f.Key)) // blank, and so unset, if it does not suit
		}
		return o
	})
	rapid.Check(t, func(t *rapid.T) {
		draft := spec.Draft{
			Title: text.Draw(t, "title"), Notes: text.Draw(t, "notes"), Tags: rapid.SliceOfN(text, 0, 3).Draw(t, "tags"),
			Values: overrides.Draw(t, "values"),
		}
		for _, o := range rapid.SliceOfN(overrides, 0, 2).Draw(t, "points") {
			draft.Points = append(draft.Points, spec.Point{Name: text.Draw(t, "name"), Overrides: o})
		}
		e, err := draft.Resolve(catalog{})
		if err != nil {
			t.Skip()
		}
		checkRoundTrips(t, e)
	})
}

// shell runs a command line with a locklab that prints its arguments, then its input.
func shell(t *testing.T, line string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `locklab() { printf '%s\0' "$@"; cat; }`+"\n"+line).Output()
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return strings.Split(string(out), "\x00")
}

func TestCommandLineKeepsTextFromTheShell(t *testing.T) {
	const hostile = "it's $(echo x) `echo y` \"\\ 한\nEOF\n; echo z *"
	e := mustTOML(t, "title = '-x'\nrequest_key = false\nwork = '2 ms'\n[sweep]\nworkers = [5, 50]")
	e.Notes = hostile
	want := []string{
		"run", "--strategies", "none,pessimistic", "--work", "2ms", "--request-key=false",
		"--sweep", "workers=5,50", "--title=-x", "--notes", hostile, "",
	}
	if got := shell(t, e.CommandLine()); !slices.Equal(got, want) {
		t.Errorf("the shell gave %q\nwant %q", got, want)
	}

	e = mustTOML(t, "work = '2ms'\n[[points]]\nname = '$HOME'\nworkers = 5")
	e.Notes = hostile
	got := shell(t, e.CommandLine())
	if again := mustTOML(t, got[2]); got[1] != "-" || !reflect.DeepEqual(again, e) {
		t.Errorf("the here-document gave %+v\nwant %+v", again, e)
	}
}

// checkFuzzed holds any input to the promise: a refusal that is safe to show, or an experiment that can be kept.
func checkFuzzed(t *testing.T, e spec.Experiment, err error) {
	if err == nil {
		checkRoundTrips(t, e)
		return
	}
	problems, _ := errors.AsType[spec.Problems](err)
	if len(problems) == 0 {
		t.Fatalf("%v is not Problems", err)
	}
	for _, p := range problems {
		if p.Key == "" || p.Reason == "" || strings.ContainsFunc(p.Key+p.Reason, unicode.IsControl) {
			t.Fatalf("unfit to show: %q", p)
		}
	}
}

func FuzzParseTOML(f *testing.F) {
	f.Add(sampleTOML)
	f.Add("[[points]]\nname = 'x'\nstall_share = '5%'\n[[published]]\nstrategy = 'none'\nfigure = '1'\nsource = 2027-01-02")
	f.Fuzz(func(t *testing.T, text string) {
		e, err := fromTOML(text)
		checkFuzzed(t, e, err)
	})
}

func FuzzParseJSON(f *testing.F) {
	f.Add(sampleJSON)
	f.Add(`{"": 1, "points": [{"name": "x", "strategies": ["none"], "rate": 1e3}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		e, err := fromJSON(text)
		checkFuzzed(t, e, err)
	})
}

func FuzzParseSweep(f *testing.F) {
	for _, seed := range []string{"requests=1,000;2e3", "work=1m 2.5 µs,0", "fault_at=0.7%,.5", "rate=100.125,1 000", "arrival=Even"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		axis, err := spec.ParseSweep(text)
		e, err := resolve(spec.Draft{Sweep: spec.Sweep{axis}}, err)
		checkFuzzed(t, e, err)
		if err != nil {
			return
		}
		if again, err := spec.ParseSweep(e.Sweep[0].String()); err != nil || !reflect.DeepEqual(again, e.Sweep[0]) {
			t.Fatalf("%v reads back as %v, %v", e.Sweep[0], again, err)
		}
	})
}

func TestHazardsAsPeopleListThem(t *testing.T) {
	for typed, want := range map[string]spec.HazardSet{
		`[]`: "none", `"None"`: "none", `""`: "all", `["all"]`: "all", `"Kill, lost_reply; stall"`: "stall,kill,lost-reply",
		`["redis-loss", "kill", "kill"]`: "kill,redis-loss",
		`["contention", "instances", "stall", "freeze", "kill", "lost-reply", "redis-loss"]`: "all",
	} {
		e := mustTOML(t, "must_survive = "+typed)
		if e.Settings.MustSurvive != want {
			t.Errorf("%s reads %s, want %s", typed, e.Settings.MustSurvive, want)
		}
		checkRoundTrips(t, e)
	}
	checkRoundTrips(t, mustTOML(t, "[[points]]\nmust_survive = ['kill', 'stall']\n[[points]]\nmust_survive = []"))
	swept := mustTOML(t, "sweep = {must_survive = [['kill', 'stall'], []]}")
	checkRoundTrips(t, swept)
	if axis, err := spec.ParseSweep(swept.Sweep[0].String()); err != nil || !slices.Equal(axis.Values, []string{"stall,kill", "none"}) {
		t.Errorf("on one line: %v, %v", axis, err)
	}
	for typed, words := range map[string]string{`["kil"]`: "did you mean kill?", `"none,kill"`: "keep one", `{a = 1}`: "is not a hazard", `true`: "is not a hazard"} {
		_, err := fromTOML("must_survive = " + typed)
		wantProblem(t, err, "must_survive", words)
	}
}
