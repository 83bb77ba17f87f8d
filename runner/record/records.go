package record

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"

	"locklab/runner/audit"
	"locklab/runner/history"
)

// Records are a zstd stream of signed varints: the number of requests and the
// size of a basket, then for each request the fields below and its items.
// Times are in microseconds, and differences keep the numbers small.
const (
	fieldOutcome  = iota // and, above outcomeBits, the fate of its hold
	fieldDue             // since the previous request's
	fieldStart           // since the previous timed request's; 0 if not timed
	fieldService         // 0 if not timed
	fieldAttempts        // 0 if not timed
	fieldBuyer           // how many requests ago the buyer first asked
	fieldInstance
	fieldOrders
	recordFields
)

const outcomeBits = 4

// recordsWindow is small because records hardly repeat: a larger one would only cost memory.
const recordsWindow = 1 << 18

// Record is one request of the shown trial, to the microsecond.
type Record struct {
	history.Request
	ID     int
	Orders int // its whole orders in the ledger
	Hold   history.Fate
	Items  []int32 // overwritten by the next record
}

// EncodeRecords packs a trial's requests into a few bytes each.
func EncodeRecords(h *history.Trial) []byte {
	// Nothing here can fail: the options are constant and the writer is a buffer.
	var packed bytes.Buffer
	w, _ := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(recordsWindow), zstd.WithAllLitEntropyCompression(true))
	chunk := binary.AppendVarint(nil, int64(len(h.Requests)))
	chunk = binary.AppendVarint(chunk, int64(h.Sale.Basket))

	checked := &audit.Report{Ledger: audit.NewLedger(h)}
	if h.Sale.Hold > 0 { // only a hold's fate takes the whole audit
		checked = audit.Check(h)
	}
	var due, start int64
	for id, r := range h.Requests {
		orders, _ := checked.Ledger.Orders(id)
		fields := [recordFields]int64{
			fieldOutcome: int64(r.Outcome) | int64(checked.Fate(id))<<outcomeBits,
			fieldDue:     r.Due.Microseconds() - due, fieldAttempts: int64(r.Attempts),
			fieldBuyer: int64(id) - int64(r.Buyer), fieldInstance: int64(r.Instance), fieldOrders: int64(orders),
		}
		due = r.Due.Microseconds()
		if r.Timed() {
			fields[fieldStart] = r.Start.Microseconds() - start
			start = r.Start.Microseconds()
			fields[fieldService] = r.End.Microseconds() - start
		}
		for _, field := range fields {
			chunk = binary.AppendVarint(chunk, field)
		}
		for _, item := range h.Basket(id) {
			chunk = binary.AppendVarint(chunk, int64(item))
		}
		if len(chunk) >= recordsWindow/4 {
			_, _ = w.Write(chunk)
			chunk = chunk[:0]
		}
	}
	_, _ = w.Write(chunk)
	_ = w.Close()
	return packed.Bytes()
}

// ErrDamagedRecords is returned for records that EncodeRecords did not write.
var ErrDamagedRecords = errors.New("the per-request records are damaged")

// DecodeRecords calls visit with each of a result's records in turn, in
// constant memory. It refuses records of another size than the shown trial.
func (r *Run) DecodeRecords(result int, packed []byte, visit func(*Record) error) error {
	requests, basket := r.Results[result].ShownTrial().Outcomes.Total(), r.SettingsOf(result).Basket
	stream, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(recordsWindow))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamagedRecords, err)
	}
	defer stream.Close()
	d := recordDecoder{in: bufio.NewReader(stream)}

	if d.next() != int64(requests) || d.next() != int64(basket) {
		return ErrDamagedRecords
	}
	record := Record{Items: make([]int32, basket)}
	for record.ID = range requests {
		if !d.read(&record) {
			return ErrDamagedRecords
		}
		if err := visit(&record); err != nil {
			return err
		}
	}
	// Reading to the end is also what checks the stream's checksum.
	if _, err := d.in.ReadByte(); !errors.Is(err, io.EOF) {
		return ErrDamagedRecords
	}
	return nil
}

type recordDecoder struct {
	in         *bufio.Reader
	failed     bool
	due, start time.Duration
}

func (d *recordDecoder) next() int64 {
	n, err := binary.ReadVarint(d.in)
	d.failed = d.failed || err != nil
	return n
}

func (d *recordDecoder) read(r *Record) (ok bool) {
	var fields [recordFields]int64
	for i := range fields {
		fields[i] = d.next()
	}
	for i := range r.Items {
		r.Items[i] = int32(d.next())
	}
	d.due += time.Duration(fields[fieldDue]) * time.Microsecond
	d.start += time.Duration(fields[fieldStart]) * time.Microsecond
	r.Orders, r.Hold = int(fields[fieldOrders]), history.Fate(fields[fieldOutcome]>>outcomeBits)
	r.Request = history.Request{
		Due: d.due, Buyer: int32(int64(r.ID) - fields[fieldBuyer]), Attempts: int32(fields[fieldAttempts]),
		Outcome: history.Outcome(fields[fieldOutcome] & (1<<outcomeBits - 1)), Instance: uint8(fields[fieldInstance]),
	}
	if r.Timed() {
		r.Start, r.End = d.start, d.start+time.Duration(fields[fieldService])*time.Microsecond
	}
	return !d.failed && r.Outcome < history.Outcomes && r.Hold < history.Fates
}
