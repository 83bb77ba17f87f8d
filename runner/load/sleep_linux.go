package load

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// timer is a timerfd. Reading it parks the goroutine in the network poller,
// which wakes for a descriptor at once but for time.Sleep only in whole milliseconds.
type timer struct {
	fd    int
	file  *os.File
	ticks [8]byte
}

var timers sync.Pool

// Sleep pauses for d without spinning, accurately well below a millisecond.
func Sleep(d time.Duration) {
	if d <= 0 {
		return
	}
	t, reused := timers.Get().(*timer)
	if !reused {
		fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
		if err != nil { // out of descriptors
			time.Sleep(d)
			return
		}
		t = &timer{fd: fd, file: os.NewFile(uintptr(fd), "timer")}
	}
	// Neither call can fail on an open timer and a positive time.
	_ = unix.TimerfdSettime(t.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
	_, _ = t.file.Read(t.ticks[:])
	timers.Put(t)
}
