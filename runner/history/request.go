// Package history holds the plain records of one trial. The load loop writes
// them and every figure, finding and chart is derived from them.
//
// Every time is an offset from the moment the sale opened.
package history

import (
	"fmt"
	"slices"
	"time"
)

// Outcome is the answer that a buyer got.
type Outcome uint8

// The outcomes add up to the requests. Their numbers are stored with every run.
const (
	NotSent   Outcome = iota // the trial ended before a worker picked it up
	Sold                     // told yes
	SoldOut                  // told that too little is left
	Duplicate                // refused because the buyer already has an order
	GaveUp                   // attempts spent
	TimedOut                 // waited too long for a lock or a connection
	Failed                   // certainly not committed
	Unknown                  // may have committed

	Outcomes = iota // how many there are
)

var outcomeNames = [Outcomes]string{
	"not_sent", "sold", "sold_out", "duplicate", "gave_up", "timed_out", "failed", "unknown",
}

func (o Outcome) String() string { return outcomeNames[o] }

// MarshalText makes an outcome a readable JSON value and map key.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText accepts what MarshalText writes.
func (o *Outcome) UnmarshalText(text []byte) error {
	i := slices.Index(outcomeNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("unknown outcome %q", text)
	}
	*o = Outcome(i)
	return nil
}

// Refused reports whether the buyer wanted a unit and was told no.
func (o Outcome) Refused() bool {
	return o == SoldOut || o == GaveUp || o == TimedOut || o == Failed
}

// Request is one buyer's purchase. Its id is its index in Trial.Requests, which
// is also the order of arrival.
type Request struct {
	Due      time.Duration // when the buyer pressed the button
	Start    time.Duration // when a worker picked it up
	End      time.Duration // when it was answered, its instance died or the trial was cut off
	Buyer    int32         // the id of the buyer's first request
	Attempts int32         // 0 if it was never sent
	Outcome  Outcome
	Instance uint8 // that served it

	Remembered bool // it was told sold out from its instance's cache
}

// Timed reports whether Start and End were measured.
func (r Request) Timed() bool { return r.Attempts > 0 }

// Service is the time from a worker's pick-up to the answer.
func (r Request) Service() time.Duration { return r.End - r.Start }

// Response is the time from when the request was due, so it includes queueing.
func (r Request) Response() time.Duration { return r.End - r.Due }

// Retries counts the attempts beyond the first.
func (r Request) Retries() int { return max(0, int(r.Attempts)-1) }
