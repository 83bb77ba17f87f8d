package report

// Decision is how the race at one point came out.
type Decision string

// The decisions. Only the first three have winners.
const (
	DecisionWinner  Decision = "winner"          // one is clearly ahead of all others that qualify
	DecisionTie     Decision = "tie"             // several are ahead, with no clear difference
	DecisionOnly    Decision = "only"            // just one qualifies
	DecisionTooFew  Decision = "too_few_repeats" // several qualify, and nothing can be claimed
	DecisionNoSales Decision = "nothing_sold"    // those that held sold nothing
	DecisionNone    Decision = "none"            // all were ruled out
	DecisionPending Decision = "pending"         // some strategy has no trial yet
)

// Place is where one result stands at its point.
type Place string

// The places.
const (
	PlaceWon      Place = "won"
	PlaceTied     Place = "tied" // for first
	PlaceSlower   Place = "slower"
	PlaceUnranked Place = "unranked" // it qualifies, but no ranking can be claimed
	PlaceRuledOut Place = "ruled_out"
	PlacePending  Place = "pending"
)

// Recommendation is the answer at one point.
type Recommendation struct {
	Point     string     `json:"point,omitempty"` // its label
	Decision  Decision   `json:"decision"`
	Winners   []string   `json:"winners"`   // strategies, the highest median first
	Sentence  string     `json:"sentence"`  // the conclusion at this point
	Standings []Standing `json:"standings"` // best first

	// Warnings say what each winner is known to break under.
	Warnings []string `json:"warnings,omitempty"`
}

// Standing is one result's place, and why.
type Standing struct {
	Result   int    `json:"result"` // index into Run.Results
	Strategy string `json:"strategy"`
	Place    Place  `json:"place"`
	Rank     int    `json:"rank,omitzero"` // from 1, shared by ties; 0 if it is not ranked
	Reason   string `json:"reason"`        // a sentence that follows the strategy's name
}

// FaultNote says what became of a fault that the settings switched on.
type FaultNote struct {
	Fault string // "lost reply"
	Note  string // "fired 12 times", "not exercised" or "not affected"
	Fired bool
}

// Text is "lost reply: not exercised".
func (n FaultNote) Text() string { return n.Fault + ": " + n.Note }
