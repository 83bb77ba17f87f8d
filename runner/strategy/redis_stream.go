package strategy

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/redis/rueidis"

	"locklab/runner/load"
	"locklab/runner/probe"
	"locklab/runner/sell/batch"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/postgres"
)

var _ = register(Strategy{
	ID: "redis-stream", Name: "Redis stream, write-behind", Family: RedisStock, Colour: "#1098AD", Tuned: true,
	Summary: "One script sells to all requests in flight and logs the orders; the database hears later.",
	How: "The script takes the stock and appends the winners to a stream in the same step, and buyers are answered " +
		"at once. A consumer in each instance writes the stream to the ledger, takes over a dead consumer's " +
		"entries after one lease, and drops those that were written already.",
	Promise: "Sells exactly the stock, and every yes reaches the ledger, as long as Redis keeps its data.",
	When:    "When buyers must be answered faster than the database can commit, and Redis may be the record for a moment.",
	Breaks: "A yes is only as durable as Redis. If Redis loses recent writes, as in a failover, promised orders vanish or the same units " +
		"are sold again. The ledger runs behind. Production must add three things. Delete old claims: they never expire here, " +
		"and grow with every sale. Use a Redis that never evicts, since evicting the stream loses orders that were promised. " +
		"And if a buyer may have one of each item, claim buyer and item: under one_per_buyer the claim here is the buyer alone, " +
		"which is stricter than the table's UNIQUE (buyer, item).",
	BreaksUnder: []spec.Hazard{spec.RedisLoss},
	WriteBehind: true,
	Unexplored:  batchesSteps,

	Needs: []target.Need{target.Streams},
	Layout: target.Layout{
		Redis: true,
		Keys:  target.Keys{Single: []string{"stock", "claims", "orders"}},
		RedisSeed: `
			for item = 0, ARGV[1] - 1 do redis.call('HSET', KEYS[1], item, ARGV[2]) end
			redis.call('XGROUP', 'CREATE', KEYS[3], 'ledger', 0, 'MKSTREAM')`,
		StockHash: "stock",
	},

	Open: func(app *probe.App) probe.Buy {
		seller := &streamSeller{keys: []string{app.RedisKey("stock"), app.RedisKey("claims"), app.RedisKey("orders")}}
		// Lua can pass on a few thousand values at a time. Waiting for the next script is not waiting for a lock, so lock_wait does not apply.
		batcher := batch.NewBatcher(batch.Limits{Size: 1000, Wait: 24 * time.Hour}, seller.sell)
		app.OnClose(batcher.Close)

		writer := &streamWriter{stream: app.RedisKey("orders")}
		app.Background(writer.round, func(t *probe.Task) bool { return t.Redis("XLEN", writer.stream).Int() == 0 })

		return func(r *probe.Request, _ *probe.Conn) probe.Answer {
			var call streamCall
			r.Queue(func() (err error) {
				call, err = batcher.Do(context.Background(), streamCall{request: r})
				return cmp.Or(err, call.err)
			})
			if call.answer == probe.Sold {
				r.Work()
			}
			return call.answer
		}
	},
})

const takeAndLogNote = "ARGV is the quantity, the number of items in a basket, the packed orders, then every order's claim. " +
	"A claim is the order's key. Under one_per_buyer it is the buyer, and every order's key follows.\n" +
	"A packed order is little-endian: 8 bytes for the key, 4 for the request, 4 for the buyer and 4 for each item.\n" +
	"The reply has a letter for each order: S (sold), R (a repeat: sold to this key before), N (too little stock, or no such item) " +
	"or D (duplicate: another key has the claim)"

// takeAndLog makes the same few calls however many purchases it is given.
const takeAndLog = `
	local stock, claims, stream = KEYS[1], KEYS[2], KEYS[3]
	local args, read = ARGV, struct.unpack
	local quantity, basket, orders = tonumber(args[1]), tonumber(args[2]), args[3]
	local size = 16 + 4 * basket
	local count = #orders / size
	local answers = redis.call('HMGET', claims, unpack(args, 4, 3 + count))
	local left, granted, claimed, n, items = {}, {}, {}, 0, {}

	for i = 1, count do
		local claim = args[3 + i]
		local key, holder = args[3 + count + i] or claim, answers[i] or granted[claim]
		local answer = 'S'
		if holder then
			answer = holder == key and 'R' or 'D'
		else
			for j = 1, basket do
				local item = read('<i4', orders, i * size - 4 * j + 1)
				left[item] = left[item] or tonumber(redis.call('HGET', stock, item) or -1)
				if left[item] < quantity then answer = 'N' end
				items[j] = item
			end
			if answer == 'S' then
				for j = 1, basket do left[items[j]] = left[items[j]] - quantity end
				granted[claim], claimed[n + 1], claimed[n + 2], n = key, claim, key, n + 2
			end
		end
		answers[i] = answer
	end

	answers = table.concat(answers)
	if n > 0 then
		for item, units in pairs(left) do
			if units >= 0 then redis.call('HSET', stock, item, units) end
		end
		redis.call('HSET', claims, unpack(claimed))
		redis.call('XADD', stream, '*', 'orders', orders, 'answers', answers)
	end
	return answers`

type streamCall struct {
	request *probe.Request
	answer  probe.Answer
	err     error
}

// streamSeller keeps its buffers from batch to batch.
type streamSeller struct {
	keys              []string
	requests          []*probe.Request
	orders            []byte
	claims, orderKeys []string
}

func (s *streamSeller) sell(calls []*streamCall) (again bool) {
	s.requests, s.orders, s.claims, s.orderKeys = s.requests[:0], s.orders[:0], s.claims[:0], s.orderKeys[:0]
	for _, call := range calls {
		r := call.request
		// A claim may be granted only once. Redis keeps the key that got it,
		// which tells a resend (the same key) from a double click (another).
		claim := strconv.FormatInt(r.Key, 10)
		if r.Settings.OnePerBuyer {
			claim, s.orderKeys = strconv.Itoa(int(r.Buyer)), append(s.orderKeys, claim)
		}
		s.requests, s.orders, s.claims = append(s.requests, r), appendOrder(s.orders, r), append(s.claims, claim)
	}
	probe.Together(s.requests, func(r *probe.Request) {
		r.Note(takeAndLogNote)
		letters := r.Eval(takeAndLog, s.keys, r.Quantity, len(r.Items), string(s.orders), s.claims, s.orderKeys).Text()
		if strings.ContainsAny(letters, "SR") {
			r.Took()
		}
		err := r.Catch()
		for i, letter := range letters {
			calls[i].answer, calls[i].err = streamAnswers[letter], err
		}
	}, func(i int) probe.Answer { return calls[i].answer })
	return false
}

var streamAnswers = [...]probe.Answer{'S': probe.Sold, 'R': probe.Sold, 'N': probe.SoldOut, 'D': probe.Duplicate}

// orderHead is the length of an order before its items.
const orderHead = 8 + 4 + 4

func appendOrder(b []byte, r *probe.Request) []byte {
	b = binary.LittleEndian.AppendUint64(b, uint64(r.Key))
	b = binary.LittleEndian.AppendUint32(b, uint32(r.ID))
	b = binary.LittleEndian.AppendUint32(b, uint32(r.Buyer))
	for _, item := range r.Items {
		b = binary.LittleEndian.AppendUint32(b, uint32(item))
	}
	return b
}

// streamWriter is this instance's member of the consumer group.
type streamWriter struct {
	stream    string
	reclaimAt time.Time
	busySince time.Time // the start of this run of rounds with no rest between them

	// The rows to insert, as the arrays that unnest takes.
	keys                    []int64
	requests, buyers, items []int32
}

// round writes some entries to the ledger. If it is refused or loses a connection at
// any point, they stay pending, and after one lease some writer's round takes them over.
func (w *streamWriter) round(t *probe.Task, db *probe.Conn) {
	const most = 200
	patience := t.Settings.Lease / 4
	asked := time.Now()
	read := t.Redis("XREADGROUP", "GROUP", "ledger", t.Instance, "COUNT", most, "BLOCK", patience, "STREAMS", w.stream, ">")
	streams, _ := read.AsXRead() // nil, if nothing came
	entries := streams[w.stream]
	if w.busySince.IsZero() || time.Since(asked) > longestPause {
		w.busySince = time.Now()
	}
	if time.Now().After(w.reclaimAt) {
		w.reclaimAt = time.Now().Add(patience)
		t.Note("Every quarter of a lease, take over the entries that a consumer read more than one lease ago and has not acknowledged")
		// XAUTOCLAIM does the same, but only from Redis 6.2 on.
		claimed := t.Eval(`
			local ids = {}
			for i, pending in ipairs(redis.call('XPENDING', KEYS[1], 'ledger', '-', '+', ARGV[3])) do ids[i] = pending[1] end
			if #ids == 0 then return ids end
			return redis.call('XCLAIM', KEYS[1], 'ledger', ARGV[1], ARGV[2], unpack(ids))`,
			[]string{w.stream}, t.Instance, t.Settings.Lease, most)
		abandoned, _ := claimed.AsXRange()
		entries = append(entries, abandoned...)
	}
	if len(entries) == 0 {
		return
	}
	t.Note("The field answers has a letter for each packed order. Unpack those with an S")
	ids := w.unpack(entries, t.Settings.Basket)
	if t.OnMySQL() {
		w.insertIntoMySQL(t, db)
	} else {
		w.insertIntoPostgres(t, db)
	}

	t.Eval(`
		redis.call('XACK', KEYS[1], 'ledger', unpack(ARGV))
		return redis.call('XDEL', KEYS[1], unpack(ARGV))`,
		[]string{w.stream}, ids)

	// A round costs three round trips and a commit however little it writes, so in a long rush it pays to let
	// entries collect. The pause is a small part of the rush so far, which keeps a short one from ending late.
	if len(entries) < most {
		t.Note("Pause for a fiftieth of the time for which entries have kept coming, and 10 ms at most")
		load.Sleep(min(time.Since(w.busySince)/50, longestPause))
	}
}

const longestPause = 10 * time.Millisecond

func (w *streamWriter) insertIntoPostgres(t *probe.Task, db *probe.Conn) {
	const insert = `
		INSERT INTO orders (key, request, buyer, item, quantity)
		SELECT unnest($1::bigint[]), unnest($2::int[]), unnest($3::int[]), unnest($4::int[]), $5`
	t.Note("If this fails with 23505, an entry has come twice: send it again with ON CONFLICT DO NOTHING")
	db.Exec(insert, w.keys, w.requests, w.buyers, w.items, t.Settings.Quantity)
	// That clause costs every row a second look at the index, so it is kept for when it is needed.
	if postgres.Code(t.Err()) == pgerrcode.UniqueViolation {
		_ = t.Catch()
		db.Exec(insert+` ON CONFLICT DO NOTHING`, w.keys, w.requests, w.buyers, w.items, t.Settings.Quantity)
	}
}

func (w *streamWriter) insertIntoMySQL(t *probe.Task, db *probe.Conn) {
	rows := make([][]int64, len(w.keys))
	for i, key := range w.keys {
		rows[i] = []int64{key, int64(w.requests[i]), int64(w.buyers[i]), int64(w.items[i]), int64(t.Settings.Quantity)}
	}
	t.Note("IGNORE drops the orders of an entry that has come twice")
	const mostRows = 50_000 // in whole baskets, well within max_allowed_packet
	for part := range slices.Chunk(rows, mostRows-mostRows%t.Settings.Basket) {
		db.Exec(`INSERT IGNORE INTO orders (key, request, buyer, item, quantity) VALUES $1`, part)
	}
}

func (w *streamWriter) unpack(entries []rueidis.XRangeEntry, basket int) (ids []string) {
	w.keys, w.requests, w.buyers, w.items = w.keys[:0], w.requests[:0], w.buyers[:0], w.items[:0]
	size := orderHead + 4*basket
	for _, entry := range entries {
		ids = append(ids, entry.ID)
		orders := []byte(entry.FieldValues["orders"])
		for n, mark := range entry.FieldValues["answers"] {
			for at := orderHead; mark == 'S' && at < size; at += 4 {
				order := orders[n*size:]
				number := func(at int) int32 { return int32(binary.LittleEndian.Uint32(order[at:])) }
				w.keys, w.requests = append(w.keys, int64(binary.LittleEndian.Uint64(order))), append(w.requests, number(8))
				w.buyers, w.items = append(w.buyers, number(12)), append(w.items, number(at))
			}
		}
	}
	return ids
}
