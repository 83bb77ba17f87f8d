package spec

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"locklab/runner/words"
)

// The ways in which a line of values with commas between them can be read in two ways.
var (
	// The "000" of "1,000": as a value of its own, nobody writes it so.
	thousandsGroup = regexp.MustCompile(`\d[\d,]*,0\d\d[\d,]*`)
	// "1,500" is in doubt where other commas have a space after them.
	tightComma, looseComma = regexp.MustCompile(`[\d.]+(,\d[^\s,]*)+`), regexp.MustCompile(`,\s+\S`)
	// "5 100" and "1ms 5ms" are each one value or two. "1 000" is one.
	innerSpace = regexp.MustCompile(`[^\s,]+\s+([1-9.]|0\d?([^\d,]|\b))[^\s,]*`)
)

// ambiguity says why a line of values cannot be split at its commas, or "".
func ambiguity(values string) string {
	if part := thousandsGroup.FindString(values); part != "" {
		return quote(part) + " is ambiguous, because commas separate the values; write thousands without them, as in 1000, 10000"
	}
	if part := tightComma.FindString(values); part != "" && looseComma.MatchString(values) {
		return quote(part) + " is ambiguous; put a space after each comma between values, and no comma inside one, as in 200, 1500"
	}
	if part := innerSpace.FindString(values); part != "" {
		return quote(part) + " is ambiguous; put a comma between values, and no space inside one, as in 5, 100"
	}
	return ""
}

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
	if values = tidy(values); !strings.Contains(values, separator) {
		separator = ","
		if reason := ambiguity(values); reason != "" {
			r.problems.add(keySweep, "%s: %s", clip(axis.Key), reason)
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
	line := strings.Join(a.Values, ","+space)
	if strings.Contains(strings.Join(a.Values, ""), ",") || ambiguity(line) != "" {
		return strings.Join(a.Values, ";"+space) + ";"
	}
	return line
}

// Reading tells how the values were read: "3 values: 5 · 50 · 1500". It is empty if one cannot be.
func (a Axis) Reading() string {
	var r resolver
	f, known := FindField(a.Key)
	if !known || len(a.Values) == 0 || len(a.Values) > MaxAxisValues {
		return ""
	}
	values := r.axis(f, a.Values).Values
	if r.problems != nil {
		return ""
	}
	return words.Plural(len(values), "value") + ": " + strings.Join(values, " · ")
}

// Order lists the indices of the values as an axis shows them: numbers rising, anything else as it was given.
func (a Axis) Order() []int {
	f, _ := FindField(a.Key)
	order, sizes := make([]int, len(a.Values)), make([]float64, len(a.Values))
	for i, value := range a.Values {
		order[i], sizes[i] = i, f.magnitude(defaults.apply(Overrides{a.Key: value}))
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(sizes[i], sizes[j]) })
	return order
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
