package explore

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/probe"
	"locklab/runner/record"
	"locklab/runner/target"
	"locklab/runner/target/redis"
	"locklab/runner/target/space"
)

// lane is a space in which schedules are played one after the other.
type lane struct {
	*explorer
	scratch  *space.Scratch
	database target.Scratch
	keys     *redis.Scratch // nil unless the strategy uses Redis
	stage    *probe.Stage

	stock int  // of the sale that was last set up, or 0
	kept  bool // that sale's start can be put back without its set-up

	waits       map[string]bool // statements that have been seen to wait
	waitsInside map[string]bool // and those after which a service has
	endless     map[string]bool // and those that a request would send for ever
	longestGap  time.Duration   // between two steps of a service
}

// forever keeps every limit on waiting out of a schedule, where a request waits for as long as the scheduler likes.
const forever = time.Hour

func (x *explorer) openLane(ctx context.Context, name target.Name) (_ *lane, err error) {
	l := &lane{explorer: x, waits: map[string]bool{}, waitsInside: map[string]bool{}, endless: map[string]bool{}}
	c, design := x.job.Config, x.job.Design
	c.Space, c.Settings = name, x.job.Settings
	c.Settings.LockWait, c.Settings.Watchdog, c.Settings.Witness = forever, false, false
	if x.relay != nil {
		c.Settings.LockWait = x.job.Patience // which bounds an HTTP call
	}
	if l.scratch, err = space.OpenScratch(ctx, x.job.Servers, name, design.Layout, c.Settings); err != nil {
		return nil, err
	}
	l.database, l.keys = l.scratch.Database, l.scratch.Keys
	design.Layout.Session = append(slices.Clip(design.Layout.Session), l.database.Session(ctx)...)
	if c.Network, err = x.job.Connect(ctx, Connections-1); err == nil {
		l.stage, err = probe.NewStage(ctx, c, design, x.relay)
	}
	return l, err
}

var (
	// These locks belong to the whole database, and not to a schema.
	globalLock  = regexp.MustCompile(`(?i)advisory|get_lock`)
	sessionLock = regexp.MustCompile(`(?i)advisory_lock|get_lock|autocommit`) // and what else may stay on a session
)

// reset brings a sale's start back. That takes two statements where all that the strategy keeps is in its tables and keys.
func (l *lane) reset(ctx context.Context, sale record.TinySale) error {
	spare := l.job.Settings.PoolSize - mostRequests
	if sale.Background {
		spare++
	}
	l.stage.Lend(sale.Actors() + spare)
	if l.unlocks {
		if err := l.stage.Unlock(ctx); err != nil {
			return err
		}
	}
	stock := sale.Stock
	if l.stock == stock && l.kept {
		return l.scratch.Restore(ctx)
	}
	first := l.stock != stock
	if err := l.setUp(ctx, stock); err != nil || !first {
		return err
	}
	if l.job.Design.Layout.Own {
		if amiss := audit.FalseStart(l.stage.ReadBooks(ctx, false), stock); amiss != "" {
			return untried(fmt.Sprintf("for a stock of %d, %s", stock, strings.TrimSuffix(amiss, ".")))
		}
	}
	var err error
	l.kept, err = l.scratch.Keep(ctx)
	l.kept = l.kept && !l.outsideState
	return err
}

func (l *lane) setUp(ctx context.Context, stock int) error {
	// A file that only calls its service has nothing in the space.
	if l.stock = 0; !l.job.OnlyCalls {
		if err := l.scratch.Renew(ctx, stock); err != nil {
			return err
		}
		if err := l.stage.Prepare(ctx); err != nil {
			return err
		}
	}
	l.stage.SetUp(ctx, stock)
	if l.stock = stock; l.keys == nil {
		return nil
	}
	_, err := l.keys.HoldLeases(ctx)
	return err
}

// readBack fills in a trial's snapshot.
func (l *lane) readBack(ctx context.Context, h *history.Trial) (err error) {
	if !l.job.Design.Layout.Own {
		h.Snapshot, err = l.scratch.Snapshot(ctx)
		return err
	}
	if l.unlocks { // the books are read on the buyers' sessions
		if err := l.stage.Unlock(ctx); err != nil {
			return err
		}
	}
	books := l.stage.ReadBooks(ctx, true)
	h.Snapshot = history.Snapshot{Stock: books.Stock, Orders: audit.Attribute(h, books.Rows), BrokenRules: books.BrokenRules}
	return nil
}

func (l *lane) try(ctx context.Context, t trial, choose func(position) move) (outcome, error) {
	s, err := l.play(ctx, t, choose)
	if err != nil {
		return outcome{}, err
	}
	return s.judge(ctx)
}
