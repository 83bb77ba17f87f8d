package record

import (
	"fmt"
	"slices"
	"strings"

	"locklab/runner/history"
	"locklab/runner/words"
)

// Subject is what a witness proves: an audit.Finding, or one of the subjects below.
type Subject string

// The subjects that are not findings.
const (
	Deadlock     Subject = "deadlock"
	PoolTimeouts Subject = "pool_timeouts"
	Stalled      Subject = "stalled"
)

// Title is the subject as a heading: "Broken promises".
func (s Subject) Title() string { return words.Capital(strings.ReplaceAll(string(s), "_", " ")) }

// Witness is the evidence for one finding, deadlock or stall of a trial.
type Witness struct {
	Subject Subject `json:"subject"`

	// Finding states the damage: "1,000 coupons issued from a stock of 100; the counter still reads 77."
	Finding string `json:"finding"`
	// Proof names the requests: "Requests 412 and 415 both read 7 and both wrote 6." It may be empty.
	Proof string `json:"proof,omitempty"`
	// Cause explains the mechanism, where the recorded steps show it.
	Cause string `json:"cause,omitempty"`

	// SameAs names an earlier witness of the trial that has the same requests
	// and proof. This one then repeats neither.
	SameAs Subject `json:"same_as,omitempty"`

	Lanes []Lane `json:"lanes,omitempty"` // the timeline: at most MaxLanes
	Waits []Wait `json:"waits,omitempty"` // who waited for whom: at most MaxWaits
}

// The bounds of the evidence.
const (
	MaxWitnesses = 12 // per trial: the findings and the other subjects
	MaxLanes     = 4
	MaxSteps     = 24 // per lane
	MaxWaits     = 8
)

// Text is the finding, its proof and its cause as one paragraph.
func (w Witness) Text() string { return words.Sentences(w.Finding, w.Proof, w.Cause) }

// Moment spells a time since the opening of the sale. Sentences, lanes and charts all use it, so an event reads the same in each.
func Moment(ms float64) string { return fmt.Sprintf("%.2f ms", ms) }

// Lane is one request on a witness's timeline. Times are from the opening of the sale.
type Lane struct {
	Request  int             `json:"request"`
	Instance int             `json:"instance"` // from 1
	Outcome  history.Outcome `json:"outcome"`
	Orders   int             `json:"orders"`          // its whole orders in the ledger
	Part     bool            `json:"part,omitzero"`   // it has none, but part of one
	State    string          `json:"state,omitempty"` // of that order, in a sale with holds

	// A lane may be an event that followed the request: "payment", and "took effect".
	Event  string `json:"event,omitempty"`
	Answer string `json:"answer,omitempty"`

	// StartMS and EndMS span the request and its steps. Both are 0 if nothing of it was timed.
	StartMS float64 `json:"start_ms"`
	EndMS   float64 `json:"end_ms"`

	Steps   []Step `json:"steps,omitempty"`   // in time order; none if they were not recorded
	Omitted int    `json:"omitted,omitempty"` // steps left out of a long request
}

// Name is "Request 412", or "Payment of 412".
func (l Lane) Name() string {
	if l.Request == history.Nobody {
		return "background()"
	}
	if l.Event != "" {
		return fmt.Sprintf("%s of %d", words.Capital(l.Event), l.Request)
	}
	return fmt.Sprintf("Request %d", l.Request)
}

// Fate sets the request's answer against the ledger: "told sold, no order".
func (l Lane) Fate() string {
	if l.Request == history.Nobody {
		return "no buyer"
	}
	if l.Event != "" {
		return l.Answer
	}
	orders := words.Plural(l.Orders, "order")
	if l.State != "" {
		orders += ", " + l.State + " in the end"
	}
	if l.Part {
		orders = "part of an order"
	} else if l.Orders == 0 {
		orders = "no order"
	}
	return Told(l.Outcome) + ", " + orders
}

// Text is the lane as one line, each step with the time at which it ended.
func (l Lane) Text() string {
	text := fmt.Sprintf("%s (instance %d; %s)", l.Name(), l.Instance, l.Fate())
	var steps []string
	for _, step := range l.Steps {
		when := "at"
		if slices.Contains([]history.OpKind{history.OpWork, history.OpStall, history.OpFreeze, history.OpBackoff}, step.Kind) {
			when = "until"
		}
		steps = append(steps, fmt.Sprintf("%s %s %s", step.Label, when, Moment(step.EndMS)))
	}
	if l.Omitted > 0 {
		steps = append(steps, words.Plural(l.Omitted, "other step")+" not shown")
	}
	switch {
	case len(steps) > 0:
		return text + ": " + strings.Join(steps, ", ") + "."
	case l.EndMS > 0:
		return fmt.Sprintf("%s: from %s to %s.", text, Moment(l.StartMS), Moment(l.EndMS))
	default:
		return text + "."
	}
}

// Told is an outcome as it follows a request's name.
func Told(o history.Outcome) string {
	return [history.Outcomes]string{
		history.NotSent: "never sent", history.Sold: "told sold", history.SoldOut: "told sold out",
		history.Duplicate: "refused as a duplicate", history.GaveUp: "gave up", history.TimedOut: "timed out",
		history.Failed: "told that it failed", history.Unknown: "got no answer",
	}[o]
}

// Answered is an event's effect as it follows the event's name.
func Answered(e history.Effect) string {
	return [...]string{
		history.NoEffect: "changed nothing", history.TookEffect: "took effect",
		history.MayHaveTaken: "may have taken effect", history.Refused: "failed every time",
	}[e]
}

// Step is one thing that a request did. An instant has equal times.
type Step struct {
	Kind    history.OpKind `json:"kind"`
	Label   string         `json:"label"` // "read 7", "lease ended"
	StartMS float64        `json:"start_ms"`
	EndMS   float64        `json:"end_ms"`

	// Statement is what the request sent at this step, with its values, if it sent anything.
	Statement string `json:"statement,omitempty"`

	Key bool `json:"key,omitempty"` // the proof or the cause rests on it
}

// Wait says that one request waited for another.
type Wait struct {
	AtMS    float64 `json:"at_ms"`
	Request int     `json:"request"` // or history.Nobody
	Holder  int     `json:"holder"`  // or history.Nobody
	For     string  `json:"for"`
}

// Text is "Request 3 waited for a Postgres lock held by request 5."
func (w Wait) Text() string {
	text := fmt.Sprintf("Request %d waited for %s", w.Request, w.For)
	if w.Request == history.Nobody {
		text = "A request waited for " + w.For
	}
	if w.Holder != history.Nobody {
		text += fmt.Sprintf(" held by request %d", w.Holder)
	}
	return text + "."
}
