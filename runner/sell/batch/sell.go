package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A keeper holds the statements for one database and one way to keep the stock.
type keeper interface {
	// look lets the plan learn the stock and the earlier orders, if that is due, and reports whether it was.
	look(ctx context.Context, c Conn, p *plan) (looked bool, err error)
	// take sells the whole plan, or changes nothing. It commits, unless there is Work.
	take(ctx context.Context, c Conn, p *plan) (sold bool, err error)
	// state returns the SQLSTATE, as Postgres would give it, with which a statement was refused.
	// It is empty for an error that can come after the commit, such as one that ends the connection.
	state(err error) string
}

const (
	constraintViolation  = "23" // the class
	uniqueViolation      = "23505"
	serializationFailure = "40001"
	deadlockDetected     = "40P01"
	lockNotAvailable     = "55P03"
)

func newKeeper(o Options) keeper {
	switch {
	case o.Database == MySQL:
		return newMySQL(o)
	case o.Sharded:
		return newPostgresShares(o)
	default:
		return postgres{o.Statement()}
	}
}

// serve answers a batch, and reports whether all that stopped it was a wait.
func (s *Seller) serve(batch []*Call) (busy bool) {
	ctx, cancel := context.WithTimeout(context.Background(), s.options.Timeout)
	defer cancel()
	s.options.Around(ctx, batch, func(ctx context.Context) {
		s.plan.start(batch)
		err := s.db(ctx, func(c Conn) error { return s.sell(ctx, c) })
		if err == nil {
			return
		}
		if s.keeper.state(err) == lockNotAvailable {
			err = fmt.Errorf("%w: %w", ErrBusy, err)
		}
		busy = errors.Is(err, ErrBusy) && !s.plan.mayBeSold && !s.plan.committed
		for _, call := range slices.Concat(s.plan.later...) {
			call.Err = err
		}
		for _, call := range s.plan.open {
			if s.plan.mayBeSold && call.Err == nil {
				call.Err = fmt.Errorf("%w: %w", ErrUnknown, err)
			} else {
				call.Err = err
			}
		}
	})
	return busy
}

// sell first assumes that every order is new and that there is enough for all. If not, it
// answers the calls that the statement's reply settles, and tries again with the rest.
func (s *Seller) sell(ctx context.Context, c Conn) error {
	p := &s.plan
	attempt := s.take
	if s.options.Work != nil {
		attempt = s.takeAndWork
	}
	for openAtClash := 0; p.next(); {
		if err := ctx.Err(); err != nil {
			return err
		}
		p.grant()
		var sold bool
		looked, err := s.keeper.look(ctx, c, p)
		if !looked {
			sold, err = attempt(ctx, c)
		}
		switch state := s.keeper.state(err); {
		case state == deadlockDetected, state == serializationFailure:
		case state == uniqueViolation && len(p.open) != openAtClash:
			// Another Seller may just have sold one of these orders. If so, the next attempt finds it.
			openAtClash = len(p.open)
		case strings.HasPrefix(state, constraintViolation) && len(p.open) > 1:
			// The database does not say which order it refuses, so halve the batch until that one is alone.
			p.split(len(p.open) / 2)
			openAtClash = 0
		case strings.HasPrefix(state, constraintViolation):
			p.open[0].Err, p.open, openAtClash = fmt.Errorf("%w: %w", ErrConstraint, err), p.open[:0], 0
		case err != nil:
			return err
		case sold:
			p.open, p.committed, openAtClash = p.open[:0], true, 0
		}
	}
	return nil
}

func (s *Seller) take(ctx context.Context, c Conn) (sold bool, err error) {
	sold, err = s.keeper.take(ctx, c, &s.plan)
	s.plan.mayBeSold = (sold || err != nil) && s.keeper.state(err) == ""
	if s.options.Database == MySQL && s.keeper.state(err) != "" { // it undoes only the statement that it refuses
		return false, s.rollBack(ctx, c, err)
	}
	return sold && err == nil, err
}

// rollBack returns err, unless that would let a connection be used again whose transaction may be open.
func (s *Seller) rollBack(ctx context.Context, c Conn, err error) error {
	if _, broken := c.Exec(ctx, "ROLLBACK"); broken != nil && (err == nil || s.keeper.state(err) != "") {
		return broken
	}
	return err
}

var errHidden = errors.New("rolled back: a statement in Work failed, and Work did not return its error")

func (s *Seller) takeAndWork(ctx context.Context, c Conn) (sold bool, err error) {
	if _, err := c.Exec(ctx, "BEGIN"); err != nil {
		return false, err
	}
	if sold, err = s.keeper.take(ctx, c, &s.plan); err == nil && sold {
		sold, err = s.work(ctx, c)
	}
	if err != nil || !sold {
		return false, s.rollBack(ctx, c, err)
	}
	if err := ctx.Err(); err != nil { // COMMIT would not be sent, so there is no doubt
		_, _ = c.Exec(ctx, "ROLLBACK")
		return false, err
	}
	tag, err := c.Exec(ctx, "COMMIT")
	if tag.String() == "ROLLBACK" {
		return false, errHidden
	}
	s.plan.mayBeSold = s.keeper.state(err) == ""
	return err == nil, err
}

// work reports whether Work accepted every sale. The first that it refuses has its answer, and those
// before it are sold apart from those after it, so that no further refusal makes them do their work again.
func (s *Seller) work(ctx context.Context, c Conn) (accepted bool, err error) {
	p, tx := &s.plan, &watched{Conn: c}
	if s.options.Database == MySQL {
		c = tx
	}
	for i, call := range p.open {
		if call.Err != nil || call.Receipt.Repeated {
			continue
		}
		err := s.options.Work(ctx, c, &call.Order)
		if state := s.keeper.state(err); state == deadlockDetected || state == serializationFailure {
			return false, err // no fault of this order, so the batch is tried again
		}
		if call.Err = err; err != nil {
			p.split(i + 1)
			p.open = p.open[:i]
			return false, nil
		}
		if tx.undone {
			return false, errHidden
		}
	}
	return true, nil
}
