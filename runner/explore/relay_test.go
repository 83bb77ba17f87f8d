package explore_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	gomysql "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"locklab/runner"
	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/target/mysql"
	"locklab/runner/testbed"
)

// shop is a service on database/sql, with its pool, its pings and its prepared statements.
type shop struct {
	db      *sql.DB
	onMySQL bool

	lockRow       bool
	mutex         *sync.Mutex // held around the transaction, or only until before its commit
	unlocksEarly  bool
	retriesCommit bool
	uncounted     bool                                            // its stock is not audited
	instead       func(s *shop, w http.ResponseWriter, buyer int) // another checkout
}

var placeholder = regexp.MustCompile(`\$\d`)

func (s *shop) spelt(statement string) string {
	if s.onMySQL {
		return placeholder.ReplaceAllString(statement, "?")
	}
	return statement
}

var errCommit = errors.New("the commit failed")

func (s *shop) buy(buyer int) (int, error) {
	unlock := func() {}
	if s.mutex != nil && !s.unlocksEarly {
		s.mutex.Lock()
		defer s.mutex.Unlock()
	}
	tx, err := s.db.Begin()
	if err != nil {
		return 0, err
	}
	defer tx.Rollback()
	if s.unlocksEarly {
		s.mutex.Lock()
		unlock = sync.OnceFunc(s.mutex.Unlock)
		defer unlock()
	}
	var left int
	if err := tx.QueryRow(s.spelt(`SELECT qty FROM item WHERE id = $1`+map[bool]string{true: " FOR UPDATE"}[s.lockRow]), 7).Scan(&left); err != nil || left < 1 {
		return http.StatusGone, err
	}
	if _, err := tx.Exec(s.spelt(`UPDATE item SET qty = $1`), left-1); err != nil {
		return 0, err
	}
	if _, err := tx.Exec(s.spelt(`INSERT INTO sale VALUES ($1)`), buyer); err != nil {
		return 0, err
	}
	if unlock(); tx.Commit() != nil {
		return 0, errCommit
	}
	return http.StatusCreated, nil
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var sent struct{ Stock, Buyer int }
	_ = json.NewDecoder(r.Body).Decode(&sent) // a GET has none
	status, answer, err := http.StatusOK, "", s.db.Ping()
	switch r.Method + r.URL.Path {
	case "POST/reset":
		for _, statement := range []string{
			`CREATE TABLE IF NOT EXISTS item (id int PRIMARY KEY, qty int)`, `CREATE TABLE IF NOT EXISTS sale (buyer int)`,
			`DELETE FROM item`, `DELETE FROM sale`, fmt.Sprintf(`INSERT INTO item VALUES (7, %d)`, sent.Stock),
		} {
			_, err = s.db.Exec(statement)
		}
	case "GET/orders":
		var rows *sql.Rows
		var orders []string
		for rows, err = s.db.Query(`SELECT buyer FROM sale`); err == nil && rows.Next(); orders = append(orders, fmt.Sprintf(`{"buyer": %d}`, sent.Buyer)) {
			err = rows.Scan(&sent.Buyer)
		}
		answer = "[" + strings.Join(orders, ",") + "]"
	case "GET/stock":
		err = s.db.QueryRow(`SELECT qty FROM item`).Scan(&sent.Stock)
		answer = fmt.Sprintf(`{"stock": %d}`, sent.Stock)
	default:
		if s.instead != nil {
			s.instead(s, w, sent.Buyer)
			return
		}
		if status, err = s.buy(sent.Buyer); errors.Is(err, errCommit) && s.retriesCommit {
			status, err = s.buy(sent.Buyer)
		}
	}
	if err != nil {
		status, answer = http.StatusInternalServerError, err.Error()
	}
	w.WriteHeader(status)
	_, _ = w.Write([]byte(answer)) // the test sees it if this fails
}

// relayed explores a shop whose database URL is the relay's, unless it goes round that.
func relayed(t *testing.T, s *shop, settings string, goesRound bool) *record.Run {
	t.Helper()
	url, address := testbed.Database(t), "127.0.0.1:"+testbed.FreePort(t)
	if s.onMySQL {
		config, err := mysql.Config(testbed.MySQL(t))
		if err != nil {
			t.Fatal(err)
		}
		config.Net, config.Addr, config.DBName = "tcp", address, "locklab_shop_"+strings.Split(address, ":")[1]
		if _, err := testbed.MySQLAdmin(t).Exec("CREATE DATABASE " + config.DBName); err != nil {
			t.Fatal(err)
		}
		connector, _ := gomysql.NewConnector(config)
		s.db, settings = sql.OpenDB(connector), settings+"; database = 'mysql'"
	} else {
		config, err := pgx.ParseConfig(url)
		if err != nil {
			t.Fatal(err)
		}
		if at, _ := net.ResolveTCPAddr("tcp", address); !goesRound {
			config.Host, config.Port, config.Fallbacks = "127.0.0.1", uint16(at.Port), nil
		}
		s.db = stdlib.OpenDB(*config)
	}
	defer s.db.Close()
	s.db.SetMaxIdleConns(4)
	server := httptest.NewServer(s)
	defer server.Close()
	source := file(t, "http", `env("SHOP_URL")`, `"`+server.URL+`"`)
	if s.uncounted {
		source, _, _ = strings.Cut(source, "def stock():")
	}
	e, catalog := experiment(t, source, "lock_wait = '1m';"+settings)
	return execute(t, newLab(t, url, catalog).Relaying(address), e.Exploration(), notebook{})
}

func TestTheRelayShowsAServicesOwnStatements(t *testing.T) {
	t.Parallel()
	for _, onMySQL := range []bool{false, true} {
		found := relayed(t, &shop{onMySQL: onMySQL}, patient, false).Results[0].Hazards[spec.Contention]
		expect(t, found, audit.Violated, "0: POST http", "0: SELECT qty FROM item WHERE id = 7 qty = 1", "1: SELECT qty FROM item WHERE id = 7 qty = 1",
			"1: UPDATE item SET qty = 0 1 row", "1: 201\n1: Told sold")
	}
}

func TestTheRelayCutsTheConnectionAroundACommit(t *testing.T) {
	t.Parallel()
	run := relayed(t, &shop{lockRow: true, retriesCommit: true}, strings.Replace(budget(), "150ms", "6s", 1), false)
	found := run.Results[0].Hazards
	expect(t, found[spec.LostReply], audit.Violated, "commit\n0: That was carried out, but its reply is lost", "not told sold, yet has an order")
	expect(t, found[spec.RedisLoss], audit.Untried, "sees only the service's SQL")
	expect(t, found[spec.Instances], audit.Untried, "several pods")
	for _, h := range []spec.Hazard{spec.Contention, spec.Kill} {
		if found[h].Broke() || found[h].Schedules == 0 || *whole && !found[h].Complete {
			expect(t, found[h], audit.Held)
		}
	}
}

func TestTheRelayCopesWithARequestThatWaitsInsideTheService(t *testing.T) {
	t.Parallel()
	early := relayed(t, &shop{mutex: new(sync.Mutex), unlocksEarly: true}, alone, false).Results[0].Hazards[spec.Contention]
	if early.Verdict != audit.Violated {
		expect(t, early, audit.Violated)
	}
	held := relayed(t, &shop{mutex: new(sync.Mutex)}, strings.Replace(budget(), "150ms", "4s", 1)+"must_survive = []", false).Results[0].Hazards[spec.Contention]
	if held.Broke() || held.Schedules == 0 || *whole && !held.Complete {
		expect(t, held, audit.Held)
	}
}

func TestTheRelayOverlapsStatementsThatCommitByThemselves(t *testing.T) {
	t.Parallel()
	counts := func(s *shop, w http.ResponseWriter, buyer int) {
		result, err := s.db.Exec(`INSERT INTO sale SELECT $1 FROM item WHERE qty > (SELECT count(*) FROM sale)`, buyer)
		if err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		} else if rows, _ := result.RowsAffected(); rows == 0 {
			w.WriteHeader(http.StatusGone)
		} else {
			w.WriteHeader(http.StatusCreated)
		}
	}
	found := relayed(t, &shop{instead: counts, uncounted: true}, alone, false).Results[0].Hazards[spec.Contention]
	expect(t, found, audit.Violated, "2 coupons issued from a stock of 1", "Has run, and is about to commit")
}

func TestTheRelayKillsAServiceBetweenItsAnswerAndItsWrite(t *testing.T) {
	t.Parallel()
	answersFirst := func(s *shop, w http.ResponseWriter, buyer int) {
		result, err := s.db.Exec(`UPDATE item SET qty = qty - 1 WHERE qty > 0`)
		if err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		} else if rows, _ := result.RowsAffected(); rows == 0 {
			w.WriteHeader(http.StatusGone)
		} else {
			w.Header().Set("Content-Length", "0")
			w.WriteHeader(http.StatusCreated)
			w.(http.Flusher).Flush()
			time.Sleep(20 * time.Millisecond)                       // so that the write is certainly the later of the two
			_, _ = s.db.Exec(`INSERT INTO sale VALUES ($1)`, buyer) // the audit sees it if this fails
		}
	}
	found := relayed(t, &shop{instead: answersFirst, uncounted: true}, "timeout = '3s'; must_survive = ['kill']", false).Results[0].Hazards
	if found[spec.Contention].Broke() {
		expect(t, found[spec.Contention], audit.Held)
	}
	expect(t, found[spec.Kill], audit.Violated, "told sold and has no order")
}

func TestTheRelayWaitsForAWriteThatFollowsARefusal(t *testing.T) {
	t.Parallel()
	undoes := func(s *shop, w http.ResponseWriter, buyer int) {
		result, err := s.db.Exec(`WITH taken AS (UPDATE item SET qty = qty - 1 RETURNING qty) INSERT INTO sale SELECT $1 FROM taken WHERE qty >= 0`, buyer)
		if err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		} else if rows, _ := result.RowsAffected(); rows > 0 {
			w.WriteHeader(http.StatusCreated)
		} else {
			w.Header().Set("Content-Length", "0")
			w.WriteHeader(http.StatusGone)
			w.(http.Flusher).Flush()
			time.Sleep(20 * time.Millisecond)                 // so that the write is certainly the later of the two
			_, _ = s.db.Exec(`UPDATE item SET qty = qty + 1`) // the audit sees it if this fails
		}
	}
	if found := relayed(t, &shop{instead: undoes}, "timeout = '2s'; must_survive = []", false).Results[0].Hazards[spec.Contention]; found.Broke() || found.Schedules == 0 {
		expect(t, found, audit.Held)
	}
}

func TestAServiceThatGoesRoundTheRelayProvesNothing(t *testing.T) {
	t.Parallel()
	if misses := report.Check(relayed(t, &shop{}, patient, true)); len(misses) != 1 || !strings.Contains(misses[0], "no statement came through the relay") {
		t.Errorf("got %q", misses)
	}
}

func TestARelayListensOnlyOnLoopback(t *testing.T) {
	t.Parallel()
	for _, form := range []string{"127.0.0.1:%s", "%s", ":%s", " localhost:%s", "postgres://127.0.0.1:%s/shop"} {
		port := testbed.FreePort(t) // one each, as the check listens
		if got, err := runner.CheckRelay(fmt.Sprintf(form, port)); got != "127.0.0.1:"+port || err != nil {
			t.Errorf("%q gave %q, %v", form, got, err)
		}
	}
	for _, typed := range []string{"0.0.0.0:6543", "example.test:6543", "127.0.0.1", "127.0.0.1:0", "127.0.0.1:70000"} {
		if got, err := runner.CheckRelay(typed); err == nil {
			t.Errorf("%q gave %q", typed, got)
		}
	}
}
