package store

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"locklab/runner/instance"
)

// messageBytes is the most that one row carries.
const messageBytes = 256 << 10

// address is the far end of a link. It is also all that a job holds.
type address struct {
	Party string `json:"party"`
	Link  int    `json:"link"` // numbered by the run
}

// Kind names the job to River.
func (address) Kind() string { return "instance" }

// link is one end of an [instance.Link].
type link struct {
	party  *party
	peer   address
	worked atomic.Bool // its job has been started

	sending sync.Mutex
	closed  bool

	mu      sync.Mutex
	arrived sync.Cond
	unread  bytes.Buffer
	err     error // what Read returns after that
}

func newLink(p *party, peer address) *link {
	l := &link{party: p, peer: peer, err: context.Cause(p.ctx)}
	l.arrived.L = &l.mu
	return l
}

func (l *link) deliver(body []byte) {
	if len(body) == 0 {
		l.fail(io.EOF)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.unread.Write(body)
		l.arrived.Broadcast()
	}
}

func (l *link) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.err = err
		l.arrived.Broadcast()
	}
}

func (l *link) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

func (l *link) Read(into []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.unread.Len() == 0 {
		if l.err != nil {
			l.unread = bytes.Buffer{} // the link is kept for the rest of the run, and its memory need not be
			return 0, l.err
		}
		l.arrived.Wait()
	}
	return l.unread.Read(into)
}

func (l *link) Write(data []byte) (int, error) {
	for part := range slices.Chunk(data, messageBytes) {
		if err := l.Err(); err != nil { // nobody is waiting for the rest
			return 0, err
		}
		if err := l.send(part); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (l *link) Close() error {
	// A peer that beats and yet never answers must not hold this end up for good.
	time.AfterFunc(silentAfter+time.Second, func() { l.fail(instance.ErrPeerLost) })
	return l.send([]byte{})
}

// send drops a message to a party that has gone, which the next beat finds out.
func (l *link) send(body []byte) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	if l.closed {
		return io.ErrClosedPipe
	}
	l.closed = len(body) == 0
	return l.party.call(func(ctx context.Context) error {
		_, err := l.party.pool.Exec(ctx, `
			INSERT INTO locklab.messages (recipient, sender, link, body)
			SELECT id, $2, $3, $4 FROM locklab.parties WHERE id = $1 FOR KEY SHARE
			RETURNING pg_notify('locklab_' || recipient, '')`, l.peer.Party, l.party.id, l.peer.Link, body)
		return err
	})
}

func (l *link) Now() (now time.Time, err error) {
	err = l.party.call(func(ctx context.Context) error {
		return l.party.pool.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&now)
	})
	return now, err
}

// call sends something on the party's pool, and ends the party if that fails.
func (p *party) call(send func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(p.ctx, silentAfter)
	defer cancel()
	if err := send(ctx); err != nil {
		p.lose(err)
	}
	return context.Cause(p.ctx)
}
