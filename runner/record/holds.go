package record

// Holds is what became of a trial's holds. The first four add up to the requests that got one.
type Holds struct {
	Paid      int `json:"paid"`
	Cancelled int `json:"cancelled"`
	Expired   int `json:"expired"`
	Kept      int `json:"kept"` // still held when the trial ended

	TooLate int `json:"too_late"`        // of the expired, those whose buyer's payment was turned away
	Queued  int `json:"queued,omitzero"` // and, apart from those, the ones that were paid in good time, but waited until it was too late
	Resold  int `json:"resold"`          // purchases beyond the stock, which sales/s leaves out
}

// Total counts the holds.
func (h Holds) Total() int { return h.Paid + h.Cancelled + h.Expired + h.Kept }
