package spec

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"locklab/runner/words"
)

// Kind is the sort of value that a setting takes.
type Kind string

// The kinds.
const (
	KindInt      Kind = "int"
	KindNumber   Kind = "number"
	KindShare    Kind = "share"
	KindDuration Kind = "duration"
	KindBool     Kind = "bool"
	KindChoice   Kind = "choice"
	KindList     Kind = "list" // any number of the choices
	KindStages   Kind = "stages"
)

// Field is the declaration of one setting. Default, Min and Max are in their
// canonical spelling; only a number or a duration has a Min and a Max.
type Field struct {
	Key     string   `json:"key"`
	Group   string   `json:"group"`
	Label   string   `json:"label"`
	Help    string   `json:"help"`
	Kind    Kind     `json:"kind"`
	Default string   `json:"default"`
	Min     string   `json:"min,omitempty"`
	Max     string   `json:"max,omitempty"`
	Choices []string `json:"choices,omitempty"`

	index     int // in Settings
	low, high float64
}

// Group is the settings that stand under one heading.
type Group struct {
	ID     string
	Title  string
	Fields []Field
}

var (
	fields, defaults = declare()
	fieldByFoldedKey = indexFields()
)

// Defaults returns the settings that apply when none is given.
func Defaults() Settings { return defaults }

// Fields lists every setting, in the order of its declaration.
func Fields() []Field { return slices.Clone(fields) }

// FindField looks a setting up by its key, however it is capitalised or hyphenated.
func FindField(key string) (Field, bool) {
	f, found := fieldByFoldedKey[fold(key)]
	return f, found
}

// Groups lists the settings under their headings, the basics first.
func Groups() []Group {
	groups := []Group{
		{ID: "basics", Title: "The basics"},
		{ID: "database", Title: "Database"},
		{ID: "marks", Title: "Pass marks"},
		{ID: "retry", Title: "Retry"},
		{ID: "application", Title: "Application"},
		{ID: "locks", Title: "Locks"},
		{ID: "sale", Title: "Sale"},
		{ID: "arrivals", Title: "Arrivals"},
		{ID: "holds", Title: "Holds"},
		{ID: "faults", Title: "Faults"},
		{ID: "method", Title: "Method"},
	}
	for i, g := range groups {
		groups[i].Fields = slices.DeleteFunc(Fields(), func(f Field) bool { return f.Group != g.ID })
	}
	return groups
}

// With returns the settings with the overrides applied. The error is Problems.
func (s Settings) With(overrides Overrides) (Settings, error) {
	checked, problems := overrides.check()
	return s.apply(checked), problems.err()
}

// apply sets overrides that have been checked, now or before they were stored.
func (s Settings) apply(overrides Overrides) Settings {
	for key, text := range overrides {
		if f, found := FindField(key); found {
			_ = f.read(&s, text)
		}
	}
	return s.staged()
}

// check returns the good overrides in their canonical spelling. A blank value
// sets nothing, like a form field left empty.
func (o Overrides) check() (Overrides, Problems) {
	checked := Overrides{}
	var problems Problems
	typedAs := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		f, found := FindField(key)
		if !found {
			problems.add(clip(key), "%s", unknownKey(key))
			continue
		}
		if tidy(o[key]) == "" {
			continue
		}
		if first, twice := typedAs[f.Key]; twice {
			problems.add(f.Key, "is given twice, as %s and as %s; keep one", quote(first), quote(key))
			continue
		}
		typedAs[f.Key] = key
		if value, err := f.Parse(o[key]); err != nil {
			problems.add(f.Key, "%v", err)
		} else {
			checked[f.Key] = value
		}
	}
	return checked, problems
}

// Keys lists the overridden settings in the order of their declaration.
func (o Overrides) Keys() []string {
	var keys []string
	for _, f := range fields {
		if _, set := o[f.Key]; set {
			keys = append(keys, f.Key)
		}
	}
	return keys
}

// Flag is the setting's name on the command line, without the leading dashes.
func (f Field) Flag() string { return strings.ReplaceAll(f.Key, "_", "-") }

// Get returns the setting's value in its canonical spelling.
func (f Field) Get(s Settings) string {
	v := reflect.ValueOf(&s).Elem().Field(f.index)
	switch f.Kind {
	case KindInt:
		return strconv.FormatInt(v.Int(), 10)
	case KindNumber, KindShare:
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	case KindDuration:
		return FormatDuration(time.Duration(v.Int()))
	case KindBool:
		return strconv.FormatBool(v.Bool())
	default:
		return v.String()
	}
}

// Number returns the setting's value as a position on an axis, a duration in
// milliseconds. It reports false for a setting that is no number.
func (f Field) Number(s Settings) (float64, bool) {
	if f.Kind == KindDuration {
		return f.magnitude(s) / float64(time.Millisecond), true
	}
	return f.magnitude(s), f.ranged()
}

// Parse checks a value as it was typed and returns its canonical spelling.
func (f Field) Parse(text string) (string, error) {
	var s Settings
	if err := f.read(&s, text); err != nil {
		return "", err
	}
	if n := f.magnitude(s); f.ranged() && (n < f.low || n > f.high) {
		if f.Kind == KindShare && n > 1 && n <= 100 && !strings.Contains(text, "%") {
			return "", fmt.Errorf("a share runs from 0 to 1; for a percentage write %s%%", f.Get(s))
		}
		return "", fmt.Errorf("%s is out of range; it runs from %s", quote(text), f.Range())
	}
	return f.Get(s), nil
}

// Range gives the limits of a setting that has them, such as "1 to 10,000".
func (f Field) Range() string {
	if f.Kind == KindDuration {
		return f.Min + " to " + f.Max
	}
	return words.Count(int(f.low)) + " to " + words.Count(int(f.high))
}

func (f Field) ranged() bool { return f.Kind != KindBool && f.Kind != KindStages && f.Choices == nil }

// listed reports whether a file gives the setting as a list.
func (f Field) listed() bool { return f.Kind == KindList || f.Kind == KindStages }

func (f Field) magnitude(s Settings) float64 {
	v := reflect.ValueOf(&s).Elem().Field(f.index)
	switch {
	case v.CanInt():
		return float64(v.Int())
	case v.CanFloat():
		return v.Float()
	default:
		return 0
	}
}

// read stores a typed value without holding it against the limits, which a
// stored run is not subject to.
func (f Field) read(s *Settings, typed string) error {
	if len(typed) > maxValueBytes && (!f.listed() || len(typed) > 2*MaxStages*maxValueBytes) {
		return fmt.Errorf("%s is too long to be a value", quote(typed))
	}
	v, text := reflect.ValueOf(s).Elem().Field(f.index), tidy(typed)
	switch f.Kind {
	case KindInt:
		return store(v.SetInt)(parseCount(text))
	case KindNumber:
		return store(v.SetFloat)(parseNumber(text, f.high >= 1000))
	case KindShare:
		return store(v.SetFloat)(parseShare(text))
	case KindDuration:
		return store(v.SetInt)(parseNanoseconds(text))
	case KindBool:
		return store(v.SetBool)(parseBool(text))
	case KindList:
		return store(v.SetString)(parseHazards(text))
	case KindStages:
		return store(v.SetString)(parseStages(text))
	default:
		return store(v.SetString)(choose(text, f.Choices, "choice"))
	}
}

func store[T any](set func(T)) func(T, error) error {
	return func(value T, err error) error {
		if err == nil {
			set(value)
		}
		return err
	}
}

// declare reads the tags of Settings. A bad tag is a bug, so it panics.
func declare() (declared []Field, initial Settings) {
	for tagged := range reflect.TypeFor[Settings]().Fields() {
		tag := tagged.Tag.Get
		f := Field{
			Key: tag("key"), Group: tag("group"), Label: tag("label"), Help: tag("help"),
			Kind: kindOf(tagged), index: tagged.Index[0],
		}
		switch f.Kind {
		case KindChoice:
			f.Choices = strings.Split(tag("choices"), ",")
		case KindList:
			f.Choices = hazardNames()
		}
		set := func(s *Settings, text string) (string, float64) {
			if err := f.read(s, text); err != nil {
				panic(fmt.Sprintf("spec: a tag of %s: %v", f.Key, err))
			}
			return f.Get(*s), f.magnitude(*s)
		}
		if f.ranged() {
			f.Min, f.low = set(new(Settings), tag("min"))
			f.Max, f.high = set(new(Settings), tag("max"))
		}
		f.Default, _ = set(&initial, tag("default"))
		declared = append(declared, f)
	}
	return declared, initial
}

func kindOf(tagged reflect.StructField) Kind {
	switch kind := tagged.Type.Kind(); {
	case tagged.Type == reflect.TypeFor[time.Duration]():
		return KindDuration
	case tagged.Type == reflect.TypeFor[HazardSet]():
		return KindList
	case tagged.Type == reflect.TypeFor[Stages]():
		return KindStages
	case kind == reflect.Int:
		return KindInt
	case kind == reflect.Bool:
		return KindBool
	case kind == reflect.String:
		return KindChoice
	case tagged.Tag.Get("max") == "1":
		return KindShare
	default:
		return KindNumber
	}
}

func indexFields() map[string]Field {
	index := make(map[string]Field, len(fields))
	for _, f := range fields {
		index[fold(f.Key)] = f
	}
	return index
}
