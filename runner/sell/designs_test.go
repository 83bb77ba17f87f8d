package sell_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"locklab/runner/sell/batch"
)

// eachOf runs a test for each design, side by side.
func eachOf(t *testing.T, designs []design, test func(t *testing.T, d design)) {
	for _, d := range designs {
		t.Run(d.String(), func(t *testing.T) {
			t.Parallel()
			test(t, d)
		})
	}
}

// frozen starts a sale from share 0 that stops before its commit, with its locks held. Thaw lets it commit, or ends its connection.
func (s *shop) frozen(o batch.Order) (answer <-chan error, thaw func(dies bool)) {
	working, thawed := make(chan struct{}), make(chan bool)
	answer = buy(s.t.Context(), s.seller(s.db, 0, batch.Options{Work: func(ctx context.Context, tx batch.Conn, _ *batch.Order) error {
		close(working)
		if <-thawed {
			hangUp(ctx, tx, s.database)
		}
		return nil
	}}), o)
	select {
	case <-working:
	case err := <-answer:
		s.t.Fatal("it never got to its work: ", err)
	}
	return answer, func(dies bool) { thawed <- dies }
}

// untilBlocked returns once a Seller waits for a lock. It fails if the answer comes first.
func (s *shop) untilBlocked(answer <-chan error) {
	s.t.Helper()
	waiting := `SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE NOT granted AND datname = current_database()`
	until(s.t, func() bool {
		if s.database == batch.Postgres {
			return len(answer) > 0 || s.column(waiting)[0] > 0
		}
		// Its tables of waits are renewed only after 100 ms without a reader.
		var engine, name, status string
		must(s.t, s.admin.QueryRow(`SHOW ENGINE INNODB STATUS`).Scan(&engine, &name, &status))
		_, transactions, _ := strings.Cut(status, "LIST OF TRANSACTIONS")
		return len(answer) > 0 || regexp.MustCompile(`TO BE GRANTED:\n.*`+s.schema).MatchString(transactions)
	})
	if len(answer) > 0 {
		s.t.Error("it did not wait")
	}
}

func TestARaceForTheLastUnits(t *testing.T) {
	t.Parallel()
	eachOf(t, designs, lastUnits)
}

func lastUnits(t *testing.T, d design) {
	for _, isolation := range isolations {
		s := d.open(t, isolation)
		s.exec(uniqueBuyer)
		for i, c := range []struct {
			name          string
			shares        []int
			first, second int32 // quantities; the first sale is from share 0 and the second from share 1
			key, buyer    int   // of the second, where the first has 0
			dies          bool
			want          error
			left          int64
		}{
			{"another share has enough after all", []int{3, 0, 0}, 1, 2, 1, 1, false, nil, 0},
			{"it has to be gathered", []int{2, 1, 1}, 1, 3, 1, 1, false, nil, 0},
			{"it was enough, and is no more", []int{2, 1, 0}, 1, 3, 1, 1, false, batch.ErrSoldOut, 2},
			{"both gather", []int{1, 1, 1}, 2, 2, 1, 1, false, batch.ErrSoldOut, 1},
			{"the holder of the last units dies", []int{2, 0, 0}, 2, 2, 1, 1, true, nil, 0},
			{"a resend, with stock of its own", []int{2, 2, 0}, 2, 2, 0, 0, false, errRepeated, 2},
			{"a resend of the order that took the last", []int{2, 0, 0}, 2, 2, 0, 0, false, errRepeated, 0},
			{"a resend whose first send dies", []int{2, 2, 0}, 2, 2, 0, 0, true, nil, 2},
			{"a second click", []int{2, 2, 0}, 2, 2, 1, 0, false, batch.ErrAlreadyBought, 2},
		} {
			item := int32(i)
			s.stockUp(i, c.shares)
			first, thaw := s.frozen(order(int64(2*i), 0, item, c.first))
			second := buy(t.Context(), s.seller(s.db, 1, batch.Options{OnePerBuyer: true}), order(int64(2*i+c.key), int32(c.buyer), item, c.second))
			s.untilBlocked(second)
			thaw(c.dies)
			if err, got := <-first, <-second; (err != nil) != c.dies || !errors.Is(got, c.want) || s.stock()[i] != c.left {
				t.Errorf("%s, at %s: got %v and %v, with %d left", c.name, isolation, err, got, s.stock()[i])
			}
		}
	}
}

func TestSellersWithStockOfTheirOwnDoNotWaitForEachOther(t *testing.T) {
	eachOf(t, shardedDesigns, func(t *testing.T, d design) {
		s := d.open(t, isolations[0], []int{2, 2}, []int{2, 2})
		first, thaw := s.frozen(order(1, 1, 0, 1, 1, 1))
		other := s.seller(s.db, 1, batch.Options{})
		expect(t, buy(t.Context(), other, order(2, 2, 0, 1)), nil)
		expect(t, buy(t.Context(), other, order(3, 3, 0, 1, 1, 2)), nil)
		thaw(false)
		expect(t, first, nil)
		s.expectStock(1, 1)
	})
}

func TestABatchEmptiesItsOwnShareBeforeItWaitsForAnother(t *testing.T) {
	eachOf(t, shardedDesigns, func(t *testing.T, d design) {
		s := d.open(t, isolations[0], []int{2, 3})
		holder, thaw := s.frozen(order(1, 1, 0, 1))
		seller, first, release := held(t.Context(), t, s.db, batch.Options{
			Database: d.database, Schema: s.schema, Sharded: true, Share: 1, Limits: batch.Limits{Wait: time.Minute},
		}, order(2, 2, 0, 1))
		var answers []<-chan error
		for key := range int64(4) {
			answers = append(answers, enqueue(t.Context(), t, seller, order(3+key, 3, 0, 1)))
		}
		release()
		expect(t, first, nil)
		s.untilBlocked(answers[3])
		s.expectStock(2)
		thaw(false)
		expect(t, holder, nil)
		for i, want := range []error{nil, nil, nil, batch.ErrSoldOut} {
			expect(t, answers[i], want)
		}
		s.expectStock(0)
	})
}

func TestPostgresSellsTheFreeSharesWhileOneIsFrozen(t *testing.T) {
	s := design{batch.Postgres, true}.open(t, isolations[0], []int{2, 0, 2, 1})
	first, thaw := s.frozen(order(1, 1, 0, 1))
	expect(t, buy(t.Context(), s.seller(s.db, 1, batch.Options{}), order(2, 2, 0, 3)), nil)
	thaw(false)
	expect(t, first, nil)
	s.expectStock(1)
}

func TestOneSellerSpreadsAndSellsTheSharesOfAllTheOthers(t *testing.T) {
	eachOf(t, shardedDesigns, func(t *testing.T, d design) {
		for _, share := range []int{0, 7} { // the second has no row
			s := d.open(t, isolations[0], []int{0, 0, 14})
			seller := s.seller(s.db, share, batch.Options{})
			for key := range int64(4) {
				expect(t, buy(t.Context(), seller, order(key, 0, 0, 3)), nil)
				if left := s.column(`SELECT stock FROM shop.shares`); key == 0 && slices.Min(left) != 3 {
					t.Errorf("11 units are spread as %v", left)
				}
			}
			expect(t, buy(t.Context(), seller, order(4, 0, 0, 3)), batch.ErrSoldOut)
			expect(t, buy(t.Context(), seller, order(5, 0, 0, 2)), nil)
			s.expectStock(0)
		}
	})
}

func TestASaleTakesOneRoundTripAndSoDoesARefusalAfterSellOut(t *testing.T) {
	eachOf(t, designs, func(t *testing.T, d design) {
		s, trips := d.open(t, isolations[0], []int{2, 0}, []int{1, 0}), 0
		seller := s.seller(flakyDB(s.db, d.database, func(_ string, sent bool) bool {
			if sent {
				trips++
			}
			return false
		}), 0, batch.Options{})
		expect(t, buy(t.Context(), seller, order(1, 1, 0, 1)), nil)
		expect(t, buy(t.Context(), seller, order(2, 2, 0, 1, 1, 1)), nil)
		selling := trips
		expect(t, buy(t.Context(), seller, order(3, 3, 0, 1)), batch.ErrSoldOut)
		trips = 0
		expect(t, buy(t.Context(), seller, order(4, 4, 0, 1)), batch.ErrSoldOut)
		if selling != 2 || trips != 1 {
			t.Errorf("two sales took %d round trips, and a refusal %d", selling, trips)
		}
	})
}

func TestAConstraintRefusesOneOrderAndKeepsItsStock(t *testing.T) {
	eachOf(t, designs, func(t *testing.T, d design) {
		s := d.open(t, isolations[1], []int{5, 5})
		s.exec(`ALTER TABLE shop.orders ADD CHECK (buyer <> 3)`)
		seller := s.seller(s.db, 0, batch.Options{Limits: batch.Limits{Wait: time.Minute}})
		var answers []<-chan error
		for buyer := range int32(8) {
			answers = append(answers, buy(t.Context(), seller, order(int64(buyer), buyer, 0, 1)))
		}
		for buyer, answer := range answers {
			expect(t, answer, map[int]error{3: batch.ErrConstraint}[buyer])
		}
		s.expectStock(3)
	})
}

func TestWorkCannotHideThatMySQLRolledTheSaleBack(t *testing.T) {
	s := design{batch.MySQL, false}.open(t, isolations[1], []int{5}, []int{5})
	// MySQL rolls back the lighter of two transactions that deadlock.
	heavy, err := s.admin.Begin()
	must(t, err)
	defer heavy.Rollback()
	for i := range 20 {
		_, err = heavy.Exec(s.sql(fmt.Sprintf(`INSERT INTO shop.shares VALUES (9, %d, 0); UPDATE shop.items SET stock = 5 + %[1]d WHERE id = 1`, i)))
		must(t, err)
	}
	answer := buy(t.Context(), s.seller(s.db, 0, batch.Options{Work: func(ctx context.Context, tx batch.Conn, _ *batch.Order) error {
		_, _ = tx.Exec(ctx, s.sql(`UPDATE shop.items SET stock = 0 WHERE id = 1`))
		return nil
	}}), order(1, 1, 0, 1))
	s.untilBlocked(answer)
	_, err = heavy.Exec(s.sql(`UPDATE shop.items SET stock = 0 WHERE id = 0`))
	must(t, errors.Join(err, heavy.Rollback()))
	if err := <-answer; err == nil || errors.Is(err, batch.ErrUnknown) {
		t.Errorf("got %v", err)
	}
	s.expectStock(5, 5)
}
