package sell_test

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"locklab/runner/sell/batch"
)

const (
	twoItems    = `INSERT INTO shop.items VALUES (0, 5), (1, 5);`
	uniqueBuyer = `ALTER TABLE shop.orders ADD UNIQUE (buyer, item);`
)

var (
	errDeclined = errors.New("card declined")
	errRepeated = errors.New("sold before") // stands for Receipt.Repeated
)

func order(key int64, buyer int32, itemsAndQuantities ...int32) batch.Order {
	o := batch.Order{Key: key, Buyer: buyer}
	for pair := range slices.Chunk(itemsAndQuantities, 2) {
		o.Lines = append(o.Lines, batch.Line{Item: pair[0], Quantity: pair[1]})
	}
	return o
}

func buy(ctx context.Context, s *batch.Seller, o batch.Order) <-chan error {
	answer := make(chan error, 1)
	go func() {
		receipt, err := s.Buy(ctx, o)
		if receipt.Repeated {
			err = errRepeated
		}
		answer <- err
	}()
	return answer
}

func expect(t *testing.T, answer <-chan error, want error) {
	t.Helper()
	if got := <-answer; !errors.Is(got, want) || errors.Is(got, batch.ErrUnknown) != errors.Is(want, batch.ErrUnknown) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func expectStock(t *testing.T, pool *pgxpool.Pool, want ...int) {
	t.Helper()
	if got := query[int](t, pool, `SELECT stock FROM shop.items ORDER BY id`); !slices.Equal(got, want) {
		t.Errorf("the stock is %v, want %v", got, want)
	}
}

func until(t *testing.T, done func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("waited a minute in vain")
		}
	}
}

// held returns a Seller whose first batch, of one order, has started and waits for release.
func held(ctx context.Context, t *testing.T, db batch.DB, options batch.Options, o batch.Order) (s *batch.Seller, first <-chan error, release func()) {
	started, released := make(chan struct{}, 100), make(chan struct{})
	options.Schema = cmp.Or(options.Schema, "shop")
	options.Around = func(ctx context.Context, _ []*batch.Call, sell func(context.Context)) {
		started <- struct{}{}
		<-released
		sell(ctx)
	}
	s = batch.New(db, options)
	t.Cleanup(s.Close)
	first = buy(ctx, s, o)
	<-started
	return s, first, func() { close(released) }
}

func enqueue(ctx context.Context, t *testing.T, s *batch.Seller, o batch.Order) <-chan error {
	before := s.Queued()
	answer := buy(ctx, s, o)
	until(t, func() bool { return s.Queued() > before })
	return answer
}

func TestEachOrderInABatchHasItsOwnAnswer(t *testing.T) {
	pool := newShop(t, twoItems+uniqueBuyer)
	s, first, release := held(t.Context(), t, batch.Pool(pool), batch.Options{
		OnePerBuyer: true, Limits: batch.Limits{Wait: time.Minute},
		Work: func(_ context.Context, _ batch.Conn, o *batch.Order) error {
			if o.Buyer == 13 {
				return errDeclined
			}
			return nil
		},
	}, order(1, 1, 0, 1))
	cases := []struct {
		order batch.Order
		want  error
	}{
		{order(1, 1, 0, 1), errRepeated},
		{order(1, 1, 1, 1), batch.ErrKeyReused},
		{order(1, 1, 0, 2), batch.ErrKeyReused},
		{order(2, 1, 0, 1), batch.ErrAlreadyBought},
		{order(3, 1, 1, 1), nil},
		{order(4, 4, 0, 1, 9, 1), batch.ErrNoSuchItem},
		{order(5, 5, 0, math.MaxInt32), batch.ErrSoldOut},
		{order(6, 13, 0, 4), errDeclined},
		{order(7, 7, 1, 1, 0, 3), nil},
		{order(7, 7, 0, 3, 1, 1), errRepeated},
		{order(7, 8, 0, 3, 1, 1), batch.ErrKeyReused},
		{order(8, 7, 1, 1), batch.ErrAlreadyBought},
		{order(9, 9, 1, 1, 0, 2), batch.ErrSoldOut},
		{order(10, 10, 0, 1), nil},
	}
	var answers []<-chan error
	for _, c := range cases {
		answers = append(answers, enqueue(t.Context(), t, s, c.order))
	}
	release()
	expect(t, first, nil)
	for i, c := range cases {
		expect(t, answers[i], c.want)
	}
	expect(t, buy(t.Context(), s, order(10, 10, 0, 1)), errRepeated)
	expect(t, buy(t.Context(), s, order(11, 11, 9, 1)), batch.ErrNoSuchItem)
	expectStock(t, pool, 0, 3)
}

func TestOneRefusalLeavesTheRestOfItsBatchAlone(t *testing.T) {
	const orders = 200
	for name, c := range map[string]struct {
		tables  string
		refused func(key int64) bool
		want    error
	}{
		"a key whose order was deleted": {`INSERT INTO shop.keys VALUES (61);`, func(key int64) bool { return key == 61 }, batch.ErrConstraint},
		"a check":                       {`ALTER TABLE shop.orders ADD CHECK (key % 90 > 0);`, func(key int64) bool { return key%90 == 0 }, batch.ErrConstraint},
		"Work":                          {``, func(key int64) bool { return key%2 == 0 }, errDeclined},
	} {
		t.Run(name, func(t *testing.T) {
			pool := newShop(t, `INSERT INTO shop.items VALUES (0, 1000), (1, 1);`+c.tables)
			options, worked := batch.Options{Limits: batch.Limits{Wait: time.Minute}}, 0
			if c.tables == "" {
				options.Work = func(_ context.Context, _ batch.Conn, o *batch.Order) error {
					if worked++; c.refused(o.Key) {
						return errDeclined
					}
					return nil
				}
			}
			s, first, release := held(t.Context(), t, batch.Pool(pool), options, order(1001, 1, 1, 1))
			answers, left := map[int64]<-chan error{}, 1000
			for key := int64(1); key <= orders; key++ {
				answers[key] = enqueue(t.Context(), t, s, order(key, int32(key), 0, 1))
			}
			release()
			expect(t, first, nil)
			for key, answer := range answers {
				if c.refused(key) {
					expect(t, answer, c.want)
				} else {
					expect(t, answer, nil)
					left--
				}
			}
			if expectStock(t, pool, left, 0); worked > 2*orders {
				t.Errorf("Work ran %d times", worked)
			}
		})
	}
}

func TestAnotherSellerCommitsWhileTheStatementWaits(t *testing.T) {
	for name, c := range map[string]struct {
		first, second batch.Order
		want          error
	}{
		"the same order":          {order(1, 1, 0, 1), order(1, 1, 0, 1), errRepeated},
		"the same, the last":      {order(1, 1, 0, 5), order(1, 1, 0, 5), errRepeated},
		"the key, a further item": {order(1, 1, 0, 1), order(1, 1, 1, 1), batch.ErrKeyReused},
		"the buyer":               {order(1, 1, 0, 1), order(2, 1, 0, 1), batch.ErrAlreadyBought},
		"the stock":               {order(1, 1, 0, 3), order(2, 2, 0, 3), batch.ErrSoldOut},
	} {
		t.Run(name, func(t *testing.T) {
			pool := newShop(t, twoItems+uniqueBuyer)
			working, commit := make(chan struct{}), make(chan struct{})
			a := batch.New(batch.Pool(pool), batch.Options{Schema: "shop", Work: func(context.Context, batch.Conn, *batch.Order) error {
				close(working)
				<-commit
				return nil
			}})
			defer a.Close()
			b := batch.New(batch.Pool(pool), batch.Options{Schema: "shop", OnePerBuyer: true})
			defer b.Close()
			first := buy(t.Context(), a, c.first)
			<-working
			second := buy(t.Context(), b, c.second)
			until(t, func() bool { return query[bool](t, pool, `SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)`)[0] })
			close(commit)
			expect(t, first, nil)
			expect(t, second, c.want)
		})
	}
}

func TestRestockBetweenTwoStatementsOfABatch(t *testing.T) {
	pool := newShop(t, twoItems)
	statements := 0
	db := flakyPool(pool, func(_ string, sent bool) bool {
		if sent {
			if statements++; statements == 2 {
				query[int](t, pool, `UPDATE shop.items SET stock = stock + 1 WHERE id = 0 RETURNING id`)
			}
		}
		return false
	})
	s, first, release := held(t.Context(), t, db, batch.Options{}, order(1, 1, 1, 1))
	second, third := enqueue(t.Context(), t, s, order(2, 2, 0, 3)), enqueue(t.Context(), t, s, order(3, 3, 0, 3))
	release()
	for _, answer := range []<-chan error{first, second, third} {
		expect(t, answer, nil)
	}
	expectStock(t, pool, 0, 4)
}

func TestLeavingTheQueue(t *testing.T) {
	for want, wait := range map[error]time.Duration{context.Canceled: time.Minute, batch.ErrClosed: time.Minute, batch.ErrBusy: time.Millisecond} {
		t.Run(want.Error(), func(t *testing.T) {
			pool := newShop(t, twoItems)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			s, first, release := held(ctx, t, batch.Pool(pool), batch.Options{Limits: batch.Limits{Wait: wait}}, order(1, 1, 0, 1))
			second := buy(ctx, s, order(2, 2, 1, 1))
			until(t, func() bool { return s.Queued()+len(second) > 0 })
			if errors.Is(want, context.Canceled) {
				cancel()
			} else if errors.Is(want, batch.ErrClosed) {
				go s.Close()
			}
			expect(t, second, want)
			release()
			expect(t, first, nil) // its batch had started
			expectStock(t, pool, 4, 5)
		})
	}
}

func TestLockedRow(t *testing.T) {
	pool := newShop(t, twoItems)
	tx, err := pool.Begin(t.Context())
	must(t, err)
	defer tx.Rollback(t.Context())
	_, err = tx.Exec(t.Context(), `SELECT FROM shop.items FOR UPDATE`)
	must(t, err)
	config := pool.Config()
	config.ConnConfig.RuntimeParams["lock_timeout"] = "5ms"
	impatient, err := pgxpool.NewWithConfig(t.Context(), config)
	must(t, err)
	defer impatient.Close()

	hurried := batch.New(batch.Pool(impatient), batch.Options{Schema: "shop", Limits: batch.Limits{Wait: 20 * time.Millisecond}})
	defer hurried.Close()
	expect(t, buy(t.Context(), hurried, order(1, 1, 0, 1)), batch.ErrBusy)

	patient := batch.New(batch.Pool(impatient), batch.Options{
		Schema: "shop", Limits: batch.Limits{Wait: time.Minute},
		Around: func(ctx context.Context, _ []*batch.Call, sell func(context.Context)) {
			sell(ctx)
			_ = tx.Rollback(ctx)
		},
	})
	defer patient.Close()
	expect(t, buy(t.Context(), patient, order(2, 2, 0, 1)), nil)
	expectStock(t, pool, 4, 5)
}

func TestLostConnection(t *testing.T) {
	noWork := func(context.Context, batch.Conn, *batch.Order) error { return nil }
	statement := batch.Options{Schema: "shop"}.Statement()
	for name, c := range map[string]struct {
		work         func(context.Context, batch.Conn, *batch.Order) error
		sql          string
		sent, doubt  bool
		whenRepeated error
	}{
		"before the statement": {nil, statement, false, true, nil},
		"after the statement":  {nil, statement, true, true, errRepeated},
		"before the work":      {noWork, statement, true, false, nil},
		"after COMMIT":         {noWork, "COMMIT", true, true, errRepeated},
	} {
		t.Run(name, func(t *testing.T) {
			pool := newShop(t, twoItems)
			lost := false
			s := batch.New(flakyPool(pool, func(sql string, sent bool) bool {
				due := !lost && sql == c.sql && sent == c.sent
				lost = lost || due
				return due
			}), batch.Options{Schema: "shop", Work: c.work})
			defer s.Close()
			if err := <-buy(t.Context(), s, order(1, 1, 0, 1)); err == nil || errors.Is(err, batch.ErrUnknown) != c.doubt {
				t.Errorf("got %v", err)
			}
			expect(t, buy(t.Context(), s, order(1, 1, 0, 1)), c.whenRepeated)
			expectStock(t, pool, 4, 5)
		})
	}
}

func TestMistakesInTheSetUpEndInAnError(t *testing.T) {
	pool := newShop(t, twoItems+uniqueBuyer+`INSERT INTO shop.orders VALUES (1, 1, 1, 0, 1);`)
	for name, c := range map[string]struct {
		options batch.Options
		order   batch.Order
	}{
		"no tables":              {batch.Options{Schema: `no "such" schema`}, order(2, 2, 0, 1)},
		"an unstated constraint": {batch.Options{Schema: "shop"}, order(2, 1, 0, 1)},
		"Work hides an error": {batch.Options{Schema: "shop", Work: func(ctx context.Context, tx batch.Conn, _ *batch.Order) error {
			_, _ = tx.Exec(ctx, `SELECT 1/0`)
			return nil
		}}, order(2, 2, 0, 1)},
	} {
		s := batch.New(batch.Pool(pool), c.options)
		if _, err := s.Buy(t.Context(), c.order); err == nil || errors.Is(err, batch.ErrUnknown) || errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v", name, err)
		}
		s.Close()
	}
	expectStock(t, pool, 5, 5)
}
