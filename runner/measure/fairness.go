package measure

import (
	"cmp"
	"slices"
	"time"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/stats"
)

// firstComeShare takes, for each item that n buyers won, the first n who asked
// for it, and returns the share of those who won. A refused duplicate holds no place in the line.
func firstComeShare(h *history.Trial) float64 {
	places := make([]int32, h.Sale.Items)
	winners := 0
	for id, r := range h.Requests {
		if r.Outcome == history.Sold {
			for _, item := range h.Basket(id) {
				places[item]++
				winners++
			}
		}
	}
	earlyWinners := 0
	for id, r := range h.Requests {
		if r.Outcome == history.Duplicate {
			continue
		}
		for _, item := range h.Basket(id) {
			if places[item] > 0 && r.Outcome == history.Sold {
				earlyWinners++
			}
			places[item]--
		}
	}
	return stats.Ratio(earlyWinners, winners)
}

type win struct {
	at time.Duration
	id int
}

func (w win) compare(other win) int { return cmp.Or(cmp.Compare(w.at, other.at), w.id-other.id) }

// sampleRanks ranks an even sample of the winners among all of them, without sorting them all.
func sampleRanks(h *history.Trial, winners int) [][2]int {
	if winners == 0 {
		return nil
	}
	stride := (winners + record.MaxRanks - 1) / record.MaxRanks
	var sample []win
	seen := 0
	for id, r := range h.Requests {
		if r.Outcome == history.Sold {
			if seen%stride == 0 {
				sample = append(sample, win{r.End, id})
			}
			seen++
		}
	}
	slices.SortFunc(sample, win.compare)

	between := make([]int, len(sample)+1) // the winners after sample[i-1], up to and with sample[i]
	for id, r := range h.Requests {
		if r.Outcome == history.Sold {
			i, _ := slices.BinarySearchFunc(sample, win{r.End, id}, win.compare)
			between[i]++
		}
	}
	ranks := make([][2]int, len(sample))
	rank := 0
	for i, w := range sample {
		rank += between[i]
		ranks[i] = [2]int{w.id + 1, rank}
	}
	return ranks
}
