package probe

import (
	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/spec"
)

// Traffic is the requests that the settings ask for, in one repeat.
func Traffic(s spec.Settings, repeat int) load.Traffic {
	t := load.Traffic{
		Sale:     history.Sale{Items: s.Items, Stock: s.Stock, Quantity: s.Quantity, Basket: s.Basket, OnePerBuyer: s.OnePerBuyer, Hold: s.Hold},
		Requests: s.Requests, Skew: s.Skew, DoubleClicks: s.DoubleClickShare,
		Rate: s.Rate, Even: s.Arrival == spec.ArrivalEven,
		Seed: uint64(s.Seed), Repeat: uint64(repeat),
	}
	for _, stage := range s.Stages.List() {
		t.Stages = append(t.Stages, load.Stage{Length: stage.Length, From: stage.From, To: stage.To, Requests: stage.Requests()})
	}
	return t
}
