package queue

import (
	"testing"
	"time"
)

func TestOnlySilenceThatWasWatchedCounts(t *testing.T) {
	for name, c := range map[string]struct {
		pulses    string // a letter for each reading
		gap       time.Duration
		suspended bool
	}{
		"silent for the limit":         {"aaaaaa", time.Second, true},
		"silent for less":              {"aaaaa", time.Second, false},
		"slow, but beating":            {"aaaabbbbccccdddd", time.Second, false},
		"awake again":                  {"aaaaaaab", time.Second, false},
		"read in a burst":              {"aaaaaaaaaaaaaaaa", time.Millisecond, false},
		"the whole machine was asleep": {"aaa", time.Hour, false},
	} {
		var reader lineReader
		var line []Place
		now := time.Now()
		for _, pulse := range c.pulses {
			line, now = []Place{{Pulse: string(pulse)}, {Pulse: string(pulse)}, {}}, now.Add(c.gap)
			reader.markSuspended(line, now)
		}
		if line[0].Suspended != c.suspended || line[1].Suspended != c.suspended || line[2].Suspended {
			t.Errorf("%s: %+v", name, line)
		}
	}
}
