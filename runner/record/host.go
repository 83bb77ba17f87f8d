package record

import (
	"cmp"
	"time"
)

// Machine is what an agent runs on, under the agent's name.
type Machine struct {
	Name     string `json:"name"`
	Platform string `json:"platform"`
	CPU      string `json:"cpu"`
	Cores    int    `json:"cores"`
}

// Agent is one that is up.
type Agent struct {
	ID string `json:"-"` // of its session at the store
	Machine
	Version   string    `json:"version"`
	Files     bool      `json:"files"`     // it runs strategy files
	Instances int       `json:"instances"` // that it is running now
	Since     time.Time `json:"since"`
}

// Host is an agent that ran instances.
type Host struct {
	Machine

	// The most, over its trials, by which its clock was ahead of the store's or behind it, and by which it may still have been once corrected.
	ClockOffMS   float64 `json:"clock_off_ms"`
	ClockErrorMS float64 `json:"clock_error_ms"`

	// CPUCores is the cores that its instances kept busy, by result, over the trials that count.
	CPUCores map[int]float64 `json:"cpu_cores,omitempty"`
}

// Apart reports whether a trial's hosts may have started so far apart that they sold one after the other, and not against each other.
func (t *Trial) Apart() bool { return t.ClockErrorMS > cmp.Or(t.DurableMS, t.ElapsedMS)/2 }
