package history

import (
	"fmt"
	"time"
)

// State is where an order stands. In a sale without holds every order is Paid.
type State uint8

// The states.
const (
	Paid State = iota
	Held
	Released
)

// Fate is how a request's hold ended.
type Fate uint8

// The fates. Their numbers are stored with every run.
const (
	NoHold Fate = iota
	WasPaid
	WasCancelled
	Expired
	Kept // it was still held when the trial ended

	Fates = iota // how many there are
)

func (f Fate) String() string { return [Fates]string{"", "paid", "cancelled", "expired", "kept"}[f] }

// EventKind is something that can happen to a hold.
type EventKind uint8

// The kinds.
const (
	Pay EventKind = iota
	Cancel
	Expire

	EventKinds = iota // how many there are
)

// String is the name of the function that handles the event.
func (k EventKind) String() string { return [EventKinds]string{"pay", "cancel", "expire"}[k] }

// MarshalText makes a kind a readable JSON value.
func (k EventKind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText accepts what MarshalText writes.
func (k *EventKind) UnmarshalText(text []byte) error {
	for *k = 0; *k < EventKinds; *k++ {
		if k.String() == string(text) {
			return nil
		}
	}
	return fmt.Errorf("unknown event %q", text)
}

// Noun is the event as a sentence calls it.
func (k EventKind) Noun() string { return [EventKinds]string{"payment", "cancellation", "expiry"}[k] }

// Effect is the answer to an event.
type Effect uint8

// The effects.
const (
	NoEffect     Effect = iota // it found the order in another state, or found none
	TookEffect                 // it changed the order's state
	MayHaveTaken               // a delivery got no answer, and no later one took effect
	Refused                    // every delivery failed
)

// Event is one payment, cancellation or expiry, with the deliveries that it took to get an answer.
type Event struct {
	Due, Start, End time.Duration
	Ops             []Op // of a bounded number of events
	Request         int32
	Kind            EventKind
	Effect          Effect
	Unfinished      bool // its instance died, or the trial was cut off
	Instance        uint8
}

// Releases reports whether the event gives the units back, if it takes effect.
func (e Event) Releases() bool { return e.Kind != Pay }

// Possible reports whether the event may have changed the order.
func (e Event) Possible() bool { return e.Effect == TookEffect || e.Effect == MayHaveTaken }
