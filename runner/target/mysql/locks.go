package mysql

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"locklab/runner/words"
)

// Any user sees its own connections, and who holds a named lock. Row locks take a privilege:
//
//	SHOW ENGINE INNODB STATUS              PROCESS   who waits, and the last deadlock; always fresh
//	performance_schema.data_lock_waits     SELECT    who blocks whom on MySQL; always fresh
//	information_schema.INNODB_LOCK_WAITS   PROCESS   the same on MariaDB; renewed only once nobody has read it for 100 ms
const (
	mysqlWaits = `SELECT waiter.PROCESSLIST_ID, holder.PROCESSLIST_ID FROM performance_schema.data_lock_waits
		JOIN performance_schema.threads waiter ON waiter.THREAD_ID = REQUESTING_THREAD_ID
		JOIN performance_schema.threads holder ON holder.THREAD_ID = BLOCKING_THREAD_ID`
	mariaWaits = `SELECT waiter.trx_mysql_thread_id, holder.trx_mysql_thread_id FROM information_schema.INNODB_LOCK_WAITS
		JOIN information_schema.INNODB_TRX waiter ON waiter.trx_id = requesting_trx_id
		JOIN information_schema.INNODB_TRX holder ON holder.trx_id = blocking_trx_id`
	mariaCache = 105 * time.Millisecond
)

var (
	threadID = regexp.MustCompile(`(?m)^(?:MySQL|MariaDB) thread id (\d+),`)
	lockWait = regexp.MustCompile(`(?m)^LOCK WAIT .*\n(?:MySQL|MariaDB) thread id (\d+),`)
	victim   = regexp.MustCompile(`(?m)^\*\*\* WE ROLL BACK TRANSACTION \((\d+)\)`)
	// lockName matches the first argument of GET_LOCK, if that is made of constants.
	lockName = regexp.MustCompile(`(?i)GET_LOCK\(\s*('[^'\\]*'|\d+|CONCAT\((?:'[^'\\]*'|[\d, ])+\))\s*,`)
)

// innodb returns InnoDB's account of its last deadlock, and of its transactions.
func (l *link) innodb(ctx context.Context) (deadlock, transactions string, err error) {
	var status string
	err = l.row(ctx, `SHOW ENGINE INNODB STATUS`, new(string), new(string), &status)
	deadlock, transactions, _ = strings.Cut(status, "\nTRANSACTIONS\n")
	_, deadlock, _ = strings.Cut(deadlock, "\nLATEST DETECTED DEADLOCK\n")
	return deadlock, transactions, err
}

func numbers(pattern *regexp.Regexp, text string) (found []int64) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.ParseInt(match[1], 10, 64) // the patterns admit only digits
		found = append(found, n)
	}
	return found
}

// mostLookUps bounds what a storm of deadlocks costs its victims.
const mostLookUps = 20

// cycleOf returns the deadlock that has just ended a connection's transaction, unless another has been broken since.
func (p *Pool) cycleOf(backend int64) (cycle [][2]int64) {
	if p.deadlocks.Add(1) > mostLookUps {
		return nil
	}
	p.aside(func(ctx context.Context, side *link) {
		deadlock, _, _ := side.innodb(ctx) // without the privilege it is empty
		members, lost := numbers(threadID, deadlock), numbers(victim, deadlock)
		if len(lost) == 1 && int64(slices.Index(members, backend)+1) == lost[0] {
			for i, waiter := range members {
				cycle = append(cycle, [2]int64{waiter, members[(i+1)%len(members)]})
			}
		}
	})
	return cycle
}

// missingGrant returns what the user would need to see who blocks whom, or "".
func (a *Admin) missingGrant(ctx context.Context) string {
	var grants []string
	if _, _, err := a.conn.innodb(ctx); denied(err) {
		grants = append(grants, "PROCESS ON *.*")
	}
	if !a.conn.maria && denied(a.conn.row(ctx, mysqlWaits)) {
		grants = append(grants, "SELECT ON performance_schema.data_lock_waits", "SELECT ON performance_schema.threads")
	}
	return words.List(grants)
}

// waits maps each of the run's connections that waits for a lock to the holder of that lock if it is a named one, else to 0.
// If InnoDB will not say, its error comes with those whose statement has taken a second.
func (a *Admin) waits(ctx context.Context) (map[int64]int64, error) {
	threads, err := a.threads(ctx, a.name)
	if err != nil {
		return nil, err
	}
	_, transactions, refusal := a.conn.innodb(ctx)
	waits, forRows := map[int64]int64{}, numbers(lockWait, transactions)
	for _, t := range threads {
		var holder int64
		if name := lockName.FindStringSubmatch(t.statement); t.state == "User lock" && name != nil {
			if err := a.conn.row(ctx, "SELECT IS_USED_LOCK("+name[1]+")", &holder); err != nil {
				return nil, err
			}
			if holder == 0 || holder == t.id { // it is on its way again
				continue
			}
		}
		if t.state == "User lock" || strings.HasSuffix(t.state, "metadata lock") || slices.Contains(forRows, t.id) || refusal != nil && t.busy && t.seconds > 0 {
			waits[t.id] = holder
		}
	}
	return waits, refusal
}

// Blockers implements [target.Admin].
func (a *Admin) Blockers(ctx context.Context) (map[int64]int64, error) {
	waits, err := a.waits(ctx)
	if err == nil && slices.Contains(slices.Collect(maps.Values(waits)), 0) {
		sql := mysqlWaits
		if a.conn.maria {
			sql = mariaWaits
			time.Sleep(mariaCache - time.Since(a.readLocks))
		}
		var waiter, holder int64
		err = a.conn.each(ctx, sql, nil, []any{&waiter, &holder}, func() {
			// A waiter is also behind those who queued before it. One who waits for nothing has the lock.
			_, queued := waits[holder]
			if known, waiting := waits[waiter]; waiting && (known == 0 || !queued) {
				waits[waiter] = holder
			}
		})
		a.readLocks = time.Now()
	}
	if err != nil && !denied(err) {
		return nil, fmt.Errorf("ask MySQL who waits for whom: %w", err)
	}
	return waits, nil
}
