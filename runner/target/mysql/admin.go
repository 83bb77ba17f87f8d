package mysql

import (
	"context"
	"fmt"
	"strings"
	"time"

	"locklab/runner/target"
)

// Admin is a run's own connections, beside its instances' pools. MySQL has no name
// for a connection, so those of a pool are known by the database that they are using.
type Admin struct {
	url, name string
	account   string // as GRANT spells it

	conn, claim *link
	readLocks   time.Time // when MariaDB's cached tables of locks were last read
}

// Connect opens the first of them.
func Connect(ctx context.Context, url, name string) (*Admin, error) {
	a := &Admin{url: url, name: name}
	err := a.reconnect(ctx)
	if err == nil {
		err = a.conn.row(ctx, `SELECT CURRENT_USER()`, &a.account)
	}
	if user, host, found := strings.CutLast(a.account, "@"); found {
		a.account = fmt.Sprintf("'%s'@'%s'", user, host)
	}
	return a, err
}

// reconnect does so if it must: the driver closes a connection whose statement is
// cancelled, and cleaning up comes after just that.
func (a *Admin) reconnect(ctx context.Context) error {
	if a.conn.usable() {
		return nil
	}
	conn, err := dial(ctx, a.url)
	if err != nil {
		return err
	}
	a.conn = conn
	recursion := map[bool]string{false: "cte_max_recursion_depth", true: "max_recursive_iterations"}[conn.maria] // which counts rows off for seeding
	_, err = conn.exec(ctx, "SET lock_wait_timeout = 30, "+recursion+" = 4294967295")
	return err
}

func (a *Admin) exec(ctx context.Context, sql string, args ...any) error {
	err := a.reconnect(ctx)
	if err == nil {
		_, err = a.conn.exec(ctx, sql, args...)
	}
	return err
}

func (a *Admin) query(ctx context.Context, sql string, args, into []any, row func()) error {
	err := a.reconnect(ctx)
	if err == nil {
		err = a.conn.each(ctx, sql, args, into, row)
	}
	return err
}

// Close disconnects.
func (a *Admin) Close(context.Context) {
	a.conn.close()
	a.claim.close()
}

// Claim implements [target.Admin], with a named lock.
func (a *Admin) Claim(ctx context.Context, _ int) (err error) {
	if a.claim != nil {
		return nil
	}
	if a.claim, err = dial(ctx, a.url); err == nil {
		_, err = a.claim.exec(ctx, `DO GET_LOCK(?, 10)`, a.name)
	}
	return err
}

// Dead implements [target.Admin].
func (a *Admin) Dead(ctx context.Context, owner string) (dead bool, err error) {
	err = a.query(ctx, `SELECT IS_FREE_LOCK(?)`, []any{owner}, []any{&dead}, nil)
	return dead, err
}

// thread is a connection of this user's.
type thread struct {
	id, seconds      int64
	busy             bool
	state, statement string
}

// A user's name may hold an @ too, so it ends at the last.
const ofThisUser = `USER = LEFT(USER(), CHAR_LENGTH(USER()) - LOCATE('@', REVERSE(USER())))`

// threads lists the pools' connections of the owners whose names end so.
func (a *Admin) threads(ctx context.Context, ending string) (threads []thread, err error) {
	var t thread
	var database string
	err = a.query(ctx, `SELECT ID, DB, TIME, COMMAND <> 'Sleep', STATE, INFO FROM information_schema.PROCESSLIST
		WHERE DB LIKE 'locklab%' AND ID <> CONNECTION_ID() AND `+ofThisUser, nil, []any{&t.id, &database, &t.seconds, &t.busy, &t.state, &t.statement}, func() {
		if owner, _ := target.Name(database).Owner(); owner != "" && strings.HasSuffix(owner, ending) {
			threads = append(threads, t)
		}
	})
	return threads, err
}

func (a *Admin) kill(ctx context.Context, ending string, idleToo bool) error {
	threads, err := a.threads(ctx, ending)
	for _, t := range threads {
		if err == nil && (t.busy || idleToo) {
			if err = a.exec(ctx, `KILL ?`, t.id); code(err) == unknownThread { // it has gone by itself
				err = nil
			}
		}
	}
	return err
}

// CutOff implements [target.Admin].
func (a *Admin) CutOff(ctx context.Context, mark string) error { return a.kill(ctx, mark, true) }

// Evict implements [target.Admin]. Another owner is evicted only once it is dead, and then keeps nothing.
func (a *Admin) Evict(ctx context.Context, owner string) error {
	return a.kill(ctx, owner, owner != a.name)
}

// Capacity implements [target.Admin]. The headroom is a tenth of the limit, and at most 50,
// except under the limit of an account that only locklab is using.
func (a *Admin) Capacity(ctx context.Context, queue string) (target.Capacity, error) {
	server, account := target.Capacity{Limit: "max_connections"}, target.Capacity{Limit: "the account's max_user_connections"}
	var connected, ofAccount, ofQueue, ofLocklab int
	err := a.query(ctx, `SELECT @@max_connections, @@max_user_connections, count(*), sum(LOCATE(?, DB) = 1), sum(DB LIKE 'locklab%')
		FROM information_schema.PROCESSLIST WHERE `+ofThisUser, []any{queue}, []any{&server.Allowed, &account.Allowed, &ofAccount, &ofQueue, &ofLocklab}, nil)
	if err == nil {
		err = a.query(ctx, `SHOW GLOBAL STATUS LIKE 'Threads_connected'`, nil, []any{new(string), &connected}, nil)
	}
	if err == nil { // MySQL says whether a database exists only to those with rights on it
		err = a.exec(ctx, "USE "+a.name+"_0")
	}
	if code(err) == databaseDenied {
		return server, fmt.Errorf("each trial makes a database of its own, and this user may not; ask for: GRANT ALL ON `locklab\\_%%`.* TO %s", a.account)
	} else if err != nil && code(err) != unknownDatabase {
		return server, fmt.Errorf("ask MySQL for its limits: %w", err)
	}
	own := 1
	if a.claim != nil {
		own++
	}
	headroom := func(c target.Capacity) int { return min((c.Allowed+9)/10, 50) }
	server.InUse, server.Headroom, server.PerInstance = max(0, connected-ofQueue-own), headroom(server), 1
	if account.InUse, account.PerInstance = max(0, ofAccount-ofQueue-own), 1; ofAccount-ofLocklab > own {
		account.Headroom = headroom(account)
	}
	if account.Allowed > 0 && account.Free() < server.Free() {
		return account, nil
	}
	return server, nil
}
