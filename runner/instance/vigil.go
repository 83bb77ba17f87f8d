package instance

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// ErrSuspended says that a trial's times are those of a suspension, and not of its strategy.
var ErrSuspended = errors.New("locklab was suspended during the trial")

const (
	heartbeat = 100 * time.Millisecond
	// longestPause is far more than a busy machine keeps a process waiting.
	longestPause = 2 * time.Second
)

// Vigil notices that this process has stood still. SIGCONT tells of Ctrl-Z and
// SIGSTOP, however short; only missed heartbeats tell of a paused container or machine.
type Vigil struct {
	end       chan struct{}
	suspended chan bool
}

// KeepVigil watches until End.
func KeepVigil() *Vigil {
	v := &Vigil{make(chan struct{}), make(chan bool)}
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
func (v *Vigil) End() bool {
	close(v.end)
	return <-v.suspended
}
