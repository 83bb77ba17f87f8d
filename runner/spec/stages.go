package spec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"locklab/runner/words"
)

// Stages is arrivals that change over time, in their canonical spelling: "none"
// or "1s@25000, 10s@4000-100". It is text so that Settings can be compared.
type Stages string

// NoStages leaves the arrivals to requests and rate.
const NoStages Stages = "none"

// Stage is a stretch of time over which the rate goes in a straight line, in requests a second.
type Stage struct {
	Length   time.Duration
	From, To float64
}

// Mean is the rate over the whole stage.
func (s Stage) Mean() float64 { return (s.From + s.To) / 2 }

// Requests is how many arrive in the stage, whatever their spacing.
func (s Stage) Requests() int { return int(math.Round(s.Length.Seconds() * s.Mean())) }

func (s Stage) String() string {
	rate := func(perS float64) string { return strconv.FormatFloat(perS, 'f', -1, 64) }
	text := FormatDuration(s.Length) + "@" + rate(s.From)
	if s.To != s.From {
		text += "-" + rate(s.To)
	}
	return text
}

// Given reports whether there are any.
func (s Stages) Given() bool { return s != NoStages && s != "" }

// Names lists the stages as they are written.
func (s Stages) Names() []string {
	if !s.Given() {
		return nil
	}
	return SplitList(string(s))
}

// List gives the stages in their order.
func (s Stages) List() []Stage {
	var stages []Stage
	for _, name := range s.Names() {
		stage, _ := parseStage(name) // it has been read before
		stages = append(stages, stage)
	}
	return stages
}

// Requests is how many arrive in all.
func (s Stages) Requests() (n int) {
	for _, stage := range s.List() {
		n += stage.Requests()
	}
	return n
}

// Length runs to the end of the last stage that brings a request: a trial does not sit out a pause after that.
func (s Stages) Length() (length time.Duration) {
	var end time.Duration
	for _, stage := range s.List() {
		if end += stage.Length; stage.Requests() > 0 {
			length = end
		}
	}
	return length
}

// SpikeEnd is when the stage with the highest mean rate ends. Of equals it takes one that rises, and then the last.
func (s Stages) SpikeEnd() (spikeEnd time.Duration) {
	var spike Stage
	var end time.Duration
	for _, stage := range s.List() {
		if end += stage.Length; cmp.Or(cmp.Compare(stage.Mean(), spike.Mean()), cmp.Compare(stage.To, spike.To)) >= 0 {
			spike, spikeEnd = stage, end
		}
	}
	return spikeEnd
}

var (
	listMarks = strings.NewReplacer("[", "", "]", "", `"`, "", "“", "", "”", "", "‘", "")
	aroundAt  = regexp.MustCompile(`\s*@\s*`)
	// These always end a stage. A bare comma or space may also stand between thousands, so it
	// does only where a rate is followed by the next stage's length.
	stageEnd  = regexp.MustCompile(`[;、\r\n]|,\s|,['’]|\bthen\b`)
	nextStage = regexp.MustCompile(`(@[^@]*?[^@,\s])[,\s]+((?:[\d.]+\s*\pL+\s*)*[\d.]+\s*\pL*)@`)
	perSecond = regexp.MustCompile(`\s*((requests|reqs?)?\s*(/|per )\s*s(ec(ond)?)?|[rq]ps)\b`)
	rampMark  = regexp.MustCompile(`\s*(->|→|\.\.+|[\p{Pd}−~]|\bto\b)\s*`)
)

func splitStages(text string) (typed []string) {
	text = perSecond.ReplaceAllString(aroundAt.ReplaceAllString(listMarks.Replace(strings.ToLower(text)), "@"), "")
	for _, part := range stageEnd.Split(text, -1) {
		for at := nextStage.FindStringSubmatchIndex(part); at != nil; at = nextStage.FindStringSubmatchIndex(part) {
			typed, part = append(typed, part[:at[3]]), part[at[4]:]
		}
		typed = append(typed, part)
	}
	for i, part := range typed {
		typed[i] = strings.Trim(part, ",'’ \t")
	}
	return slices.DeleteFunc(typed, func(part string) bool { return part == "" })
}

func parseStages(text string) (string, error) {
	typed := splitStages(text)
	if len(typed) == 0 || len(typed) == 1 && (typed[0] == string(NoStages) || typed[0] == "off") {
		return string(NoStages), nil
	}
	if len(typed) > MaxStages {
		return "", fmt.Errorf("there are %s; the limit is %d", words.Count(len(typed)), MaxStages)
	}
	var names []string
	var length time.Duration
	var requests int
	for _, part := range typed {
		stage, err := parseStage(part)
		if err != nil {
			return "", fmt.Errorf("in %s, %w", quote(part), err)
		}
		names, length, requests = append(names, stage.String()), length+stage.Length, requests+stage.Requests()
	}
	switch {
	case requests == 0:
		return "", errors.New("they are all pauses; give one a rate above 0")
	case requests > MaxRequests:
		return "", fmt.Errorf("they bring %s requests; the limit is %s", words.Count(requests), words.Count(MaxRequests))
	case length > MaxStagesLength:
		return "", fmt.Errorf("they last %s in all; the limit is %s", FormatDuration(length), FormatDuration(MaxStagesLength))
	}
	return strings.Join(names, ", "), nil
}

func parseStage(text string) (Stage, error) {
	length, rates, _ := strings.Cut(text, "@")
	ends := rampMark.Split(rates, -1)
	if length == "" || strings.Contains(rates, "@") || len(ends) > 2 || slices.Contains(ends, "") {
		return Stage{}, errors.New("a stage is a length and a rate of 0 or more, such as 10s@500, or 10s@100-4000 for a ramp, with commas between stages")
	}
	ns, err := parseNanoseconds(length)
	if err != nil {
		return Stage{}, err
	}
	stage := Stage{Length: time.Duration(ns)}
	if stage.Length < time.Millisecond || stage.Length > MaxStagesLength {
		return Stage{}, fmt.Errorf("the length is out of range; it runs from 1ms to %s", FormatDuration(MaxStagesLength))
	}
	if stage.From, err = parseRate(ends[0]); err != nil {
		return Stage{}, err
	}
	if stage.To, err = parseRate(ends[len(ends)-1]); err != nil {
		return Stage{}, err
	}
	if stage.Mean() > 0 && stage.Requests() == 0 {
		return Stage{}, errors.New("not one request would arrive; raise the rate or the length, or write @0 for a pause")
	}
	return stage, nil
}

func parseRate(text string) (float64, error) {
	if strings.Contains(text, "/") || strings.Contains(text, "per") {
		return 0, errors.New("a rate is in requests a second, such as 10s@500")
	}
	rate, err := parseNumber(text, true)
	if err == nil && rate > MaxRate {
		err = fmt.Errorf("the rate is out of range; it runs from 0 to %s", words.Count(MaxRate))
	}
	return rate, err
}

// staged lets the stages decide what they do.
func (s Settings) staged() Settings {
	if s.Stages.Given() {
		s.Requests, s.Rate = s.Stages.Requests(), 0
	}
	return s
}

// SetByStages reports whether stages, where there are any, take the setting's place.
func (f Field) SetByStages() bool { return slices.Contains(stagedKeys, f.Key) }

var stagedKeys = []string{"requests", "rate"}

// Stages gives those that the draft fixes, if they can be read.
func (d Draft) Stages() Stages {
	for key, text := range d.Values {
		if f, _ := FindField(key); f.Kind == KindStages {
			canonical, _ := f.Parse(tidy(text))
			return Stages(canonical)
		}
	}
	return NoStages
}

// stagesInstead gives the stages that leave the experiment's own requests and rate without a use.
func (e Experiment) stagesInstead() (all []Stages) {
	if e.Settings.Stages.Given() || e.caseCount() > MaxCases {
		return []Stages{e.Settings.Stages}
	}
	for _, s := range e.PointSettings() {
		if !s.Stages.Given() {
			return nil
		}
		all = append(all, s.Stages)
	}
	return all
}

// heedStages refuses a requests or rate that was typed beside stages which say otherwise.
func (r *resolver) heedStages(e Experiment, typed Overrides) {
	check := func(typed Overrides, stages Stages, where string) {
		if !stages.Given() {
			return
		}
		if n := stages.Requests(); typed["requests"] != "" && typed["requests"] != strconv.Itoa(n) && !r.problems.has("requests") {
			r.problems.add("requests", "is %s, but the stages decide it, and bring %s; leave it out, or set stages to none%s", typed["requests"], words.Count(n), where)
		}
		if typed["rate"] != "" && typed["rate"] != "0" && !r.problems.has("rate") {
			r.problems.add("rate", "is %s, but the stages give the rates; leave it out, or set stages to none%s", typed["rate"], where)
		}
	}
	if !e.Settings.Stages.Given() && e.Settings.Requests == defaults.Requests { // a list of all settings has to give one
		typed = typed.without(map[string]bool{"requests": true})
	}
	for _, stages := range e.stagesInstead() {
		check(typed, stages, "")
	}
	for _, p := range e.allPoints() {
		check(p.Overrides, e.Settings.apply(p.Overrides).Stages, p.blame(stagedKeys))
	}
}

// LeastLength is how long a trial takes however fast its strategy is: the arrivals, and then a hold.
func (s Settings) LeastLength() time.Duration {
	if s.Rate > 0 && !s.FindLimit {
		return s.Hold + time.Duration(float64(s.Requests)/s.Rate*float64(time.Second))
	}
	return s.Hold + s.Stages.Length()
}

// Reads is how often a trial reads the remaining stock.
func (s Settings) Reads() int { return int(math.Round(float64(s.Requests) * s.ReadsPerBuy)) }
