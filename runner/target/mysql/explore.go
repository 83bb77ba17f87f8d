package mysql

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// scratch is a [target.Scratch].
type scratch struct {
	*Admin
	space  target.Name
	layout target.Layout

	kept []keptTable
}

// keptTable says how to bring a table's rows back.
//
// DELETE will not do. Until InnoDB purges them, deleted rows are still in the indexes, where they turn gap
// locks into record locks and make an insert wait. So a table whose keys have changed is truncated.
type keptTable struct {
	sameKeys       string // an expression
	update, refill string
}

// OpenScratch connects to a database that another process owns.
func OpenScratch(ctx context.Context, url string, name target.Name, layout target.Layout) (target.Scratch, error) {
	owner, _ := name.Owner()
	admin, err := Connect(ctx, url, owner)
	if err != nil {
		return nil, err
	}
	return &scratch{Admin: admin, space: name, layout: layout}, admin.exec(ctx, "SET foreign_key_checks = 0")
}

func (*scratch) Session(context.Context) []target.Setting { return nil }

func (s *scratch) Renew(ctx context.Context, settings spec.Settings) error {
	err := s.exec(ctx, fmt.Sprintf("DROP DATABASE %s", s.space))
	if err == nil {
		_, err = s.CreateSchema(ctx, s.space, s.layout, settings)
	}
	return cmp.Or(err, s.exec(ctx, fmt.Sprintf("USE %s", s.space)))
}

func quoted(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (s *scratch) Keep(ctx context.Context) (bool, error) {
	type table struct {
		name         string
		indexes      int
		columns, key []string
	}
	var tables []table
	var t table
	var column string
	var inKey bool
	var others int
	err := s.query(ctx, `SELECT (SELECT count(*) FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE()) +
		(SELECT count(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_TYPE NOT IN ('BASE TABLE', 'VIEW'))`, nil, []any{&others}, nil)
	if err != nil || others > 0 {
		return false, err
	}
	err = s.query(ctx, `SELECT c.TABLE_NAME, COLUMN_NAME, COLUMN_KEY = 'PRI',
			(SELECT count(DISTINCT INDEX_NAME) FROM information_schema.STATISTICS i WHERE i.TABLE_SCHEMA = DATABASE() AND i.TABLE_NAME = c.TABLE_NAME)
		FROM information_schema.COLUMNS c JOIN information_schema.TABLES t ON t.TABLE_SCHEMA = DATABASE() AND t.TABLE_NAME = c.TABLE_NAME
		WHERE c.TABLE_SCHEMA = DATABASE() AND TABLE_TYPE = 'BASE TABLE' AND coalesce(GENERATION_EXPRESSION, '') = '' ORDER BY 1`,
		nil, []any{&t.name, &column, &inKey, &t.indexes}, func() {
			if len(tables) == 0 || tables[len(tables)-1].name != t.name {
				tables = append(tables, t)
			}
			last := &tables[len(tables)-1]
			if last.columns = append(last.columns, quoted(column)); inKey {
				last.key = append(last.key, quoted(column))
			}
		})
	s.kept = nil
	for i, t := range tables {
		name, twin, columns, rows := quoted(t.name), "locklab_kept_"+strconv.Itoa(i), strings.Join(t.columns, ", "), 0
		if err == nil {
			rows, err = s.conn.exec(ctx, fmt.Sprintf("DROP TEMPORARY TABLE IF EXISTS %s; CREATE TEMPORARY TABLE %[1]s SELECT %s FROM %s", twin, columns, name))
		}
		k := keptTable{sameKeys: "FALSE", refill: fmt.Sprintf("TRUNCATE %s", name)}
		if rows > 0 {
			k.refill += fmt.Sprintf("; INSERT INTO %s (%s) SELECT * FROM %s", name, columns, twin)
		}
		switch joined := fmt.Sprintf("%s t JOIN %s k USING (%s)", name, twin, strings.Join(t.key, ", ")); {
		case rows == 0:
			k.sameKeys = fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s)", name)
		case t.indexes == 1 && t.key != nil:
			k.sameKeys = fmt.Sprintf("(SELECT count(*) FROM %s) = %d AND (SELECT count(*) FROM %s) = %[2]d", name, rows, joined)
			var settings []string
			for _, c := range t.columns {
				settings = append(settings, "t."+c+" = k."+c)
			}
			k.update = "UPDATE " + joined + " SET " + strings.Join(settings, ", ")
		}
		s.kept = append(s.kept, k)
	}
	return true, err
}

func (s *scratch) Restore(ctx context.Context) error {
	if len(s.kept) == 0 {
		return nil
	}
	var tests, statements []string
	same := make([]bool, len(s.kept))
	into := make([]any, len(s.kept))
	for i, k := range s.kept {
		tests, into[i] = append(tests, k.sameKeys), &same[i]
	}
	err := s.query(ctx, "SELECT "+strings.Join(tests, ", "), nil, into, nil)
	for i, k := range s.kept {
		if !same[i] {
			statements = append(statements, k.refill)
		} else if k.update != "" {
			statements = append(statements, k.update)
		}
	}
	if err == nil && statements != nil {
		err = s.exec(ctx, strings.Join(statements, "; "))
	}
	if err != nil {
		return fmt.Errorf("put the tables back for the next schedule: %w", err)
	}
	return nil
}

func (s *scratch) Read(ctx context.Context, snapshot *history.Snapshot) error {
	var item, left, state int64
	var o history.Order
	return cmp.Or(
		s.query(ctx, s.layout.StockQuery(), nil, []any{&item, &left}, func() { snapshot.Stock[item] = left }),
		s.query(ctx, s.layout.OrdersQuery(), nil, []any{&o.Request, &o.Item, &o.Quantity, &state}, func() {
			o.State = history.State(state)
			snapshot.Orders = append(snapshot.Orders, o)
		}))
}

// waking is time for a connection to notice that it has been given a lock, where nothing else says so.
const waking = 5 * time.Millisecond

// rowWaits lists who is in the way of each connection that waits for a row. MariaDB names the holder only from a cache,
// and MySQL's status leaves out a transaction that has yet to write, so each has its own source.
func (s *scratch) rowWaits(ctx context.Context) (waits map[int64][]int64, err error) {
	waits, grant := map[int64][]int64{}, "PROCESS ON *.*"
	if s.conn.maria {
		var transactions string
		_, transactions, err = s.conn.innodb(ctx)
		for _, waiter := range numbers(lockWait, transactions) {
			waits[waiter] = []int64{target.Someone}
		}
	} else {
		var waiter, holder int64
		grant = "SELECT ON performance_schema.*"
		err = s.query(ctx, mysqlWaits+" ORDER BY 2", nil, []any{&waiter, &holder}, func() { waits[waiter] = append(waits[waiter], holder) })
	}
	if denied(err) {
		return nil, fmt.Errorf("to explore, this user must see who waits for a row in MySQL; ask for: GRANT %s TO %s", grant, s.account)
	}
	return waits, err
}

func (s *scratch) Blockers(ctx context.Context, backends []int64) (map[int64][]int64, error) {
	forRows, err := s.rowWaits(ctx)
	blockers := map[int64][]int64{}
	var others []string
	for _, backend := range backends {
		if holders := forRows[backend]; holders != nil {
			blockers[backend] = holders
		} else {
			others = append(others, strconv.FormatInt(backend, 10))
		}
	}
	waiting := func() (threads []thread) {
		var t thread
		if err == nil && others != nil {
			err = s.query(ctx, `SELECT ID, INFO FROM information_schema.PROCESSLIST
				WHERE (STATE = 'User lock' OR STATE LIKE '%metadata lock') AND ID IN (`+strings.Join(others, ",")+`)`,
				nil, []any{&t.id, &t.statement}, func() { threads = append(threads, t) })
		}
		return threads
	}
	for _, t := range waiting() {
		holder := target.Someone
		if name := lockName.FindStringSubmatch(t.statement); name != nil {
			if err = cmp.Or(err, s.conn.row(ctx, "SELECT IS_USED_LOCK("+name[1]+")", &holder)); holder == 0 || holder == t.id {
				continue
			}
		} else if time.Sleep(waking); !slices.Contains(waiting(), t) {
			continue
		}
		blockers[t.id] = []int64{holder}
	}
	return blockers, err
}

func (s *scratch) Cancel(ctx context.Context, backend int64) error {
	// A service's connection may be another user's. It is freed when those in its way are cut off.
	if err := s.exec(ctx, `KILL QUERY ?`, backend); code(err) == "" {
		return err
	}
	return nil
}

var leavesDatabase = regexp.MustCompile(`(?i)\bUSE\s|\bTEMPORARY\s+TABLE|@\w+\s*:?=`)

func (s *scratch) NamesOthers(ctx context.Context, source string) (bool, error) {
	names, plain := leavesDatabase.MatchString(source), strings.ToLower(strings.ReplaceAll(source, "`", ""))
	var database string
	err := s.query(ctx, `SHOW DATABASES`, nil, []any{&database}, func() { names = names || strings.Contains(plain, strings.ToLower(database)+".") })
	return names, err
}
