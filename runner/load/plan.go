// Package load decides who asks for what and when, and times the answers.
package load

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"locklab/runner/history"
)

// Traffic describes a trial's requests. Equal Traffic gives equal requests, in any process.
type Traffic struct {
	Sale         history.Sale
	Requests     int
	Skew         float64 // Zipf exponent over the items
	DoubleClicks float64 // the share of buyers who send twice
	Rate         float64 // requests a second; 0 makes them all due at once
	Stages       []Stage // instead of a rate; their requests add up to Requests
	Even         bool    // evenly spaced instead of Poisson
	Seed, Repeat uint64
}

// Arrival is one request before anyone has served it.
type Arrival struct {
	ID, Buyer int32
	Due       time.Duration
	Items     []int32
}

// Each yields every request in order of arrival. Items is only valid during the call.
func (t Traffic) Each(yield func(Arrival) bool) {
	// Separate streams, so that changing the rate leaves the baskets as they were.
	choice := rand.New(rand.NewPCG(t.Seed, 2*t.Repeat))
	due := t.dueTimes(rand.New(rand.NewPCG(t.Seed, 2*t.Repeat+1)))
	items := newPopularity(t.Sale.Items, t.Skew)

	next := Arrival{Items: make([]int32, t.Sale.Basket)}
	var clicksAgain bool
	for id := range int32(t.Requests) {
		next.ID = id
		if clicksAgain {
			clicksAgain = false
		} else {
			next.Buyer = id
			items.fill(next.Items, choice)
			clicksAgain = t.DoubleClicks > 0 && choice.Float64() < t.DoubleClicks
		}
		next.Due = due()
		if !yield(next) {
			return
		}
	}
}

// Sales counts the requests that would be sold to, if they were served one by one in order of arrival.
func (t Traffic) Sales() (sales int) {
	taken := make([]int, t.Sale.Items)
	short := func(item int32) bool { return taken[item]+t.Sale.Quantity > t.Sale.Stock }
	for a := range t.Each {
		// A second click fares as the first did, or is a duplicate.
		if t.Sale.OnePerBuyer && a.Buyer != a.ID || slices.ContainsFunc(a.Items, short) {
			continue
		}
		for _, item := range a.Items {
			taken[item] += t.Sale.Quantity
		}
		sales++
	}
	return sales
}

func (t Traffic) gap(timing *rand.Rand) float64 {
	switch {
	case t.Rate == 0:
		return 0
	case t.Even:
		return 1 / t.Rate
	default:
		return timing.ExpFloat64() / t.Rate
	}
}

// popularity is cumulative, by item. math/rand's Zipf cannot serve:
// it needs an exponent above 1.
type popularity []float64

func newPopularity(items int, skew float64) popularity {
	s := make(popularity, items)
	var sum float64
	for item := range s {
		sum += math.Pow(float64(item+1), -skew)
		s[item] = sum
	}
	return s
}

// fill draws distinct items. A repeat moves on to the next item rather than
// drawing again, which under a steep skew might take for ever.
func (s popularity) fill(basket []int32, choice *rand.Rand) {
	if len(s) == 1 {
		return
	}
	for i := range basket {
		item, _ := slices.BinarySearch(s, choice.Float64()*s[len(s)-1])
		for slices.Contains(basket[:i], int32(item)) {
			item = (item + 1) % len(s)
		}
		basket[i] = int32(item)
	}
}

// Plan is requests for one instance to serve, in order of arrival. It is kept
// in columns because there may be millions.
type Plan struct {
	IDs, Buyers, Items []int32
	Due                []time.Duration
}

// Plan draws the requests of one instance among several: every instances-th, as a round-robin balancer deals them.
func (t Traffic) Plan(instance, instances int) *Plan {
	n := Share(t.Requests, instance, instances)
	p := &Plan{
		IDs:    make([]int32, 0, n),
		Buyers: make([]int32, 0, n),
		Items:  make([]int32, 0, n*t.Sale.Basket),
		Due:    make([]time.Duration, 0, n),
	}
	for a := range t.Each {
		if int(a.ID)%instances == instance {
			p.Add(a)
		}
	}
	return p
}

// Add puts a request at the end.
func (p *Plan) Add(a Arrival) {
	p.IDs, p.Buyers, p.Items, p.Due = append(p.IDs, a.ID), append(p.Buyers, a.Buyer), append(p.Items, a.Items...), append(p.Due, a.Due)
}

// take removes the first request.
func (p *Plan) take() Arrival {
	basket := len(p.Items) / len(p.IDs)
	a := Arrival{ID: p.IDs[0], Buyer: p.Buyers[0], Due: p.Due[0], Items: p.Items[:basket]}
	p.IDs, p.Buyers, p.Items, p.Due = p.IDs[1:], p.Buyers[1:], p.Items[basket:], p.Due[1:]
	return a
}

// Share is one instance's part of a total; the first instances take the remainder.
func Share(total, instance, instances int) int {
	return (total + instances - 1 - instance) / instances
}
