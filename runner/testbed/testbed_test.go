package testbed_test

import (
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/rueidis"

	"locklab/runner/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestEachDatabaseIsFreshAndDroppedAfterwards(t *testing.T) {
	for range 2 {
		var address string
		t.Run("use", func(t *testing.T) {
			address = testbed.Database(t)
			// Left open on purpose: a forgotten connection must not block the drop.
			conn, err := pgx.Connect(t.Context(), address)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := conn.Exec(t.Context(), "CREATE TABLE only_once ()"); err != nil {
				t.Fatal(err)
			}
		})
		if _, err := pgx.Connect(t.Context(), address); err == nil || !strings.Contains(err.Error(), "does not exist") {
			t.Errorf("connecting after the test: %v, want a missing database", err)
		}
	}
}

func TestRedisAnswers(t *testing.T) {
	client, err := rueidis.NewClient(rueidis.MustParseURL(testbed.Servers(t).RedisURL))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.Do(t.Context(), client.B().Ping().Build()).Error(); err != nil {
		t.Error(err)
	}
}

func TestChromiumRuns(t *testing.T) {
	banner, err := exec.CommandContext(t.Context(), testbed.Chromium(t), "--version").Output()
	if err != nil || !strings.Contains(string(banner), "Chrom") {
		t.Errorf("--version gave %q, %v", banner, err)
	}
}

func TestMySQLsAdministratorSeesTheTrialsUser(t *testing.T) {
	address, err := url.Parse(testbed.MySQL(t))
	if err != nil {
		t.Fatal(err)
	}
	var users int
	err = testbed.MySQLAdmin(t).QueryRow("SELECT count(*) FROM mysql.user WHERE user = ?", address.User.Username()).Scan(&users)
	if users != 1 {
		t.Errorf("found %d users, %v", users, err)
	}
}
