package strategy

import (
	"context"
	"encoding/binary"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/redis/rueidis"

	"locklab/runner/app"
	"locklab/runner/arena"
	"locklab/runner/spec"
)

var _ = register(Strategy{
	ID: "redis-stream", Name: "Redis stream, write-behind", Family: RedisStock, Colour: "#1098AD", Tuned: true,
	Summary: "One script sells to all requests in flight and logs the orders; Postgres hears later.",
	How: "The script takes the stock and appends the winners to a stream in the same step, and buyers are answered " +
		"at once. A consumer in each instance writes the stream to the ledger, takes over a dead consumer's " +
		"entries after one lease, and drops those that were written already.",
	Promise: "Sells exactly the stock, and every yes reaches the ledger, as long as Redis keeps its data.",
	When:    "When buyers must be answered faster than Postgres can commit, and Redis may be the record for a moment.",
	Breaks: "A yes is only as durable as Redis. If it falls back, promised orders vanish or the same units " +
		"are sold again. The ledger runs behind.",
	BreaksUnder: []spec.Hazard{spec.RedisLoss},
	WriteBehind: true,
	BuildsOn:    []string{"redis_lua.go"},

	Needs: []arena.Need{arena.Streams},
	Layout: arena.Layout{
		Redis:     true,
		Keys:      arena.Keys{Single: []string{"stock", "claims", "orders"}},
		RedisSeed: seedStock + "\n" + `redis.call('XGROUP', 'CREATE', prefix .. 'orders', 'ledger', 0, 'MKSTREAM')`,
		StockHash: "stock",
	},
	Open: func(a *app.App) app.Seller {
		seller := &streamSeller{app: a, keys: []string{a.Key("stock"), a.Key("claims"), a.Key("orders")}, take: a.Lua(takeAndLog)}
		// Lua can pass on a few thousand values at a time.
		together := a.Together(1000, seller.sell)
		newLedgerWriter(a).start()

		return func(p *app.Purchase) (app.Answer, error) {
			answer, err := together(p)
			if err == nil && answer == app.Sold {
				p.Granted()
				p.Work()
			}
			return answer, err
		}
	},
})

// takeAndLog makes the same few calls however many purchases it is given. After
// the quantity and the orders, ARGV has each purchase's claim and then each one's key.
const takeAndLog = `
	local stock, claims, stream = KEYS[1], KEYS[2], KEYS[3]
	local quantity, basket, orders = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
	local count = (#ARGV - 3) / 2
	local size = #orders / count
	local earlier = redis.call('HMGET', claims, unpack(ARGV, 4, 3 + count))
	local left, granted, claimed, answers, logged, items = {}, {}, {}, {}, {}, {}

	for i = 1, count do
		local claim, key = ARGV[3 + i], ARGV[3 + count + i]
		local holder = earlier[i] or granted[claim]
		local answer, log = 'S', '-'
		if holder then
			if holder ~= key then answer = 'D' end
		else
			for j = 1, basket do
				local item = struct.unpack('<i4', orders, i * size - 4 * j + 1)
				left[item] = left[item] or tonumber(redis.call('HGET', stock, item))
				if left[item] < quantity then answer = 'N' end
				items[j] = item
			end
			if answer == 'S' then
				for j = 1, basket do left[items[j]] = left[items[j]] - quantity end
				granted[claim], log = key, '+'
				claimed[#claimed + 1] = claim
				claimed[#claimed + 1] = key
			end
		end
		answers[i], logged[i] = answer, log
	end

	if #claimed > 0 then
		for item, units in pairs(left) do redis.call('HSET', stock, item, units) end
		redis.call('HSET', claims, unpack(claimed))
		redis.call('XADD', stream, '*', 'orders', orders, 'granted', table.concat(logged))
	end
	return table.concat(answers)`

type streamSeller struct {
	app  *app.App
	keys []string
	take *app.Script

	orders []byte
	args   []string
}

func (s *streamSeller) sell(t *app.Task, batch []*app.Purchase, answers []app.Answer) error {
	s.orders = s.orders[:0]
	for _, p := range batch {
		s.orders = appendOrder(s.orders, p.Order)
	}
	s.args = append(s.args[:0], strconv.Itoa(s.app.Settings.Quantity), strconv.Itoa(s.app.Settings.Basket), string(s.orders))
	for _, p := range batch {
		s.args = append(s.args, strconv.FormatInt(claim(s.app, p), 10))
	}
	for _, p := range batch {
		s.args = append(s.args, strconv.FormatInt(p.Key, 10))
	}
	letters, err := t.Run(s.take, s.keys, s.args...)
	if err != nil {
		return err
	}
	for i := range answers {
		answers[i] = scriptAnswers[letters[i]]
	}
	if !strings.Contains(letters, "S") {
		return nil
	}
	return t.Reply()
}

// In the stream an order is its key, request and buyer, and then its items.
const orderHead = 8 + 4 + 4

func appendOrder(b []byte, o app.Order) []byte {
	b = binary.LittleEndian.AppendUint64(b, uint64(o.Key))
	b = binary.LittleEndian.AppendUint32(b, uint32(o.Request))
	b = binary.LittleEndian.AppendUint32(b, uint32(o.Buyer))
	for _, item := range o.Items {
		b = binary.LittleEndian.AppendUint32(b, uint32(item))
	}
	return b
}

func readOrder(b []byte, o *app.Order) {
	number := func(at int) int32 { return int32(binary.LittleEndian.Uint32(b[at:])) }
	o.Key, o.Request, o.Buyer, o.Items = int64(binary.LittleEndian.Uint64(b)), number(8), number(12), o.Items[:0]
	for at := orderHead; at < len(b); at += 4 {
		o.Items = append(o.Items, number(at))
	}
}

// ledgerWriter is this instance's member of the consumer group.
type ledgerWriter struct {
	app               *app.App
	stream, name      string
	insert, insertNew *app.Statement
	claim, done       *app.Script
	rows              app.Columns
}

func newLedgerWriter(a *app.App) *ledgerWriter {
	const insert = `
		INSERT INTO sale.orders (key, request, buyer, item, quantity)
		SELECT unnest($1::bigint[]), unnest($2::int[]), unnest($3::int[]), unnest($4::int[]), $5`
	return &ledgerWriter{
		app: a, stream: a.Key("orders"), name: strconv.Itoa(a.Instance),
		insert:    a.SQL(insert),
		insertNew: a.SQL(insert + ` ON CONFLICT DO NOTHING`),
		// XAUTOCLAIM does the same, but only from Redis 6.2 on.
		claim: a.Lua(`
			local ids = {}
			for i, pending in ipairs(redis.call('XPENDING', KEYS[1], 'ledger', '-', '+', ARGV[3])) do ids[i] = pending[1] end
			if #ids == 0 then return ids end
			return redis.call('XCLAIM', KEYS[1], 'ledger', ARGV[1], ARGV[2], unpack(ids))`),
		done: a.Lua(`
			redis.call('XACK', KEYS[1], 'ledger', unpack(ARGV))
			return redis.call('XDEL', KEYS[1], unpack(ARGV))`),
	}
}

func (w *ledgerWriter) start() {
	redis := w.app.Redis
	w.app.Background(w.run)
	w.app.SettledWhen(func(ctx context.Context) (bool, error) {
		entries, err := redis.Do(ctx, redis.B().Xlen().Key(w.stream).Build()).AsInt64()
		return entries == 0, app.RedisFailure(err)
	})
}

const entriesPerWrite = 200

func (w *ledgerWriter) run(ctx context.Context, t *app.Task) error {
	patience := w.app.Settings.Lease / 4
	for reclaimAt := time.Now().Add(patience); ctx.Err() == nil; {
		entries, err := w.read(ctx, patience)
		if err == nil && time.Now().After(reclaimAt) {
			var abandoned []rueidis.XRangeEntry
			abandoned, err = w.claim.Entries([]string{w.stream}, w.name, w.app.LeaseMS(), strconv.Itoa(entriesPerWrite))
			entries, reclaimAt = append(entries, abandoned...), time.Now().Add(patience)
		}
		if err != nil {
			return err
		}
		// Entries that could not be written for now stay pending, and come round again.
		if err := w.write(t, entries); err != nil && !app.Refused(err) {
			return err
		}
	}
	return nil
}

func (w *ledgerWriter) read(ctx context.Context, patience time.Duration) ([]rueidis.XRangeEntry, error) {
	redis := w.app.Redis
	streams, err := redis.Do(ctx, redis.B().Xreadgroup().Group("ledger", w.name).
		Count(entriesPerWrite).Block(patience.Milliseconds()).Streams().Key(w.stream).Id(">").Build()).AsXRead()
	// Redis unblocks a reader with an error when the stream is replaced under it.
	if rueidis.IsRedisNil(err) || err != nil && strings.HasPrefix(err.Error(), "UNBLOCKED") {
		return nil, nil
	}
	return streams[w.stream], app.RedisFailure(err)
}

func (w *ledgerWriter) write(t *app.Task, entries []rueidis.XRangeEntry) error {
	if len(entries) == 0 {
		return nil
	}
	ids := make([]string, len(entries))
	w.rows.Reset()
	var order app.Order
	for i, entry := range entries {
		ids[i] = entry.ID
		orders, granted := []byte(entry.FieldValues["orders"]), entry.FieldValues["granted"]
		size := orderHead + 4*w.app.Settings.Basket
		for n, mark := range granted {
			if mark == '+' {
				readOrder(orders[n*size:(n+1)*size], &order)
				w.rows.Add(order)
			}
		}
	}
	if err := w.insertRows(t); err != nil {
		return err
	}
	_, err := w.done.Int([]string{w.stream}, ids...)
	return err
}

func (w *ledgerWriter) insertRows(t *app.Task) error {
	c, err := t.Connect()
	if err != nil {
		return err
	}
	defer c.Release()
	args := []any{w.rows.Keys, w.rows.Requests, w.rows.Buyers, w.rows.Items, w.app.Settings.Quantity}
	// ON CONFLICT costs every row a second look at the index, so it is kept for redeliveries.
	written, err := c.Exec(w.insert, args...)
	if app.SQLState(err) == pgerrcode.UniqueViolation {
		written, err = c.Exec(w.insertNew, args...)
	}
	if err == nil {
		w.app.Wrote(written / w.app.Settings.Basket)
	}
	return err
}
