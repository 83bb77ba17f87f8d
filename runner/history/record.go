package history

import (
	"encoding/binary"
	"iter"
	"time"
)

// recordSize is the length of a request on its way from an instance.
const recordSize = 39

// AppendRecord writes a request in the fixed form in which an instance reports
// it. That happens while the trial is being timed, so it has to be cheap.
func AppendRecord(records []byte, id int32, r Request) []byte {
	le := binary.LittleEndian
	records = le.AppendUint64(records, uint64(r.Due))
	records = le.AppendUint64(records, uint64(r.Start))
	records = le.AppendUint64(records, uint64(r.End))
	records = le.AppendUint32(records, uint32(id))
	records = le.AppendUint32(records, uint32(r.Buyer))
	records = le.AppendUint32(records, uint32(r.Attempts))
	var remembered byte
	if r.Remembered {
		remembered = 1
	}
	return append(records, byte(r.Outcome), r.Instance, remembered)
}

// ReadRecords yields the ids and requests that AppendRecord wrote.
func ReadRecords(records []byte) iter.Seq2[int32, Request] {
	return func(yield func(int32, Request) bool) {
		le := binary.LittleEndian
		for ; len(records) >= recordSize; records = records[recordSize:] {
			r := Request{
				Due:        time.Duration(le.Uint64(records)),
				Start:      time.Duration(le.Uint64(records[8:])),
				End:        time.Duration(le.Uint64(records[16:])),
				Buyer:      int32(le.Uint32(records[28:])),
				Attempts:   int32(le.Uint32(records[32:])),
				Outcome:    Outcome(records[36]),
				Instance:   records[37],
				Remembered: records[38] == 1,
			}
			if !yield(int32(le.Uint32(records[24:])), r) {
				return
			}
		}
	}
}
