package fault

import (
	"errors"
	"math"
	"sync/atomic"

	"locklab/runner/history"
	"locklab/runner/spec"
)

// ErrReplyLost stands in for the reply to something that the server did carry out.
var ErrReplyLost = errors.New("the reply never arrived")

// Schedule says when the faults of a trial are due, for all its instances together.
type Schedule struct {
	board     *Board
	settings  spec.Settings
	threshold int64 // units sold
	timed     bool
}

// NewSchedule reads the fault settings. A loss in Redis never falls due for a
// strategy that does not use it.
func NewSchedule(board *Board, s spec.Settings, usesRedis bool) *Schedule {
	s.RedisLoss = s.RedisLoss && usesRedis
	// Where the buyers want less than there is, the sale is as large as their demand.
	sale := min(s.Stock*s.Items, s.Requests*s.Basket*s.Quantity)
	return &Schedule{
		board:     board,
		settings:  s,
		threshold: int64(s.FaultAt * float64(sale)),
		timed:     s.Freeze > 0 || s.KillInstance || s.RedisLoss,
	}
}

// Interrupts reports whether any fault strikes between a read and a write.
func (s *Schedule) Interrupts() bool { return s.timed || s.settings.StallShare > 0 }

// Sold moves the sale on by some units.
func (s *Schedule) Sold(units int) {
	if s.timed {
		s.board.sold.Add(int64(units))
	}
}

// Struck counts the faults so far, on any instance.
func (s *Schedule) Struck() int64 { return s.board.struck.Load() }

// Due is asked at each chance for a fault, and says yes to one asker only.
func (s *Schedule) Due(kind history.FaultKind) bool {
	var due bool
	switch kind {
	case history.FaultStall:
		due = spread(&s.board.stalls, s.settings.StallShare)
	case history.FaultLostReply:
		due = spread(&s.board.replies, s.settings.LostReplyShare)
	case history.FaultFreeze:
		due = s.settings.Freeze > 0 && s.once(&s.board.frozen)
	case history.FaultKill:
		due = s.settings.KillInstance && s.once(&s.board.killed)
	case history.FaultRedisLoss:
		due = s.settings.RedisLoss && s.once(&s.board.lost)
	}
	if due {
		s.board.struck.Add(1)
	}
	return due
}

func (s *Schedule) once(happened *atomic.Bool) bool {
	return s.board.sold.Load() >= s.threshold && happened.CompareAndSwap(false, true)
}

// spread picks a share of the chances at even intervals. Dice would give each
// strategy a different number of faults, and a short trial often none.
func spread(chances *atomic.Int64, share float64) bool {
	if share == 0 {
		return false
	}
	n := float64(chances.Add(1))
	return math.Round(n*share) > math.Round((n-1)*share)
}
