package record

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/stats"
)

// Bounds that no run of ours comes near.
const (
	maxRepeats       = 100
	maxTrialRequests = 100_000_000
	maxListLength    = 500
	maxTextBytes     = 100_000
	maxMagnitude     = 1e16
	maxParts         = 32
)

var (
	identifier = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	colour     = regexp.MustCompile(`^#[0-9a-fA-F]{6}$`)
)

// rule is something that must hold, and what to say if it does not.
type rule struct {
	holds  bool
	broken string
}

func firstBroken(rules ...rule) error {
	for _, r := range rules {
		if !r.holds {
			return errors.New(r.broken)
		}
	}
	return nil
}

// Validate checks an ended run that came from outside for everything that
// pages and exports index, loop over or put into attributes.
func (r *Run) Validate() error {
	plausible := func(t time.Time) bool { return t.Year() >= 1970 && t.Year() < 9999 }
	if err := firstBroken(
		rule{ValidID(r.ID), "its id is not one that locklab makes"},
		rule{slices.Contains([]Status{Done, Cancelled, Failed, Interrupted}, r.Status), "its status is not that of an ended run"},
		rule{plausible(r.CreatedAt), "it has no valid created_at"},
		rule{r.StartedAt.IsZero() || plausible(r.StartedAt), "its started_at is not valid"},
		rule{r.FinishedAt.IsZero() || plausible(r.FinishedAt), "its finished_at is not valid"},
		rule{r.Settings != spec.Settings{}, "it has no settings"},
		rule{r.Results != nil, "it has no results"},
	); err != nil {
		return err
	}
	if err := r.Experiment.Validate(); err != nil {
		return err
	}
	for _, part := range []any{r.Error, r.Raced(), r.Environment, r.Listings} {
		if err := checkValues(reflect.ValueOf(part), "the run"); err != nil {
			return err
		}
	}
	for _, l := range r.Listings {
		if !identifier.MatchString(l.ID) || !colour.MatchString(l.Colour) {
			return fmt.Errorf("the listing %.40q has no valid id and colour", l.ID)
		}
	}
	if i := slices.IndexFunc(r.Raced(), func(id string) bool { return !identifier.MatchString(id) }); i >= 0 {
		return fmt.Errorf("%.40q is not a strategy's id", r.Raced()[i])
	}
	return r.validateResults()
}

func (r *Run) validateResults() error {
	if len(r.Results) == 0 && r.Status != Done {
		return nil // it ended before it started
	}
	cases := r.Cases()
	if len(cases) == 0 || len(cases) != len(r.Results) {
		return fmt.Errorf("it has %d results where its experiment has %d", len(r.Results), len(cases))
	}
	for i, c := range cases {
		result := &r.Results[i]
		if result.Strategy != c.Strategy || result.PointName != c.PointName || !maps.Equal(result.Point, c.Point) {
			return fmt.Errorf("result %d is not the one that its experiment has there", i+1)
		}
		if err := result.Validate(); err != nil {
			return fmt.Errorf("result %d: %w", i+1, err)
		}
	}
	for _, point := range r.ByPoint() {
		if len(slices.Compact(slices.Sorted(slices.Values(r.StrategiesOf(point.Results))))) != len(point.Results) {
			return errors.New("it has the same result twice")
		}
	}
	return nil
}

// Validate checks a result that came from outside, on its own.
func (r *Result) Validate() error {
	for i := range r.Trials {
		t := &r.Trials[i]
		if !slices.Contains(audit.Verdicts, t.Verdict) || t.Outcomes.Total() > maxTrialRequests {
			return fmt.Errorf("trial %d has no valid verdict and outcomes", i+1)
		}
	}
	d := &r.Distributions
	if err := firstBroken(
		rule{len(r.Trials) <= maxRepeats, "it has too many trials"},
		rule{r.Shown >= 0 && r.Shown < max(1, len(r.Trials)), "its shown trial does not exist"},
		rule{r.Summary.DurableSalesPerS.N == len(r.Trials), "its summary is not of its trials"},
		rule{len(r.Summary.TimeSpentMS) <= maxParts && len(r.Summary.Cost.Attempts) <= maxParts, "its costs have too many parts"},
		rule{!r.Measured() || len(r.Summary.TimeSpentMS) == 1+history.Phases, "its time spent has parts missing or to spare"},
		rule{d.Service.valid(r.Measured()) && d.Response.valid(r.Measured()) && onBins(d.Bystanders) && onBins(d.Reads), "its latencies do not fit their charts"},
		rule{len(d.Retries) <= len(RetryBinTops)+1, "its retries do not fit their chart"},
		rule{r.Hazards.valid(), "its exploration does not fit its verdicts"},
		rule{r.Detail.valid(), "its shown trial does not fit its charts"},
	); err != nil {
		return err
	}
	return checkValues(reflect.ValueOf(r).Elem(), "it")
}

func onBins(h stats.Histogram) bool { return h.First >= 0 && h.First <= stats.Bins-len(h.Counts) }

func (d Distribution) valid(measured bool) bool {
	for _, h := range d.ByOutcome {
		if !onBins(h) {
			return false
		}
	}
	return len(d.CurveMS) == len(CurvePercentiles) || !measured && len(d.CurveMS) == 0
}

func (d *Detail) valid() bool {
	tooLong := func(l Lane) bool { return len(l.Steps) > MaxSteps }
	tooBig := func(w Witness) bool {
		return len(w.Lanes) > MaxLanes || len(w.Waits) > MaxWaits || slices.ContainsFunc(w.Lanes, tooLong)
	}
	return len(d.Witnesses) <= MaxWitnesses && !slices.ContainsFunc(d.Witnesses, tooBig) &&
		len(d.Faults) <= MaxFaultMarks && len(d.Ranks) <= MaxRanks && d.Load.valid() && len(d.Held.Values) == len(d.Paid.Values) &&
		(len(d.Retries.Values) == 0 || len(d.Retries.Values) == len(d.Attempts.Values))
}

// mayBeNegative holds the JSON keys of the only figures that can be below zero.
var mayBeNegative = []string{"stock_left", "values", "request", "holder"}

// checkValues holds every number, text and list within v to general bounds, so
// that a field added later is checked without anyone remembering to.
func checkValues(v reflect.Value, key string) error {
	switch v.Kind() {
	case reflect.Int, reflect.Int64:
		return checkNumber(float64(v.Int()), key)
	case reflect.Float64:
		return checkNumber(v.Float(), key)
	case reflect.String:
		return checkText(v, key)
	case reflect.Pointer:
		return checkValues(v.Elem(), key)
	case reflect.Struct:
		for field, value := range v.Fields() {
			fieldKey, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if err := checkValues(value, fieldKey); err != nil {
				return err
			}
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		if v.Len() > maxListLength {
			return fmt.Errorf("%s is too long a list", key)
		}
		for index, value := range v.Seq2() {
			if err := errors.Join(checkValues(index, key), checkValues(value, key)); err != nil {
				return err
			}
		}
	default:
	}
	return nil
}

func checkNumber(x float64, key string) error {
	// A figure so small that a ratio to it would overflow is as wrong as a huge one.
	size := math.Abs(x)
	if size > maxMagnitude || size > 0 && size < 1/maxMagnitude || x < 0 && !slices.Contains(mayBeNegative, key) {
		return fmt.Errorf("%s is out of range", key)
	}
	return nil
}

func checkText(v reflect.Value, key string) error {
	text := v.String()
	control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\r' }
	// A string type of its own is a set of names, which pages use in classes and anchors.
	isName := v.Type() != reflect.TypeFor[string]()
	switch {
	case isName && text != "" && !identifier.MatchString(text):
		return fmt.Errorf("%s is not a valid name", key)
	case len(text) > maxTextBytes:
		return fmt.Errorf("%s is too long a text", key)
	case strings.ContainsFunc(text, control):
		return fmt.Errorf("%s holds a control character", key)
	}
	return nil
}
