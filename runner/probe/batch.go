package probe

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"locklab/runner/history"
	"locklab/runner/sell/batch"
	"locklab/runner/target"
)

// Queue is for a request that a batcher serves. Join waits for the batch, and returns its error.
func (r *Request) Queue(join func() error) {
	r.await(forBatch)
	err := join()
	if err != nil && errors.Is(err, batch.ErrBusy) && !Refused(err) { // it never had a turn
		r.timedOut(history.PhaseLock, forBatch, history.Nobody, errLockWait)
	}
	r.Fail(err)
}

// Together has sell serve a batch as its first request, whose worker is waiting in [Request.Queue], and
// then books the same time and statements to the others. Answer says what sell gave the i-th of them.
func Together(requests []*Request, sell func(first *Request), answer func(i int) Answer) {
	first := requests[0]
	first.lapWaiting(history.PhaseLock, step{}, 0)
	start, before, said := first.mark, first.cost.Time, len(first.messages)

	// The first has to leave time for the work of the others.
	othersWork := time.Duration(len(requests)-1) * first.Settings.Work
	first.waited, first.overran, first.batch = first.waited+othersWork, false, sent{}
	first.Note("Join the next batch, and wait for its answer")
	sell(first)
	first.waited -= othersWork

	end, spent, inRedis := first.mark, first.cost.Time, first.design.Layout.Redis
	if inRedis {
		first.batch = first.last
	}
	var told [Conflict]bool // one request with each answer gets the batch's conversation
	for i, r := range requests {
		r.mu.Lock()
		a := answer(i)
		if i > 0 {
			r.cost.Time[history.PhaseLock] += start - r.mark
			for phase := range spent {
				r.cost.Time[phase] += spent[phase] - before[phase]
			}
			r.waited, r.mark = r.waited+end-r.mark, end
			if r.partial = r.partial || told[a] || first.partial; !r.partial {
				r.messages = append(r.messages, first.messages[said:]...)
			}
		}
		told[a] = told[a] || !r.partial
		switch {
		case a != Sold:
		case inRedis:
			for _, item := range r.Items {
				r.record(step{Op: did(history.OpTake, item).Op, sent: first.batch}, end, end)
			}
		case i > 0:
			r.record(step{Op: did(history.OpCommit, history.Nobody).Op, sent: first.batch}, start, end)
		}
		r.mu.Unlock()
	}
}

// Lend is a [batch.DB]: it gives the library a connection whose statements are this request's.
func (r *Request) Lend(use func(batch.Conn) error) error {
	r.db.connect()
	defer r.db.Close()
	if err := r.Catch(); errors.Is(err, errPoolWait) {
		return fmt.Errorf("%w: %w", batch.ErrBusy, err)
	} else if err != nil {
		return err
	}
	for {
		if err := use(libraryConn{r}); !target.Overran(err) {
			return err
		}
		r.overran = true // as in an attempt
	}
}

// libraryConn hands failures back as pgx does.
type libraryConn struct{ r *Request }

func (c libraryConn) Exec(_ context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	rows := c.r.db.Exec(sql, args...)
	if len(args) > 0 { // not BEGIN or COMMIT
		c.r.batch = c.r.last
	}
	return pgconn.NewCommandTag(strconv.Itoa(rows)), c.r.Catch()
}

func (c libraryConn) QueryRow(_ context.Context, sql string, args ...any) pgx.Row {
	return scanner(func(into ...any) error {
		// On MySQL a batch's sale is several statements, which mean what the one does on Postgres.
		if s := c.r.statement(sql, len(args)); s.Several && s.Kind == "" {
			s.Kind, s.Phase = history.OpTake, history.PhaseLock
		}
		c.r.db.Row(sql, args...).Scan(into...)
		c.r.batch = c.r.last
		return c.r.Catch()
	})
}

type scanner func(into ...any) error

func (s scanner) Scan(into ...any) error { return s(into...) }
