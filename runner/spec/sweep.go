package spec

import (
	"regexp"
	"slices"
	"strings"

	"locklab/runner/words"
)

// thousandsGroup is the "000" of "1,000": as a value of its own, nobody writes it so.
var thousandsGroup = regexp.MustCompile(`\d[\d,]*,0\d\d[\d,]*`)

// ParseSweep reads one axis, such as "workers=5,50". Semicolons may stand for
// the commas, which frees those for thousands. The error is Problems.
func ParseSweep(text string) (Axis, error) {
	key, values, found := strings.Cut(tidy(text), "=")
	if !found {
		return Axis{}, refusal(keySweep, "%s needs a setting and its values, such as workers=5,50", quote(text))
	}
	var r reader
	axis := r.axis(key, values)
	return axis, r.problems.err()
}

func (r *reader) axis(key, values string) Axis {
	axis := Axis{Key: canonicalKey(key)}
	separator := ";"
	if !strings.Contains(values, separator) {
		separator = ","
		if number := thousandsGroup.FindString(values); number != "" {
			r.problems.add(keySweep, "%s: %s is ambiguous, because commas separate the values; write thousands without them, as in 1000,10000",
				clip(axis.Key), quote(number))
		}
	}
	for value := range strings.SplitSeq(values, separator) {
		if value = strings.TrimSpace(value); value != "" {
			axis.Values = append(axis.Values, value)
		}
	}
	return axis
}

// String gives the axis as ParseSweep reads it.
func (a Axis) String() string { return a.Key + "=" + a.List("") }

// List joins the values as ParseSweep splits them, with space after each separator.
func (a Axis) List(space string) string {
	if strings.Contains(strings.Join(a.Values, ""), ",") {
		return strings.Join(a.Values, ";"+space) + ";"
	}
	return strings.Join(a.Values, ","+space)
}

// canonicalKey respells a setting's key, and leaves any other for Resolve to refuse.
func canonicalKey(key string) string {
	if f, found := FindField(key); found {
		return f.Key
	}
	return strings.TrimSpace(key)
}

func (r *resolver) sweep(typed Sweep) Sweep {
	if len(typed) > MaxAxes {
		r.problems.add(keySweep, "varies %s settings; the limit is %d (in a file, settings that stay fixed go above [sweep])",
			words.Count(len(typed)), MaxAxes)
		return nil
	}
	var sweep Sweep
	for _, axis := range typed {
		f, found := FindField(axis.Key)
		switch {
		case !found:
			r.problems.add(keySweep, "%s %s", quote(axis.Key), unknownKey(axis.Key))
		case slices.ContainsFunc(sweep, func(a Axis) bool { return a.Key == f.Key }):
			r.problems.add(keySweep, "%s is swept twice; list all its values once", f.Key)
		case len(axis.Values) == 0 || len(axis.Values) > MaxAxisValues:
			r.refused[f.Key] = true
			r.problems.add(keySweep, "%s has %s values; give it from 1 to %d", f.Key, words.Count(len(axis.Values)), MaxAxisValues)
		default:
			sweep = append(sweep, r.axis(f, axis.Values))
		}
	}
	return sweep
}

func (r *resolver) axis(f Field, typed []string) Axis {
	axis := Axis{Key: f.Key}
	for _, text := range typed {
		switch value, err := f.Parse(text); {
		case err != nil:
			r.problems.add(keySweep, "%s: %v", f.Key, err)
		case slices.Contains(axis.Values, value):
			r.problems.add(keySweep, "%s takes the value %s twice", f.Key, value)
		default:
			axis.Values = append(axis.Values, value)
		}
	}
	return axis
}
