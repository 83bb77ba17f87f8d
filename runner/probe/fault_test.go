package probe

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"locklab/runner/history"
	"locklab/runner/spec"
)

// twoInstances maps the counters twice, as two processes would.
func twoInstances(t *testing.T, s spec.Settings, usesRedis bool) (a, b *schedule) {
	t.Helper()
	file, err := NewCountersFile()
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	open := func() *schedule {
		counters, err := OpenCounters(file)
		if err != nil {
			t.Fatal(err)
		}
		return newSchedule(counters, s, 0, usesRedis, 100)
	}
	return open(), open()
}

func TestATimedFaultStrikesOnceAfterItsShareIsSold(t *testing.T) {
	s := spec.Defaults()
	s.KillInstance, s.RedisLoss = true, true
	a, b := twoInstances(t, s, false)

	for range 49 {
		a.begin()
		a.end(true)
	}
	if b.due(history.FaultKill) {
		t.Error("due with 49 of 100 sold")
	}
	a.begin()
	a.end(true)
	if !b.due(history.FaultKill) || a.due(history.FaultKill) || b.due(history.FaultKill) {
		t.Error("not due exactly once with 50 of 100 sold")
	}
	if a.due(history.FaultFreeze) || a.due(history.FaultRedisLoss) || a.struck() != 1 {
		t.Error("a fault struck that was not set, or cannot reach the strategy")
	}
}

func TestATimedFaultDoesNotWaitPastTheLastPurchase(t *testing.T) {
	s := spec.Defaults()
	s.KillInstance, s.FaultAt = true, 1
	a, b := twoInstances(t, s, false)
	for range 99 {
		a.begin()
	}
	a.end(false)
	if b.begin(); b.due(history.FaultKill) {
		t.Error("due with 99 of 100 under way")
	}
	if b.begin(); !b.due(history.FaultKill) {
		t.Error("not due with all under way")
	}
}

func TestAShareIsExactOverAllInstances(t *testing.T) {
	s := spec.Defaults()
	s.StallShare = 0.1
	a, b := twoInstances(t, s, false)
	var stalls int
	for range 100 {
		for _, one := range []*schedule{a, b} {
			if one.due(history.FaultStall) {
				stalls++
			}
		}
	}
	if stalls != 20 {
		t.Errorf("%d stalls in 200 chances", stalls)
	}
}

func TestHostsStrikeAShareBetweenThem(t *testing.T) {
	s := spec.Defaults()
	s.Hosts = 4
	for share, want := range map[float64]int{0.001: 1, 0.02: 2, 0.1: 10, 1: 100} {
		s.StallShare = share
		var stalls int
		for instance := range s.Hosts {
			host := newSchedule(new(FaultCounters), s, instance, false, 100)
			for range 25 {
				if host.due(history.FaultStall) {
					stalls++
				}
			}
		}
		if stalls != want {
			t.Errorf("a share of %v: %d stalls in 100 chances", share, stalls)
		}
	}
}

func TestRepliesAreInFlightTogether(t *testing.T) {
	client, server := net.Pipe()
	d := &delay{by: 30 * time.Millisecond}
	conn := d.wrap(client)
	defer conn.Close()

	// A write to a pipe returns only once it is read. That all return before
	// the client has read anything shows that none waits for the one before.
	sent := time.Now()
	for _, reply := range []string{"a", "b", "c"} {
		if _, err := server.Write([]byte(reply)); err != nil {
			t.Fatal(err)
		}
	}
	_ = server.Close()
	replies, err := io.ReadAll(conn)
	if err != nil || string(replies) != "abc" || time.Since(sent) < d.by {
		t.Errorf("read %q, %v after %v", replies, err, time.Since(sent))
	}
	if achieved := d.takeAchieved(); achieved.Count != 3 || achieved.Value() < d.by {
		t.Errorf("achieved %+v", achieved)
	}
}

func TestADelayedReadKeepsItsDeadline(t *testing.T) {
	client, _ := net.Pipe()
	conn := (&delay{by: time.Millisecond}).wrap(client)
	defer conn.Close()
	if err := conn.SetDeadline(time.Now()); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("error %v", err)
	}
}
