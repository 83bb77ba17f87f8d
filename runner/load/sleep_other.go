//go:build !linux

package load

import "time"

// Sleep pauses for d. Off Linux the runtime's own timers are the finest to be had.
func Sleep(d time.Duration) { time.Sleep(d) }
