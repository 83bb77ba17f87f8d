package sell_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"locklab/runner/sell/batch"
)

// sent is a call, numbered by its order's Request, with its answer.
type sent struct {
	batch.Call
	seller     int
	invalid    bool
	patience   time.Duration // 0 is endless, and below that it has already left
	begun, end int64
}

const (
	items, firstStock = 5, 60 // but item 0 never runs out
	noItem            = 99
	workingSeller     = 0
	closingSeller     = 3
)

func randomCalls(random *rand.Rand) []*sent {
	calls := make([]*sent, 1500)
	for i := range calls {
		c := &sent{seller: random.IntN(4)}
		o := batch.Order{Key: int64(i), Buyer: random.Int32N(300)}
		for _, item := range random.Perm(items)[:1+random.IntN(2)] {
			o.Lines = append(o.Lines, batch.Line{Item: int32(item), Quantity: 1 + random.Int32N(3)})
		}
		other := c
		if i > 0 {
			other = calls[i-1-random.IntN(min(i, []int{3, 1000}[random.IntN(2)]))]
		}
		switch dice := random.IntN(30); {
		case dice < 6 && i > 0:
			o, c.invalid = other.Order, other.invalid
		case dice < 9:
			o.Key = other.Order.Key
		case dice == 9:
			o.Lines[0].Item = noItem
		case dice == 10:
			o.Lines[0].Quantity = math.MaxInt32
		case dice == 11:
			o.Lines, c.invalid = order(0, 0, [][]int32{nil, {1, 0}, {1, -1}, {1, 1, 1, 1}}[random.IntN(4)]...).Lines, true
		}
		if random.IntN(8) == 0 {
			c.patience = time.Duration(random.IntN(4000)-1000) * time.Microsecond
		}
		o.Request = int32(i)
		c.Order, calls[i] = o, c
	}
	return calls
}

func TestEverythingAtOnce(t *testing.T) {
	eachOf(t, designs, func(t *testing.T, d design) {
		for seed := range uint64(6) {
			isolation := isolations[seed/2]
			t.Run(fmt.Sprint("seed ", seed, " at ", isolation), func(t *testing.T) { everythingAtOnce(t, d.open(t, isolation), seed, seed%2 == 1) })
		}
	})
}

func everythingAtOnce(t *testing.T, shop *shop, seed uint64, onePerBuyer bool) {
	first := [items]int64{1000000, firstStock, firstStock, firstStock, firstStock}
	for item, units := range first { // unevenly, and with a share that no Seller owns
		shop.stockUp(item, []int{int(units) / 2, 0, int(units) / 4, 1, int(units)/4 - 1})
	}
	shop.exec(`CREATE TABLE shop.mail (request int)`)
	if onePerBuyer {
		shop.exec(uniqueBuyer)
	}
	var sellers [4]*batch.Seller
	for i := range sellers {
		options := batch.Options{OnePerBuyer: onePerBuyer, Limits: batch.Limits{Wait: time.Minute}}
		if i == workingSeller {
			options.Work = func(ctx context.Context, tx batch.Conn, o *batch.Order) error {
				_, err := tx.Exec(ctx, shop.sql(fmt.Sprintf(`INSERT INTO shop.mail VALUES (%d)`, o.Request)))
				if err == nil && o.Request%11 == 0 {
					return errDeclined
				}
				return err
			}
		}
		random := rand.New(rand.NewPCG(seed, uint64(i)))
		sellers[i] = shop.seller(flakyDB(shop.db, shop.database, func(string, bool) bool { return random.IntN(50) == 0 }), i, options)
	}

	calls := randomCalls(rand.New(rand.NewPCG(seed, 99)))
	var next, clock atomic.Int64
	var restocked [items]atomic.Int64
	var buyers sync.WaitGroup
	for range 48 {
		buyers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(calls)); i = next.Add(1) - 1 {
				if item := 1 + i%(items-1); i%101 == 100 {
					if err := shop.restock(item, 7); err != nil {
						t.Error(err)
					}
					restocked[item].Add(7)
				}
				if i == 700 {
					sellers[closingSeller].Close()
				}
				c := calls[i]
				ctx, cancel := context.Background(), func() {}
				if c.patience != 0 {
					ctx, cancel = context.WithTimeout(ctx, c.patience)
				}
				c.begun = clock.Add(1)
				c.Receipt, c.Err = sellers[c.seller].Buy(ctx, c.Order)
				c.end = clock.Add(1)
				cancel()
			}
		})
	}
	buyers.Wait()

	// Every row belongs to one call, which got all that it asked for and was not told no.
	soldTo := map[int64]*sent{}
	holders := map[[2]int32]int{}
	var units [items]int64
	lines := map[*sent][]batch.Line{}
	for _, r := range shop.rows(`SELECT o.key, request, buyer, item, quantity FROM shop.orders o`) {
		c := calls[r[1]]
		if other := soldTo[r[0]]; other != nil && other != c || c.Order.Key != r[0] || int64(c.Order.Buyer) != r[2] {
			t.Fatalf("row %v does not fit %+v, or its key was sold twice", r, c)
		}
		soldTo[r[0]], lines[c] = c, append(lines[c], batch.Line{Item: int32(r[3]), Quantity: int32(r[4])})
		holders[[2]int32{c.Order.Buyer, int32(r[3])}]++
		units[r[3]] += r[4]
	}
	var mail []int64
	for c, got := range lines {
		if !sameLines(got, c.Order.Lines) || c.patience < 0 || c.Receipt.Repeated || c.Err != nil && !errors.Is(c.Err, batch.ErrUnknown) {
			t.Errorf("the ledger has %v for %+v", got, c)
		}
		if c.seller == workingSeller {
			mail = append(mail, int64(c.Order.Request))
		}
	}
	slices.Sort(mail)
	if got := shop.column(`SELECT request FROM shop.mail ORDER BY 1`); !slices.Equal(got, mail) {
		t.Errorf("Work was committed for %v, want %v", got, mail)
	}
	for item, stock := range shop.stock() {
		if want := first[item] + restocked[item].Load() - units[item]; stock != want {
			t.Errorf("item %d has %d left, want %d", item, stock, want)
		}
	}

	// Every answer is borne out by the ledger.
	kinds := map[string]int{}
	for _, c := range calls {
		o, sold := c.Order, soldTo[c.Order.Key]
		same := sold != nil && sold.Order.Buyer == o.Buyer && sameLines(sold.Order.Lines, o.Lines)
		keyWasFree := sold == nil || sold.end > c.begun || sold.Err != nil
		anyLine := func(is func(batch.Line) bool) bool { return slices.ContainsFunc(o.Lines, is) }
		var kind string
		var right bool
		switch is := func(err error) bool { return errors.Is(c.Err, err) }; {
		case c.invalid || is(batch.ErrInvalid):
			kind, right = "invalid", c.invalid && is(batch.ErrInvalid)
		case c.Err == nil:
			kind = fmt.Sprint("sold, repeated ", c.Receipt.Repeated)
			right = same && c.Receipt == batch.Receipt{Request: sold.Order.Request, Repeated: sold != c}
		case is(batch.ErrSoldOut):
			kind, right = "sold out", keyWasFree && anyLine(func(l batch.Line) bool {
				return l.Item != noItem && first[l.Item]-units[l.Item] < int64(l.Quantity)
			})
		case is(batch.ErrKeyReused):
			kind, right = "key reused", sold != nil && !same
		case is(batch.ErrAlreadyBought):
			kind, right = "already bought", onePerBuyer && keyWasFree && anyLine(func(l batch.Line) bool { return holders[[2]int32{o.Buyer, l.Item}] == 1 })
		case is(batch.ErrNoSuchItem):
			kind, right = "no such item", anyLine(func(l batch.Line) bool { return l.Item == noItem })
		case is(errDeclined):
			kind, right = "declined", c.seller == workingSeller && o.Request%11 == 0
		case is(batch.ErrClosed):
			kind, right = "closed", c.seller == closingSeller
		case is(context.DeadlineExceeded):
			kind, right = "left", c.patience != 0
		default:
			kind, right = fmt.Sprint("lost, unknown ", is(batch.ErrUnknown)), is(io.ErrUnexpectedEOF)
		}
		if kinds[kind]++; !right {
			t.Errorf("%q is wrong for %+v (%v); its key was sold to %+v", kind, c, c.Err, sold)
		}
	}
	t.Log(kinds)
	for _, kind := range []string{"sold, repeated false", "sold, repeated true", "sold out", "key reused", "no such item", "closed", "left"} {
		if kinds[kind] == 0 {
			t.Errorf("no answer was %q", kind)
		}
	}
}

func sameLines(a, b []batch.Line) bool {
	byItem := func(x, y batch.Line) int { return int(x.Item - y.Item) }
	return slices.Equal(slices.SortedFunc(slices.Values(a), byItem), slices.SortedFunc(slices.Values(b), byItem))
}

func query[T any](t *testing.T, pool *pgxpool.Pool, sql string) []T {
	t.Helper()
	rows, _ := pool.Query(t.Context(), sql)
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	must(t, err)
	return values
}
