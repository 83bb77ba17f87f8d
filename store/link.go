package store

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"locklab/runner/instance"
)

// messageBytes is how much may wait to be sent before a write waits too. A row carries less than twice that.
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

	mu      sync.Mutex
	changed sync.Cond
	unread  bytes.Buffer
	err     error // what Read returns after that

	// What is written during a round trip goes in the next one, or a distant store would fall ever further behind.
	unsent          []byte
	sending, closed bool
}

func newLink(p *party, peer address) *link {
	l := &link{party: p, peer: peer, err: context.Cause(p.ctx)}
	l.changed.L = &l.mu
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
		l.changed.Broadcast()
	}
}

func (l *link) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.err = err
		l.changed.Broadcast()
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
		l.changed.Wait()
	}
	return l.unread.Read(into)
}

func (l *link) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for part := range slices.Chunk(data, messageBytes) {
		for len(l.unsent) >= messageBytes {
			l.changed.Wait()
		}
		if l.closed || l.err != nil { // nobody is waiting for the rest
			return 0, cmp.Or(l.err, io.ErrClosedPipe)
		}
		if l.unsent = append(l.unsent, part...); !l.sending {
			l.sending = true
			go l.sendAll()
		}
	}
	return len(data), nil
}

func (l *link) sendAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.changed.Broadcast()
	for len(l.unsent) > 0 {
		body := l.unsent
		l.unsent = nil
		l.changed.Broadcast()
		l.mu.Unlock()
		_ = l.send(body) // a failure ends the party, and so the link
		l.mu.Lock()
	}
	l.sending = false
}

func (l *link) Close() error {
	// A peer that beats and yet never answers must not hold this end up for good.
	time.AfterFunc(silentAfter+time.Second, func() { l.fail(instance.ErrPeerLost) })
	l.mu.Lock()
	for l.closed = true; l.sending; {
		l.changed.Wait()
	}
	l.mu.Unlock()
	return l.send([]byte{})
}

// send drops a message to a party that has gone, which the next beat finds out.
func (l *link) send(body []byte) error {
	return l.party.call(func(ctx context.Context, conn *pgxpool.Conn) error {
		_, err := conn.Exec(ctx, `
			INSERT INTO locklab.messages (recipient, sender, link, body)
			SELECT id, $2, $3, $4 FROM locklab.parties WHERE id = $1 FOR KEY SHARE
			RETURNING pg_notify('locklab_' || recipient, '')`, l.peer.Party, l.party.id, l.peer.Link, body)
		return err
	})
}

func (l *link) UseClock(use func(read func() (time.Time, error)) error) error {
	return l.party.call(func(ctx context.Context, conn *pgxpool.Conn) error {
		return use(func() (now time.Time, err error) {
			err = conn.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&now)
			return now, err
		})
	})
}

// call sends something on one of the party's connections, and ends the party if that fails.
func (p *party) call(send func(context.Context, *pgxpool.Conn) error) error {
	ctx, cancel := context.WithTimeout(p.ctx, silentAfter)
	defer cancel()
	if err := p.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return send(ctx, conn) }); err != nil {
		p.lose(err)
	}
	return context.Cause(p.ctx)
}
