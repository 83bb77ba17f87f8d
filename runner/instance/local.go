package instance

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"locklab/runner/probe"
)

// thawAgain repeats SIGCONT, which is lost if it comes before the stop has landed.
const thawAgain = 5 * time.Millisecond

// local is the transport to a child of this process.
type local struct {
	io.Reader
	io.Writer
	index  int
	cmd    *exec.Cmd
	stderr bytes.Buffer
	thawed context.CancelFunc
}

func spawn(index int, network probe.NetworkOptions, counters *os.File, inbox chan<- received, environment ...string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("start an instance: %w", err)
	}
	l := &local{index: index, cmd: exec.Command(self), thawed: func() {}}
	l.cmd.Args = []string{self, "(instance)"} // for whoever reads ps
	l.cmd.Env = append(append(os.Environ(), childVariable+"=1"), environment...)
	l.cmd.ExtraFiles = []*os.File{counters}
	l.cmd.Stderr = &l.stderr
	l.cmd.SysProcAttr = childAttributes()

	p, started := newProcess(l, index, network), make(chan error)
	go func() {
		// The parent-death signal follows the thread that made the child, so that thread has to stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := l.start()
		if started <- err; err == nil {
			p.converse(inbox)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start an instance: %w", err)
	}
	return p, nil
}

func (l *local) start() (err error) {
	if l.Writer, err = l.cmd.StdinPipe(); err != nil {
		return err
	}
	if l.Reader, err = l.cmd.StdoutPipe(); err != nil {
		return err
	}
	return l.cmd.Start()
}

// heard times a freeze here, on the child's own machine, so that no network lengthens it.
func (l *local) heard(e *event) {
	switch e.Kind {
	case freezing:
		var frozen context.Context
		frozen, l.thawed = context.WithCancel(context.Background())
		go l.keepSignalling(frozen.Done(), syscall.SIGCONT, e.For, thawAgain)
	case thawed:
		l.thawed()
	}
}

func (l *local) keepSignalling(done <-chan struct{}, signal syscall.Signal, first, every time.Duration) {
	for wait := first; ; wait = every {
		select {
		case <-done:
			return
		case <-time.After(wait):
			_ = l.cmd.Process.Signal(signal) // if it is dead, its last event says so
		}
	}
}

func (l *local) end() { _ = l.cmd.Process.Kill() } // it may be dead already

func (l *local) why() string {
	l.thawed()
	l.end() // in case only its stream is broken
	reason := fmt.Sprintf("instance %d ended by itself (%v)", l.index+1, l.cmd.Wait())
	if firstLine, _, _ := strings.Cut(strings.TrimSpace(l.stderr.String()), "\n"); firstLine != "" {
		reason += ": " + firstLine
	}
	return reason
}
