package history

import "time"

const (
	finestPulse  = 50 * time.Microsecond
	maxPulseBins = 2048
)

// Pulse counts events over time in bounded space: its bins double in width
// whenever time outgrows them.
type Pulse struct {
	Doublings int
	Counts    []int // Counts[i] starts at i times Width
}

// Width is the length of one bin.
func (p *Pulse) Width() time.Duration { return finestPulse << p.Doublings }

// Add counts n events at a time.
func (p *Pulse) Add(at time.Duration, n int) {
	for at/p.Width() >= maxPulseBins {
		p.coarsen()
	}
	bin := int(max(0, at) / p.Width())
	if missing := bin + 1 - len(p.Counts); missing > 0 {
		p.Counts = append(p.Counts, make([]int, missing)...)
	}
	p.Counts[bin] += n
}

// Merge counts all of other's events.
func (p *Pulse) Merge(other Pulse) {
	for p.Doublings < other.Doublings {
		p.coarsen()
	}
	for bin, n := range other.Counts {
		p.Add(time.Duration(bin)*other.Width(), n)
	}
}

func (p *Pulse) coarsen() {
	halved := make([]int, (len(p.Counts)+1)/2)
	for bin, n := range p.Counts {
		halved[bin/2] += n
	}
	p.Counts = halved
	p.Doublings++
}
