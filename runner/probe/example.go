package probe

import (
	"fmt"
	"slices"
	"strings"

	"locklab/runner/history"
	"locklab/runner/record"
)

// examples are the requests that a conversation shows.
type examples struct{ sale, wait, refusal, resend, fault example }

type example struct {
	messages  []message
	rank      int // the first with the lowest is kept
	id, buyer int32
	key       int64 // its first
	items     []Item
	quantity  int
	outcome   history.Outcome
}

// offer keeps a request if it is the clearest of its kind so far: the one with the fewest
// attempts, and then the one whose values a reader can best tell apart.
func (x *examples) offer(r *Request, outcome history.Outcome) {
	var e *example
	rank := int(r.attempts)<<4 + r.equalValues()
	switch {
	case r.partial:
		return
	case r.resent:
		e = &x.resend
	case r.struck:
		e, rank = &x.fault, 0 // a later one may have had nobody left to race with
	case outcome == history.Sold && (r.attempts > 1 || r.woken):
		e = &x.wait
	case outcome == history.Sold:
		e = &x.sale
	case outcome == history.SoldOut, outcome == history.Duplicate:
		e = &x.refusal
	default:
		return
	}
	if e.messages == nil || rank < e.rank {
		*e = example{slices.Clone(r.messages), rank, r.ID, r.Buyer, r.keyOf(r.ID), slices.Clone(r.Items), r.Quantity, outcome}
	}
}

// equalValues counts the pairs of a request's values that a port could swap unnoticed, for each other or for 0.
func (r *Request) equalValues() (pairs int) {
	values := [...]int64{0, r.Key, int64(r.ID), int64(r.Buyer), int64(r.Items[0]), int64(r.Quantity)}
	for i, a := range values {
		for _, b := range values[:i] {
			if a == b {
				pairs++
			}
		}
	}
	return pairs
}

var endings = [history.Outcomes]string{
	history.Sold: "is told: sold", history.SoldOut: "is told: sold out",
	history.Duplicate: "is told: duplicate, the buyer has an order already",
	history.GaveUp:    "is told: not sold, no attempt is left", history.TimedOut: "is told: not sold, it waited too long",
	history.Failed: "is told: not sold, an error ended it", history.Unknown: "gets no answer",
}

// spell puts the messages between what was asked and what was answered.
func (e *example) spell() []record.Message {
	if len(e.messages) == 0 {
		return nil
	}
	items := strings.ReplaceAll(strings.Trim(fmt.Sprint(e.items), "[]"), " ", " and of item ")
	asked := fmt.Sprintf("Request %d, with key %d: buyer %d asks for %d of item %s", e.id, e.key, e.buyer, e.quantity, items)
	return slices.Concat([]record.Message{{Text: asked}}, spell(e.messages), []record.Message{{Text: fmt.Sprintf("Request %d %s", e.id, endings[e.outcome])}})
}
