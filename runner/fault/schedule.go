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
	board    *Board
	settings spec.Settings
	sales    int64
	timed    bool
}

// NewSchedule reads the fault settings, for a trial that is expected to make so
// many sales. A loss in Redis never falls due for a strategy that does not use it.
func NewSchedule(board *Board, s spec.Settings, usesRedis bool, sales int) *Schedule {
	s.RedisLoss = s.RedisLoss && usesRedis
	return &Schedule{board: board, settings: s, sales: int64(sales), timed: Timed(s, usesRedis)}
}

// Timed reports whether a fault is set that waits for fault_at.
func Timed(s spec.Settings, usesRedis bool) bool {
	return s.Freeze > 0 || s.KillInstance || s.RedisLoss && usesRedis
}

// Missed reports whether a fault that was asked for, and can reach the strategy, is not among those that fired.
func Missed(s spec.Settings, usesRedis bool, fired map[history.FaultKind]int) bool {
	for kind, asked := range map[history.FaultKind]bool{
		history.FaultStall: s.StallShare > 0, history.FaultLostReply: s.LostReplyShare > 0,
		history.FaultFreeze: s.Freeze > 0, history.FaultKill: s.KillInstance, history.FaultRedisLoss: s.RedisLoss && usesRedis,
	} {
		if asked && fired[kind] == 0 {
			return true
		}
	}
	return false
}

// Interrupts reports whether any fault strikes between a read and a write.
func (s *Schedule) Interrupts() bool { return s.timed || s.settings.StallShare > 0 }

// Begin notes that a purchase is between its read and its write.
func (s *Schedule) Begin() {
	if s.timed {
		s.board.begun.Add(1)
	}
}

// End notes whether a purchase that had begun took its stock.
func (s *Schedule) End(sold bool) {
	switch {
	case !s.timed:
	case sold:
		s.board.sold.Add(1)
	default:
		s.board.begun.Add(-1)
	}
}

// LastChance reports whether the purchases under way could end the sale.
func (s *Schedule) LastChance() bool { return s.board.begun.Load() >= s.sales }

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
	reached := float64(s.board.sold.Load()) >= s.settings.FaultAt*float64(s.sales)
	return (reached || s.LastChance()) && happened.CompareAndSwap(false, true)
}

// spread picks a share of the chances at even intervals, starting with the first, which may
// be the only one. Dice would give each strategy a different number of faults, and often none.
func spread(chances *atomic.Int64, share float64) bool {
	if share == 0 {
		return false
	}
	before := float64(chances.Add(1) - 1)
	return math.Floor(before*share) > math.Floor((before-1)*share)
}
