package probe

import (
	"bytes"
	"errors"
	"net"
	"sync"
	"time"

	"locklab/runner/history"
	"locklab/runner/load"
)

// delay adds latency to connections, as a longer network would, or to commits.
type delay struct {
	by time.Duration

	mu       sync.Mutex
	achieved history.Mean
	owed     time.Duration // what recent replies got beyond by
}

// maxRepayment bounds how much sooner than asked a reply may come.
const maxRepayment = 200 * time.Microsecond

// serverGrain bounds the same for a commit, whose sleep is the server's: Postgres rounds that up to whole milliseconds.
const serverGrain = 1500 * time.Microsecond

// takeAchieved returns the delay that replies have really had since the last call.
func (d *delay) takeAchieved() history.Mean {
	d.mu.Lock()
	defer d.mu.Unlock()
	mean := d.achieved
	d.achieved, d.owed = history.Mean{}, 0
	return mean
}

// wrap holds back all that the server sends. Each piece waits from its own
// arrival, so pipelined commands share a delay instead of queueing for it.
func (d *delay) wrap(conn net.Conn) net.Conn {
	if d.by == 0 {
		return conn
	}
	near, far := net.Pipe()
	inFlight := make(chan piece, piecesInFlight)
	go receive(conn, inFlight)
	go d.deliver(inFlight, far)
	return &delayed{Conn: conn, replies: near}
}

// piecesInFlight is the wire's capacity; past it the server is made to wait.
const piecesInFlight = 1024

type piece struct {
	data    []byte
	arrived time.Time
}

func receive(conn net.Conn, inFlight chan<- piece) {
	defer close(inFlight)
	buffer := make([]byte, 16<<10)
	for {
		n, err := conn.Read(buffer)
		if n > 0 {
			inFlight <- piece{bytes.Clone(buffer[:n]), time.Now()}
		}
		if err != nil {
			return
		}
	}
}

func (d *delay) deliver(inFlight <-chan piece, far net.Conn) {
	for p := range inFlight {
		d.hold(p.arrived)
		_, _ = far.Write(p.data) // fails only after Close, when the rest is thrown away too
	}
	_ = far.Close()
}

// hold sleeps out one reply's delay.
func (d *delay) hold(arrived time.Time) {
	most := min(maxRepayment, d.by/2)
	asked := d.next(most)
	load.Sleep(asked - time.Since(arrived))
	d.after(asked, time.Since(arrived), true, most)
}

// next says how long to sleep. A sleep always ends late, so the next pays back up to most, and the mean comes out as asked.
func (d *delay) next(most time.Duration) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	repaid := min(d.owed, most, d.by)
	d.owed -= repaid
	return d.by - repaid
}

// after takes in what became of the sleep that next asked for.
func (d *delay) after(asked, took time.Duration, slept bool, most time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slept {
		d.owed += d.by - asked
		return
	}
	d.achieved.Add(took)
	// A longer wait was for a core, which would have had to be waited for anyway.
	d.owed = min(d.owed+took-asked, most)
}

// delayed writes to the server directly and reads from the end of the delay line.
type delayed struct {
	net.Conn
	replies net.Conn
}

func (c *delayed) Read(p []byte) (int, error) { return c.replies.Read(p) }

func (c *delayed) SetReadDeadline(t time.Time) error { return c.replies.SetReadDeadline(t) }

func (c *delayed) SetDeadline(t time.Time) error {
	return errors.Join(c.SetWriteDeadline(t), c.SetReadDeadline(t))
}

func (c *delayed) Close() error { return errors.Join(c.Conn.Close(), c.replies.Close()) }
