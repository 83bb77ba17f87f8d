package mysql

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"locklab/runner/target"
)

// NewRelay returns a function that serves one connection of a service. The service signs in to the
// server as itself, and every byte is passed on, but a statement only when hold says so.
func NewRelay(url string) (func(client net.Conn, hold func(*target.Held)), error) {
	config, err := Config(url)
	if err != nil {
		return nil, err
	}
	return func(client net.Conn, hold func(*target.Held)) {
		defer client.Close()
		r := &relay{client: peer{client, bufio.NewReader(client)}, prepared: map[uint32]*prepared{}, status: autocommit}
		server, err := net.DialTimeout(config.Net, config.Addr, config.Timeout)
		if err != nil {
			r.refuse(0, fmt.Errorf("cannot reach MySQL: %w", err))
			return
		}
		defer server.Close()
		r.server, r.cut = peer{server, bufio.NewReader(server)}, func() { _, _ = client.Close(), server.Close() } // either may be closed already
		for err = r.greet(config); err == nil; {
			err = r.serve(hold)
		}
	}, nil
}

// relay takes turns between its two ends, as the protocol does.
type relay struct {
	client, server peer
	cut            func()

	id       int64
	status   uint16
	prepared map[uint32]*prepared
	reply    []byte // that has yet to be passed on
}

type peer struct {
	net.Conn
	*bufio.Reader
}

const (
	headerBytes = 4
	fullPacket  = 1<<24 - 1 // one so long goes on in the next

	markOK, markMore, markEOF, markError = 0x00, 0x01, 0xfe, 0xff

	inTransaction, autocommit, moreResults, cursorOpen = 1, 1 << 1, 1 << 3, 1 << 6

	canSSL = 1 << 11
	// These would change what follows the sign-in: compression of two kinds, local files, the end of results, optional columns, query attributes.
	withheld = canSSL | 1<<5 | 1<<26 | 1<<7 | 1<<24 | 1<<25 | 1<<27
)

// read appends a packet to b, and returns the start of its payload too.
func (p peer) read(b []byte) (_, payload []byte, err error) {
	start := len(b)
	for size := fullPacket; size == fullPacket; {
		header, err := p.Peek(headerBytes)
		if err != nil {
			return b, nil, err
		}
		size = int(header[0]) | int(header[1])<<8 | int(header[2])<<16
		at := len(b)
		b = slices.Grow(b, headerBytes+size)[:at+headerBytes+size]
		if _, err := io.ReadFull(p.Reader, b[at:]); err != nil {
			return b, nil, err
		}
	}
	return b, b[start+headerBytes : min(len(b), start+headerBytes+fullPacket)], nil
}

func (p peer) send(packets []byte) error {
	_, err := p.Write(packets)
	return err
}

func (r *relay) refuse(sequence byte, err error) {
	payload := append([]byte{markError, 0x15, 0x04}, "#28000locklab's relay: "+err.Error()...) // as error 1045, access denied
	_ = r.client.send(append([]byte{byte(len(payload)), byte(len(payload) >> 8), 0, sequence}, payload...))
}

// greet passes the sign-in through. The client is offered no TLS, since it is on this machine. The server gets it as the URL says.
func (r *relay) greet(config *mysql.Config) error {
	const fixedPart = 32 // of the client's answer
	packet, greeting, err := r.server.read(nil)
	at := bytes.IndexByte(greeting, 0) + 1 // after the version
	if err != nil || len(greeting) < at+31 || greeting[0] == markError {
		return errors.Join(io.EOF, r.client.send(packet))
	}
	le := binary.LittleEndian
	low, high := greeting[at+13:], greeting[at+18:]
	r.id = int64(le.Uint32(greeting[at:]))
	offersTLS := le.Uint16(low)&canSSL != 0
	le.PutUint16(low, le.Uint16(low)&^(withheld&0xffff))
	le.PutUint16(high, le.Uint16(high)&^(withheld>>16))
	clear(greeting[at+27 : at+31]) // MariaDB's own extensions
	if err := r.client.send(packet); err != nil {
		return err
	}

	packet, answer, err := r.client.read(nil)
	if err != nil || len(answer) <= fixedPart {
		return io.EOF
	}
	le.PutUint32(answer, le.Uint32(answer)&^withheld)
	clear(answer[fixedPart-4 : fixedPart])
	var ahead byte // of the client's count of packets, the server's is
	switch user, _, _ := bytes.Cut(answer[fixedPart:], []byte{0}); {
	case config.Net == "unix" && string(user) != config.User: // the server might take anyone for the user who runs locklab
		err = fmt.Errorf("over a unix socket it admits only the user of --mysql-url, %s", config.User)
	case config.TLS != nil && offersTLS:
		le.PutUint32(answer, le.Uint32(answer)|canSSL)
		_ = r.server.send(append([]byte{fixedPart, 0, 0, 1}, answer[:fixedPart]...)) // the handshake fails too
		secure := tls.Client(r.server.Conn, config.TLS)
		r.server, ahead, err = peer{secure, bufio.NewReader(secure)}, 1, secure.Handshake()
	case config.TLS != nil && !config.AllowFallbackToPlaintext:
		err = errors.New("MySQL offers no TLS")
	}
	if err != nil {
		r.refuse(2, err)
		return err
	}
	return r.signIn(packet, ahead)
}

// signIn passes packets to and fro until the server says yes or no.
func (r *relay) signIn(packet []byte, ahead byte) (err error) {
	const knownPassword = 3 // after which the server speaks again
	for {
		packet[3] += ahead
		if err := r.server.send(packet); err != nil {
			return err
		}
		for serversTurn := true; serversTurn; {
			var said []byte
			if packet, said, err = r.server.read(nil); err != nil || len(said) == 0 {
				return io.EOF
			}
			packet[3] -= ahead
			if err := r.client.send(packet); err != nil || said[0] == markOK || said[0] == markError {
				return err
			}
			serversTurn = bytes.Equal(said, []byte{markMore, knownPassword})
		}
		if packet, _, err = r.client.read(nil); err != nil {
			return err
		}
	}
}

// The commands whose replies are not one packet.
const (
	comQuit, comQuery, comFieldList, comChangeUser              = 0x01, 0x03, 0x04, 0x11
	comPrepare, comExecute, comLongData, comCloseStmt, comFetch = 0x16, 0x17, 0x18, 0x19, 0x1c
)

// serve passes one command on, and its reply back.
func (r *relay) serve(hold func(*target.Held)) error {
	packet, command, err := r.client.read(nil)
	if err != nil || len(command) == 0 {
		return io.EOF
	}
	held := &target.Held{Backend: r.id, InTransaction: r.status&inTransaction != 0, Cut: r.cut}
	switch command[0] {
	case comChangeUser:
		return r.signIn(packet, 0)
	case comQuery:
		held.Text = string(command[1:])
	case comExecute:
		held.Text = r.executed(command[1:])
	}
	exchange := func(packet, command []byte) (reply target.Relayed) {
		if r.reply, err = nil, r.server.send(packet); err == nil {
			reply, err = r.readReply(command)
		}
		reply.InTransaction, reply.Lost = r.status&inTransaction != 0, err != nil
		return reply
	}
	aside := func(sql string) target.Relayed {
		packet := append([]byte{byte(1 + len(sql)), 0, 0, 0, comQuery}, sql...)
		return exchange(packet, packet[headerBytes:])
	}
	held.Send = func(beforeCommit func() bool) target.Relayed {
		if beforeCommit == nil || r.status&autocommit == 0 {
			return exchange(packet, command)
		}
		aside("BEGIN")
		reply := exchange(packet, command)
		own := r.reply
		if !strings.HasPrefix(reply.Reply, "error") && !beforeCommit() {
			r.cut()
		}
		if end := aside("COMMIT"); end.Lost || strings.HasPrefix(end.Reply, "error") {
			return end
		}
		r.reply, reply.InTransaction = own, false
		return reply
	}
	delivered := false
	held.Deliver = func() { delivered = r.client.send(r.reply) == nil }
	if target.Housekeeping(held.Text) {
		held.Send(nil)
		held.Deliver()
	} else {
		hold(held)
	}
	if !delivered {
		return io.EOF
	}
	return err
}
