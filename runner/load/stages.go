package load

import (
	"math"
	"math/rand/v2"
	"time"
)

// Stage is a stretch of time in which so many requests arrive, at a rate that goes in a straight line.
type Stage struct {
	Length   time.Duration
	From, To float64 // only their ratio matters
	Requests int
}

// at is when a share of the stage's requests have arrived.
func (s Stage) at(share float64) time.Duration {
	if share == 0 {
		return 0
	}
	// The root of the quadratic, in the form that also holds for a level rate.
	x := share * (s.From + s.To) / (s.From + math.Sqrt(s.From*s.From*(1-share)+s.To*s.To*share))
	return min(time.Duration(math.Round(x*float64(s.Length))), s.Length-1)
}

// dueTimes returns a function that gives the time of each request in turn.
func (t Traffic) dueTimes(timing *rand.Rand) func() time.Duration {
	if t.Stages == nil {
		var seconds float64
		return func() time.Duration {
			due := time.Duration(seconds * float64(time.Second))
			seconds += t.gap(timing)
			return due
		}
	}
	stages, start, sent, share := t.Stages, time.Duration(0), 0, 0.0
	return func() time.Duration {
		for sent == stages[0].Requests {
			stages, start, sent, share = stages[1:], start+stages[0].Length, 0, 0
		}
		// Given their number, Poisson arrivals are sorted uniform draws. Drawing the least of those
		// that are left keeps a stage's count exact, where free gaps would miss 100 by a tenth.
		if n := stages[0].Requests; t.Even {
			share = float64(sent) / float64(n)
		} else {
			share += (1 - share) * -math.Expm1(-timing.ExpFloat64()/float64(n-sent))
		}
		sent++
		return start + stages[0].at(share)
	}
}

// Reads is the traffic of so many reads, each of one item, that come as the requests do.
func (t Traffic) Reads(n int) Traffic {
	each := float64(n) / float64(t.Requests)
	reads := t
	reads.Requests, reads.Rate, reads.Stages = n, t.Rate*each, nil
	reads.Sale.Basket, reads.DoubleClicks, reads.Seed = 1, 0, ^t.Seed
	var requests, given int
	for _, stage := range t.Stages {
		requests += stage.Requests
		stage.Requests = int(math.Round(float64(requests)*each)) - given
		reads.Stages, given = append(reads.Stages, stage), given+stage.Requests
	}
	return reads
}
