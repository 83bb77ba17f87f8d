package probe

import (
	"errors"
	"fmt"
	"math"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"locklab/runner/history"
	"locklab/runner/spec"
)

// FaultCounters are a few words of memory that a trial's instances on one host share. A sale can be
// over in a millisecond: a message saying that half is sold would come too late.
type FaultCounters struct {
	// Purchases, counted only while a timed fault is set: those sold, and those with the ones that are about to be.
	sold, begun atomic.Int64

	struck atomic.Int64 // faults so far

	frozen, killed, lost atomic.Bool // each happens once a trial

	stalls, replies atomic.Int64 // chances so far
}

const countersSize = int(unsafe.Sizeof(FaultCounters{}))

// NewCountersFile makes the nameless file that backs the counters, for instances to inherit.
func NewCountersFile() (*os.File, error) {
	file, err := os.CreateTemp("", "locklab-counters-")
	if err != nil {
		return nil, fmt.Errorf("make the fault counters: %w", err)
	}
	if err := errors.Join(os.Remove(file.Name()), ClearCounters(file)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// ClearCounters readies the counters for the next trial.
func ClearCounters(file *os.File) error {
	if _, err := file.WriteAt(make([]byte, countersSize), 0); err != nil {
		return fmt.Errorf("clear the fault counters: %w", err)
	}
	return nil
}

// OpenCounters maps the counters for the life of the process.
func OpenCounters(file *os.File) (*FaultCounters, error) {
	memory, err := unix.Mmap(int(file.Fd()), 0, countersSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map the fault counters: %w", err)
	}
	return (*FaultCounters)(unsafe.Pointer(&memory[0])), nil
}

// schedule says when the faults of a trial are due, for all its instances together.
type schedule struct {
	counters *FaultCounters
	settings spec.Settings
	sales    int64
	timed    bool
	phase    float64 // see spread
}

// newSchedule reads the fault settings, for a trial that is expected to make so
// many sales. A loss in Redis never falls due for a strategy that does not use it.
func newSchedule(counters *FaultCounters, s spec.Settings, instance int, usesRedis bool, sales int) *schedule {
	s.RedisLoss = s.RedisLoss && usesRedis
	hosts := max(1, s.Hosts)
	return &schedule{counters: counters, settings: s, sales: int64(sales), timed: TimedFault(s, usesRedis), phase: float64(instance%hosts) / float64(hosts)}
}

// TimedFault reports whether a fault is set that waits for fault_at.
func TimedFault(s spec.Settings, usesRedis bool) bool {
	return s.Freeze > 0 || s.KillInstance || s.RedisLoss && usesRedis
}

// MissedFault reports whether a fault that was asked for, and can reach the strategy, is not among those that fired.
func MissedFault(s spec.Settings, usesRedis bool, fired map[history.FaultKind]int) bool {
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

// interrupts reports whether any fault strikes between a read and a write.
func (s *schedule) interrupts() bool { return s.timed || s.settings.StallShare > 0 }

// begin notes that a purchase is between its read and its write.
func (s *schedule) begin() {
	if s.timed {
		s.counters.begun.Add(1)
	}
}

// end notes whether a purchase that had begun took its stock.
func (s *schedule) end(sold bool) {
	switch {
	case !s.timed:
	case sold:
		s.counters.sold.Add(1)
	default:
		s.counters.begun.Add(-1)
	}
}

// lastChance reports whether the purchases under way could end the sale.
func (s *schedule) lastChance() bool { return s.counters.begun.Load() >= s.sales }

// struck counts the faults so far, on any instance of the host.
func (s *schedule) struck() int64 { return s.counters.struck.Load() }

// due is asked at each chance for a fault, and says yes to one asker only.
func (s *schedule) due(kind history.FaultKind) bool {
	var due bool
	switch kind {
	case history.FaultStall:
		due = s.spread(&s.counters.stalls, s.settings.StallShare)
	case history.FaultLostReply:
		due = s.spread(&s.counters.replies, s.settings.LostReplyShare)
	case history.FaultFreeze:
		due = s.settings.Freeze > 0 && s.once(&s.counters.frozen)
	case history.FaultKill:
		due = s.settings.KillInstance && s.once(&s.counters.killed)
	case history.FaultRedisLoss:
		due = s.settings.RedisLoss && s.once(&s.counters.lost)
	}
	if due {
		s.counters.struck.Add(1)
	}
	return due
}

func (s *schedule) once(happened *atomic.Bool) bool {
	reached := float64(s.counters.sold.Load()) >= s.settings.FaultAt*float64(s.sales)
	return (reached || s.lastChance()) && happened.CompareAndSwap(false, true)
}

// spread picks a share of the chances at even intervals, starting with the first, which may
// be the only one. Dice would give each strategy a different number of faults, and often none.
// Each host counts its own chances, and starts later by its phase, or all would strike at their first.
func (s *schedule) spread(chances *atomic.Int64, share float64) bool {
	if share == 0 {
		return false
	}
	before := float64(chances.Add(1) - 1)
	return math.Floor(before*share-s.phase) > math.Floor((before-1)*share-s.phase)
}
