package record

import (
	"net/netip"
	"slices"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// Searches is what came of trying the schedules of tiny sales, hazard by hazard.
type Searches map[spec.Hazard]Search

// Search is the exploration of one strategy under one hazard.
type Search struct {
	Verdict   audit.Verdict `json:"verdict"`
	Schedules int           `json:"schedules"` // under a fault, those that have it
	Complete  bool          `json:"complete"`  // every schedule within the bounds of its sales was tried
	Sales     []TinySale    `json:"sales,omitempty"`

	// Why says what kept the search from being made, or from being complete.
	Why string `json:"why,omitempty"`

	// SameAs names the hazard whose search stands for this one: the strategy
	// breaks there already, or has nothing that this hazard could strike.
	SameAs spec.Hazard `json:"same_as,omitempty"`

	// Opaque says that some step was several statements, a function or a procedure, which ran to its end in one go.
	Opaque bool `json:"opaque,omitzero"`

	// Endless says that a request which was left to poll did not give up, and was taken never to.
	Endless bool `json:"endless,omitzero"`

	// Of a search that broke the strategy, in its last sale.
	Findings       audit.Findings `json:"findings,omitzero"`
	Harm           audit.Finding  `json:"harm,omitempty"`   // the gravest of those, or one of the harms below
	Damage         string         `json:"damage,omitempty"` // "2 coupons issued from a stock of 1."
	Counterexample []Event        `json:"counterexample,omitempty"`
}

// The harms that only an exploration names.
const (
	Deadlocks audit.Finding = "deadlock"
	Hang      audit.Finding = "hang"
	NoAnswer  audit.Finding = "no_answer"
	Mistake   audit.Finding = "error"    // in a file's own code
	Miscount  audit.Finding = "miscount" // a drift that leaves the counter too high
)

// TinySale is one sale of a search.
type TinySale struct {
	Requests   int  `json:"requests"`
	Stock      int  `json:"stock"`               // of each item
	SameBuyer  bool `json:"same_buyer,omitzero"` // the first two requests are one buyer's
	Resent     bool `json:"resent,omitzero"`     // the second request is the first, sent again while that is under way
	Partly     bool `json:"partly,omitzero"`     // the two baskets have only one item in common
	Spins      bool `json:"spins,omitzero"`      // one request retries without a pause while the others stand still
	Background bool `json:"background,omitzero"`
	Overlap    bool `json:"overlap,omitzero"` // others run between one statement that commits by itself and its commit
	Looped     bool `json:"looped,omitzero"`  // a request that retried or polled was made to wait for the others

	// Events happen to the hold of the first request, which has bought by itself before the schedule begins.
	Events []history.EventKind `json:"events,omitempty"`

	// Preemptions bounds how often a request that could go on is made to wait for another. 0 is no bound.
	Preemptions int `json:"preemptions,omitzero"`

	Schedules int     `json:"schedules"`
	Broken    int     `json:"broken,omitzero"`
	Complete  bool    `json:"complete"`
	ElapsedMS float64 `json:"elapsed_ms"`
}

// Actors counts those who take part in its schedules, beside the background job.
func (s TinySale) Actors() int { return s.Requests + len(s.Events) - min(1, len(s.Events)) }

// Event is one line of a schedule.
type Event struct {
	Kind    EventKind `json:"kind"`
	Request int       `json:"request"`      // or history.Nobody, for background() and for what happens to all
	As      string    `json:"as,omitempty"` // "payment" or the like, if it is no step of that request's purchase

	To        string `json:"to,omitempty"` // the server
	Statement string `json:"statement,omitempty"`
	Reply     string `json:"reply,omitempty"`
	Note      string `json:"note,omitempty"`
}

// Actor names whose step it is.
func (e Event) Actor() string {
	if e.As != "" {
		return words.Capital(e.As)
	}
	return Lane{Request: e.Request}.Name()
}

// EventKind is what an event is.
type EventKind string

// The kinds of event.
const (
	EventStep    EventKind = "step"
	EventWait    EventKind = "wait"   // a step that gets no reply yet; the note says what it waits for
	EventResume  EventKind = "resume" // the reply to such a step
	EventFault   EventKind = "fault"
	EventOutside EventKind = "outside" // something that happens to all
	EventAnswer  EventKind = "answer"  // what the buyer is told
)

// MaxPolls is how many steps a request that is left to poll is given to give up.
const MaxPolls = 2000

// MaxEvents bounds a counterexample. A longer one loses its middle.
const MaxEvents = 120

// Broke reports whether a schedule went wrong.
func (s Search) Broke() bool { return s.Verdict.WorseThan(audit.Incomplete) }

// Proven reports whether the strategy held in every schedule within the bounds.
func (s Search) Proven() bool { return s.Verdict == audit.Held && s.Complete }

// Where lists the hazards whose searches are so, in their usual order.
func (s Searches) Where(is func(Search) bool) (hazards []spec.Hazard) {
	for _, h := range spec.Hazards {
		if search, made := s[h]; made && is(search) {
			hazards = append(hazards, h)
		}
	}
	return hazards
}

// Worst is the first search with the gravest verdict.
func (s Searches) Worst() (worst Search) {
	for _, h := range spec.Hazards {
		if search, made := s[h]; made && (worst.Verdict == "" || search.Verdict.WorseThan(worst.Verdict)) {
			worst = search
		}
	}
	return worst
}

// Conclude draws the verdict of a result that has only been explored, and is to have so many searches.
func (r *Result) Conclude(searches int) {
	worst := r.Hazards.Worst()
	r.Verdict, r.Counterexample = worst.Verdict, worst.Counterexample
	cutShort := r.Hazards.Where(func(s Search) bool { return s.Verdict == audit.Held && !s.Complete })
	if r.Verdict == audit.Held && (len(r.Hazards) < searches || len(cutShort) > 0) {
		r.Verdict = audit.Incomplete
	}
}

// Explored is a file's listing with what an exploration found in the place of a declaration.
func (l Listing) Explored(found Searches) Listing {
	if !l.Own {
		return l
	}
	l.BreaksUnder, l.Harms = found.Where(Search.Broke), map[spec.Hazard]audit.Finding{}
	for _, h := range l.BreaksUnder {
		l.Harms[h] = found[h].Harm
	}
	if sales := found[spec.Contention].Sales; len(sales) > 0 {
		l.BreakingEvents = sales[len(sales)-1].Events
	}
	return l
}

func (s Searches) valid() bool {
	for h, search := range s {
		if !slices.Contains(spec.Hazards, h) || !slices.Contains(audit.Verdicts, search.Verdict) || len(search.Counterexample) > MaxEvents ||
			slices.ContainsFunc(search.Counterexample, func(e Event) bool { return e.Request < history.Nobody || e.Request >= spec.TinyRequests }) ||
			search.Broke() != (len(search.Counterexample) > 0) {
			return false
		}
	}
	return true
}

// Relayed adds the run's relay, if it had one, to a command that explores.
func (r *Run) Relayed(command string) string {
	for i := range r.Results {
		if address, err := netip.ParseAddrPort(r.Results[i].Relay); err == nil && address.Addr().Zone() == "" {
			return strings.Replace(command, "locklab explore", "locklab explore --relay '"+address.String()+"'", 1)
		}
	}
	return command
}
