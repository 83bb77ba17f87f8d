package instance

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	heartbeat = 100 * time.Millisecond
	// longestPause is far more than a busy machine keeps a process waiting.
	longestPause = 2 * time.Second
)

// SuspensionWatch notices that this process has stood still. SIGCONT tells of Ctrl-Z and
// SIGSTOP, however short; only missed heartbeats tell of a paused container or machine.
type SuspensionWatch struct {
	end       chan struct{}
	suspended chan bool
}

// WatchForSuspension watches until End.
func WatchForSuspension() *SuspensionWatch {
	v := &SuspensionWatch{make(chan struct{}), make(chan bool)}
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	last := time.Now()
	go func() {
		var paused bool
		for beats, ended := time.Tick(heartbeat), false; !ended; last = time.Now() {
			select {
			case <-beats:
			case <-v.end:
				ended = true
			}
			// By the wall clock: the monotonic one stops while the machine sleeps.
			paused = paused || time.Since(last.Round(0)) > longestPause
		}
		signal.Stop(continued)
		v.suspended <- paused || len(continued) > 0
	}()
	return v
}

// End reports whether the process was suspended.
func (v *SuspensionWatch) End() bool {
	close(v.end)
	return <-v.suspended
}
