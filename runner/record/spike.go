package record

import "slices"

// Backlog says what became of the requests that a spike left waiting.
type Backlog string

// The fates of a backlog.
const (
	NoBacklog        Backlog = "none"      // the answers kept up with the spike
	BacklogCleared   Backlog = "cleared"   // the answers caught up
	BacklogOutlasted Backlog = "outlasted" // they did only once the stages after the spike had ended too
	BacklogStayed    Backlog = "never"     // the trial was cut off first
)

// Backlogs lists them from the best to the worst.
var Backlogs = []Backlog{NoBacklog, BacklogCleared, BacklogOutlasted, BacklogStayed}

// Recovery is how a sale in stages came through its spike, the stage with the highest rate.
type Recovery struct {
	Backlog    Backlog `json:"backlog"`
	SpikeEndMS float64 `json:"spike_end_ms"`

	// ClearedMS runs from the end of the spike, and is 0 for a backlog that was gone by then. If it never cleared, it runs to the cut-off.
	ClearedMS float64 `json:"cleared_after_ms"`

	// AgainUntilMS is the time from the opening at which the last of any later backlogs ended.
	AgainUntilMS float64 `json:"again_until_ms,omitzero"`

	MostWaiting int `json:"most_waiting"` // requests that were due and not answered, at any one time
}

// Known is false for a sale without stages.
func (r Recovery) Known() bool { return slices.Contains(Backlogs, r.Backlog) }

// Load follows a sale in stages. Its series have the same steps, and each value is of the step that starts at its time.
type Load struct {
	Offered  Series    `json:"offered"`  // requests that fell due
	Achieved Series    `json:"achieved"` // requests that got a proper answer
	Waiting  Series    `json:"waiting"`  // the most requests that were due and had no answer at one time
	P99MS    []float64 `json:"p99_ms"`   // the response time of those that fell due; 0 if none did
}

func (l Load) valid() bool {
	return len(l.Achieved.Values) == len(l.P99MS) && len(l.Offered.Values) == len(l.P99MS) && len(l.Waiting.Values) == len(l.P99MS)
}
