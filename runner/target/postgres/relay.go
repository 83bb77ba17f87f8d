package postgres

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"locklab/runner/target"
)

// NewRelay returns a function that serves one connection of a service. The service signs in to the
// server as itself, and every byte is passed on, but a statement only when hold says so.
func NewRelay(url string) (func(client net.Conn, hold func(*target.Held)), error) {
	config, err := Config(url, "")
	if err != nil {
		return nil, err
	}
	return func(client net.Conn, hold func(*target.Held)) {
		defer client.Close()
		r := &relay{client: client, hold: hold, statements: newStatements()}
		r.changed.L = &r.mu
		if err := r.open(&config.ConnConfig.Config); err != nil {
			refusal, _ := (&pgproto3.ErrorResponse{Severity: "FATAL", Code: "08006", Message: "locklab's relay: " + err.Error()}).Encode(nil)
			_, _ = client.Write(refusal) // it may have gone
			return
		}
		defer r.cut()
		go r.passReplies()
		r.passRequests()
	}, nil
}

type relay struct {
	client, server net.Conn
	hold           func(*target.Held)

	mu         sync.Mutex
	changed    sync.Cond
	statements *statements
	backend    int64
	status     byte // of its transaction
	unanswered int  // requests that will end in a ReadyForQuery
	closed     bool

	holding  bool   // replies are kept back
	replies  []byte // those
	unsynced int    // executions of a held request that ends without a Sync, and have yet to end
	copying  bool   // the server wants rows before it answers
}

func (r *relay) cut() {
	_, _ = r.client.Close(), r.server.Close() // either may be closed already
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.changed.Broadcast()
}

// open turns encryption down, since both ends are on this machine, and passes the first message on.
func (r *relay) open(config *pgconn.Config) error {
	for backend := pgproto3.NewBackend(r.client, r.client); ; {
		first, err := backend.ReceiveStartupMessage()
		if err != nil {
			return err
		}
		switch m := first.(type) {
		case *pgproto3.SSLRequest, *pgproto3.GSSEncRequest:
			_, _ = r.client.Write([]byte("N")) // the next read fails too
			continue
		case *pgproto3.StartupMessage:
			// The server would take anyone who reaches the relay for the user who runs locklab.
			if network, _ := pgconn.NetworkAddress(config.Host, config.Port); network == "unix" && m.Parameters["user"] != config.User {
				return fmt.Errorf("over a unix socket it admits only the user of --postgres-url, %s", config.User)
			}
			r.unanswered = 1
		}
		message, err := first.Encode(nil)
		if err != nil {
			return err
		}
		if r.server, err = dial(config); err == nil {
			_, err = r.server.Write(message)
		}
		return err
	}
}

// dial reaches the server as the URL says, with TLS where that asks for it.
func dial(config *pgconn.Config) (_ net.Conn, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), config.ConnectTimeout)
	defer cancel()
	for _, way := range append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}}, config.Fallbacks...) {
		var conn net.Conn
		network, address := pgconn.NetworkAddress(way.Host, way.Port)
		if conn, err = config.DialFunc(ctx, network, address); err != nil {
			continue
		}
		if way.TLSConfig == nil {
			return conn, nil
		}
		request, _ := (&pgproto3.SSLRequest{}).Encode(nil)
		_, _ = conn.Write(request) // the read fails too
		if _, err = io.ReadFull(conn, request[:1]); err == nil && request[0] == 'S' {
			secure := tls.Client(conn, way.TLSConfig)
			if err = secure.HandshakeContext(ctx); err == nil {
				return secure, nil
			}
		}
		err = cmp.Or(err, errors.New("it offers no TLS"))
		_ = conn.Close() // nothing was sent on it
	}
	return nil, fmt.Errorf("cannot reach Postgres: %w", err)
}

const (
	headerBytes     = 5
	maxMessageBytes = 1 << 30 // as in Postgres
)

// readMessage appends a message to b, and returns its type and body too.
func readMessage(from *bufio.Reader, b []byte) (_ []byte, kind byte, body []byte, err error) {
	header, err := from.Peek(headerBytes)
	if err != nil {
		return b, 0, nil, err
	}
	start, size := len(b), 1+int(binary.BigEndian.Uint32(header[1:]))
	if size < headerBytes || size > maxMessageBytes {
		return b, 0, nil, errors.New("not Postgres's protocol")
	}
	b = slices.Grow(b, size)[:start+size]
	_, err = io.ReadFull(from, b[start:])
	return b, b[start], b[start+headerBytes:], err
}

// passRequests gathers messages up to one after which the client waits. If any of them runs a statement, they are one step.
func (r *relay) passRequests() {
	from := bufio.NewReader(r.client)
	var request []byte
	var runs []execution
	for {
		var kind byte
		var body []byte
		var err error
		if request, kind, body, err = readMessage(from, request); err != nil {
			return
		}
		r.mu.Lock()
		runs = append(runs, r.statements.noteRequest(kind, body)...)
		r.mu.Unlock()
		if strings.IndexByte("PBDEC", kind) >= 0 {
			continue
		}
		steps := slices.DeleteFunc(slices.Clone(runs), func(e execution) bool { return target.Housekeeping(e.text) })
		if len(steps) == 0 {
			r.send(request, kind, 0, false)
		} else if !r.step(request, kind, steps, len(runs)) {
			return
		}
		request, runs = request[:0], nil
	}
}

func (r *relay) send(request []byte, last byte, executions int, held bool) {
	r.mu.Lock()
	if r.holding, r.copying = held, false; last == 'S' || last == 'Q' || last == 'F' {
		r.unanswered++
	} else {
		r.unsynced = executions
	}
	r.mu.Unlock()
	if _, err := r.server.Write(request); err != nil {
		r.cut()
	}
}

// awaitAnswer returns with the lock held.
func (r *relay) awaitAnswer() {
	for r.mu.Lock(); !r.closed && !r.copying && r.unanswered+r.unsynced > 0; {
		r.changed.Wait()
	}
}

// step reports whether the connection goes on.
func (r *relay) step(request []byte, last byte, steps []execution, executions int) (delivered bool) {
	r.awaitAnswer()
	held := &target.Held{Backend: r.backend, InTransaction: r.status != 'I', Cut: r.cut}
	r.mu.Unlock()
	var texts []string
	for _, e := range steps {
		texts, held.Values = append(texts, renumbered(e.text, len(held.Values))), append(held.Values, e.values...)
	}
	held.Text = strings.Join(texts, "; ")
	held.Send = func(beforeCommit func() bool) target.Relayed {
		if beforeCommit == nil || last != 'S' && last != 'Q' {
			return r.exchange(request, last, executions, steps[len(steps)-1])
		}
		r.aside("BEGIN")
		reply := r.exchange(request, last, executions, steps[len(steps)-1])
		switch {
		case strings.HasPrefix(reply.Reply, "error"):
			r.aside("ROLLBACK")
		case !beforeCommit():
			r.cut()
		default:
			reply = cmp.Or(r.aside("COMMIT"), reply)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if n := len(r.replies); n > 0 {
			r.replies[n-1] = 'I' // the status in its ReadyForQuery
		}
		reply.InTransaction = false
		return reply
	}
	held.Deliver = func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		_, err := r.client.Write(r.replies)
		r.holding, r.replies, delivered = false, r.replies[:0], err == nil
	}
	r.hold(held)
	return delivered
}

// exchange sends a request, and keeps its replies back.
func (r *relay) exchange(request []byte, last byte, executions int, shown execution) target.Relayed {
	r.mu.Lock()
	r.statements.expect(shown)
	r.mu.Unlock()
	r.send(request, last, executions, true)
	r.awaitAnswer()
	defer r.mu.Unlock()
	reply := r.statements.reply()
	reply.InTransaction, reply.Lost = r.status != 'I', r.closed
	return reply
}

// aside sends a statement of the relay's own, under a name, since a plain query would replace the client's unnamed statement.
// The client hears of it only if it fails, in place of its own reply, and the result is zero unless it does.
func (r *relay) aside(sql string) target.Relayed {
	const name = "locklab_relay"
	var request []byte
	for _, m := range []pgproto3.FrontendMessage{
		&pgproto3.Close{ObjectType: 'S', Name: name}, &pgproto3.Parse{Name: name, Query: sql},
		&pgproto3.Bind{DestinationPortal: name, PreparedStatement: name}, &pgproto3.Execute{Portal: name},
		&pgproto3.Close{ObjectType: 'P', Name: name}, &pgproto3.Sync{},
	} {
		request, _ = m.Encode(request) // only a huge message fails
	}
	r.mu.Lock()
	own := r.replies
	r.replies = nil
	r.mu.Unlock()
	reply := r.exchange(request, 'S', 1, execution{})
	r.mu.Lock()
	defer r.mu.Unlock()
	if reply.Reply != "" {
		r.replies = r.replies[min(len(r.replies), 3*headerBytes):] // what acknowledges the first three messages
		return reply
	}
	r.replies = own
	return target.Relayed{Lost: reply.Lost}
}

func (r *relay) passReplies() {
	defer r.cut()
	from := bufio.NewReader(r.server)
	for {
		message, kind, body, err := readMessage(from, nil)
		if err != nil {
			return
		}
		r.mu.Lock()
		r.statements.noteReply(kind, body)
		r.replies = append(r.replies, r.follow(kind, body, message)...)
		if !r.holding && from.Buffered() == 0 {
			_, err = r.client.Write(r.replies)
			r.replies = r.replies[:0]
		}
		r.changed.Broadcast()
		if r.mu.Unlock(); err != nil {
			return
		}
	}
}

// follow keeps track of the session, and returns the message as the client is to get it.
func (r *relay) follow(kind byte, body, message []byte) []byte {
	switch kind {
	case 'K':
		r.backend = int64(binary.BigEndian.Uint32(body))
	case 'Z':
		r.status, r.unanswered = body[0], max(0, r.unanswered-1)
	case 'C', 'I', 's':
		r.unsynced = max(0, r.unsynced-1)
	case 'E':
		r.unsynced = 0
	case 'G':
		r.copying = true
	case 'R':
		// The client has no TLS to bind its password to, and libpq takes the offer for an attack.
		var offer pgproto3.AuthenticationSASL
		if bytes.Contains(body, []byte("-PLUS\x00")) && offer.Decode(body) == nil {
			offer.AuthMechanisms = slices.DeleteFunc(offer.AuthMechanisms, func(name string) bool { return strings.HasSuffix(name, "-PLUS") })
			message, _ = offer.Encode(nil)
		}
	}
	return message
}
