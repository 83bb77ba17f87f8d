package queue

import (
	"testing"
	"time"
)

func TestAGapBetweenReadingsDoesNotCountAsSuspension(t *testing.T) {
	for name, c := range map[string]struct {
		heartbeats string // a letter for each reading
		gap        time.Duration
		suspended  bool
	}{
		"silent for the limit":         {"aaaaaa", time.Second, true},
		"silent for less":              {"aaaaa", time.Second, false},
		"slow, but beating":            {"aaaabbbbccccdddd", time.Second, false},
		"awake again":                  {"aaaaaaab", time.Second, false},
		"read in a burst":              {"aaaaaaaaaaaaaaaa", time.Millisecond, false},
		"the whole machine was asleep": {"aaa", time.Hour, false},
	} {
		var reader entryReader
		var entries []Entry
		now := time.Now()
		for _, heartbeat := range c.heartbeats {
			entries, now = []Entry{{Heartbeat: string(heartbeat)}, {Heartbeat: string(heartbeat)}, {}}, now.Add(c.gap)
			reader.markSuspended(entries, now)
		}
		if entries[0].Suspended != c.suspended || entries[1].Suspended != c.suspended || entries[2].Suspended {
			t.Errorf("%s: %+v", name, entries)
		}
	}
}
