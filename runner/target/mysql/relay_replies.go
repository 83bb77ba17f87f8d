package mysql

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"locklab/runner/target"
	"locklab/runner/words"
)

// prepared is a statement that a relayed connection has prepared.
type prepared struct {
	text       string
	parameters int
	types      []byte // two bytes for each, as they were last bound
}

// cursor reads a payload. Past its end there are only zeros: the server will have its own word on a packet that is cut short.
type cursor []byte

func (c *cursor) take(n uint64) []byte {
	n = min(n, uint64(len(*c)))
	taken := (*c)[:n]
	*c = (*c)[n:]
	return taken
}

func (c *cursor) number(bytes uint64) uint64 {
	var padded [8]byte
	copy(padded[:], c.take(bytes))
	return binary.LittleEndian.Uint64(padded[:])
}

const markNull = 0xfb

// length reads a number whose first byte says how long it is.
func (c *cursor) length() uint64 {
	first := c.number(1)
	if bytes, longer := map[uint64]uint64{0xfc: 2, 0xfd: 3, 0xfe: 8}[first]; longer {
		return c.number(bytes)
	}
	return first
}

func (c *cursor) text() string { return string(c.take(c.length())) }

// value reads one in the binary form of prepared statements.
func (c *cursor) value(kind byte, unsigned bool) string {
	const tiny, short, long, float, double, timestamp, longlong, int24, date, datetime, year = 1, 2, 3, 4, 5, 7, 8, 9, 10, 12, 13
	switch kind {
	case tiny, short, year, long, int24, longlong:
		bytes := map[byte]uint64{tiny: 1, short: 2, year: 2, long: 4, int24: 4, longlong: 8}[kind]
		n, spare := c.number(bytes), 64-8*bytes
		if unsigned {
			return strconv.FormatUint(n, 10)
		}
		return strconv.FormatInt(int64(n<<spare)>>spare, 10)
	case float:
		return fmt.Sprint(math.Float32frombits(uint32(c.number(4))))
	case double:
		return fmt.Sprint(math.Float64frombits(c.number(8)))
	case timestamp, date, datetime:
		moment := cursor(c.text())
		return fmt.Sprintf("%04d-%02d-%02d %02d:%02d:%02d", moment.number(2), moment.number(1), moment.number(1), moment.number(1), moment.number(1), moment.number(1))
	}
	return c.text()
}

func isSet(bitmap []byte, bit int) bool { return bit/8 < len(bitmap) && bitmap[bit/8]>>(bit%8)&1 == 1 }

// executed is the statement that a COM_STMT_EXECUTE runs, with its values in place.
func (r *relay) executed(c cursor) string {
	p := r.prepared[uint32(c.number(4))]
	if p == nil {
		return ""
	}
	c.take(5) // its flags, and a count that is always 1
	nulls := c.take(uint64(p.parameters+7) / 8)
	if c.number(1) == 1 {
		p.types = append(p.types[:0], c.take(2*uint64(p.parameters))...)
	}
	parts := strings.Split(p.text, "?")
	if len(parts) != p.parameters+1 || len(p.types) != 2*p.parameters { // a literal has a question mark
		return p.text
	}
	for i := range p.parameters {
		if isSet(nulls, i) {
			parts[i] += "NULL"
		} else {
			parts[i] += c.value(p.types[2*i], p.types[2*i+1] != 0)
		}
	}
	return strings.Join(parts, "")
}

func (r *relay) next() (c cursor, err error) {
	if r.reply, c, err = r.server.read(r.reply); err == nil && len(c) == 0 {
		err = io.ErrUnexpectedEOF
	}
	return c, err
}

// untilEnd calls each for the packets before the next end of a list, or the next error, which it returns.
func (r *relay) untilEnd(each func(cursor)) (refusal cursor, err error) {
	for {
		c, err := r.next()
		switch {
		case err != nil:
			return nil, err
		case c[0] == markError:
			return c, nil
		case c[0] == markEOF && len(c) < 9:
			c.take(3)
			r.status = uint16(c.number(2))
			return nil, nil
		case each != nil:
			each(c)
		}
	}
}

// readReply gathers the whole reply to a command.
func (r *relay) readReply(command cursor) (reply target.Relayed, err error) {
	switch kind := command.number(1); kind {
	case comQuit:
		return reply, io.EOF
	case comCloseStmt:
		delete(r.prepared, uint32(command.number(4)))
	case comLongData:
	case comFieldList, comFetch:
		_, err = r.untilEnd(nil)
	case comPrepare:
		err = r.readPrepared(string(command))
	case comQuery, comExecute:
		for more := true; more && err == nil; more = r.status&moreResults != 0 {
			err = r.readResult(kind == comExecute, &reply)
		}
	default:
		_, err = r.next()
	}
	return reply, err
}

func (r *relay) readPrepared(text string) error {
	c, err := r.next()
	if err != nil || c.number(1) != markOK {
		return err
	}
	id, columns, parameters := c.number(4), c.number(2), c.number(2)
	r.prepared[uint32(id)] = &prepared{text: text, parameters: int(parameters)}
	for _, listed := range []uint64{parameters, columns} {
		if listed > 0 && err == nil {
			_, err = r.untilEnd(nil)
		}
	}
	return err
}

func (r *relay) readResult(binaryRows bool, reply *target.Relayed) error {
	c, err := r.next()
	if err == nil && c[0] == markOK {
		c.take(1)
		changed, _ := c.length(), c.length()
		if r.status = uint16(c.number(2)); changed > 0 || reply.Reply == "" {
			reply.Reply = words.Plural(int64(changed), "row")
		}
		return nil
	}
	if err == nil && c[0] != markError {
		c, err = r.readRows(binaryRows, reply)
	}
	if c != nil {
		c.take(1)
		number := strconv.FormatUint(c.number(2), 10)
		*reply, r.status = target.Relayed{Reply: "error " + words.SQLState(number), Deadlock: reasons[number] == reasons[Deadlock]}, r.status&^moreResults
	}
	return err
}

func (r *relay) readRows(binaryRows bool, reply *target.Relayed) (refusal cursor, err error) {
	type column struct {
		name     string
		kind     byte
		unsigned bool
	}
	var columns []column
	if refusal, err = r.untilEnd(func(c cursor) {
		_, _, _, _ = c.text(), c.text(), c.text(), c.text() // where it is from
		name, _, _ := c.text(), c.text(), c.take(7)
		columns = append(columns, column{name, byte(c.number(1)), c.number(2)&(1<<5) != 0})
	}); refusal != nil || err != nil || r.status&cursorOpen != 0 {
		return refusal, err
	}
	var parts []string
	rows := 0
	refusal, err = r.untilEnd(func(c cursor) {
		if rows++; rows > 1 {
			return
		}
		var nulls []byte
		if binaryRows {
			nulls = c.take(1 + uint64(len(columns)+9)/8)[1:]
		}
		for i, column := range columns {
			value := "NULL"
			switch {
			case binaryRows && isSet(nulls, i+2):
			case binaryRows:
				value = c.value(column.kind, column.unsigned)
			case len(c) > 0 && c[0] == markNull:
				c.take(1)
			default:
				value = c.text()
			}
			parts = append(parts, column.name+" = "+value)
		}
	})
	if reply.Reply = strings.Join(parts, ", "); rows != 1 {
		reply.Reply = words.Plural(rows, "row")
	}
	return refusal, err
}
