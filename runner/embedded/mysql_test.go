package embedded

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	driver "github.com/go-sql-driver/mysql"
)

const holdMySQLArg = "--hold-mysql"

// askMySQL sends statements, and returns the first value of the first row if there is one.
func askMySQL(address, statements string) (answer string, err error) {
	u := must(url.Parse(address))
	config := driver.NewConfig()
	config.Net, config.Addr, config.User, config.MultiStatements = "unix", u.Query().Get("socket"), u.User.Username(), true
	config.Passwd, _ = u.User.Password()
	db := sql.OpenDB(must(driver.NewConnector(config)))
	defer db.Close()
	if !strings.HasPrefix(statements, "SELECT") {
		_, err = db.Exec(statements)
		return "", err
	}
	return answer, db.QueryRow(statements).Scan(&answer)
}

func newMySQL(t *testing.T, dir string) *MySQL {
	m := NewMySQL(dir)
	t.Cleanup(func() { check(t, m.Close()) })
	return m
}

// mysqlProcess returns the server's process id and its data directory.
func mysqlProcess(address string) (pid int, data string) {
	data = must(askMySQL(address, "SELECT @@datadir"))
	return must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(data, "mysql.pid"))))))), data
}

func TestMySQLIsDurableAndPrivateAndKeepsNothing(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	first, second := newMySQL(t, dir), newMySQL(t, dir)
	if _, err := os.Stat(dir); err == nil {
		t.Error("a data directory was made before MySQL was needed")
	}
	address := must(first.URL(t.Context()))
	pid, data := mysqlProcess(address)
	if ps("uid", pid) == "0" {
		t.Error("MySQL runs as root")
	}
	for query, want := range map[string]string{
		"SELECT @@innodb_flush_log_at_trx_commit": "1", "SELECT @@skip_networking": "1", "SELECT @@max_connections": "1100",
		"SELECT count(*) FROM information_schema.innodb_trx": "0", "SELECT LOAD_FILE('/etc/passwd') IS NULL": "1",
	} {
		if got, err := askMySQL(address, query); got != want {
			t.Errorf("%s gave %q, %v; want %q", query, got, err, want)
		}
	}
	must(askMySQL(address, "CREATE DATABASE locklab_1; CREATE TABLE locklab_1.t (n int); INSERT INTO locklab_1.t VALUES (1)"))
	for _, statement := range []string{
		"CREATE DATABASE locklabs", "CREATE TABLE locklab.t (n int)", "SELECT count(*) FROM mysql.user", "CREATE USER other",
		"SET GLOBAL max_connections = 50", "SHUTDOWN", "SELECT 1 INTO OUTFILE 'out'", "LOAD DATA INFILE 'mysql.pid' INTO TABLE locklab_1.t",
	} {
		if _, err := askMySQL(address, statement); !strings.Contains(fmt.Sprint(err), "denied") {
			t.Errorf("%s gave %v", statement, err)
		}
	}
	if _, err := askMySQL(strings.Replace(address, trialRole, mysqlAdmin, 1), "SELECT 1"); !strings.Contains(fmt.Sprint(err), "denied") {
		t.Errorf("the administrator without a password: %v", err)
	}

	must(askMySQL(address, "SET PASSWORD = /*M! PASSWORD( */ 'mine' /*M! ) */"))
	admin := must(second.AdminURL(t.Context()))
	if _, err := askMySQL(address, "SELECT 1"); err != nil {
		t.Errorf("a trial's password locks the next run out: %v", err)
	}
	check(t, first.Close())
	if got, err := askMySQL(admin, "SELECT n FROM locklab_1.t"); got != "1" {
		t.Errorf("once the first holder had left, the second got %q, %v", got, err)
	}
	check(t, second.Close())
	if _, err := os.Stat(data); alive(pid) || !unlocked(second.dir) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a process or the data is left (%v)", err)
	}
}

func TestMySQLComesBackAndOutlivesNoKill(t *testing.T) {
	t.Parallel()
	home, program, user := ordinaryHome(t)
	dir := filepath.Join(home, `it's "my" $data: 쿠폰`)
	check(t, os.WriteFile(filepath.Join(home, ".my.cnf"), []byte("[mysqld]\nno-such-option\n"), 0o644))
	// What another version leaves in a power cut.
	check(t, os.MkdirAll(filepath.Join(NewMySQL(dir).dir, "data", "mysql"), 0o700))
	check(t, os.WriteFile(filepath.Join(NewMySQL(dir).dir, "data", "ibdata1"), []byte("torn"), 0o600))
	check(t, user.own(home))

	locklab := spawn(t, program, holdMySQLArg, dir, user.credential)
	address := locklab.line()
	if !strings.HasPrefix(address, "mysql://") {
		t.Fatalf("the other process said %q", address)
	}
	pid, _ := mysqlProcess(address)
	check(t, syscall.Kill(pid, syscall.SIGKILL))
	eventually(t, "MySQL answers again", func() bool {
		if alive(pid) {
			return false
		}
		_, err := askMySQL(address, "SELECT 1")
		return err == nil
	})

	pid, _ = mysqlProcess(address)
	manager := must(strconv.Atoi(ps("ppid", pid)))
	check(t, locklab.Process.Signal(syscall.SIGSTOP)) // so that it starts no other manager
	check(t, syscall.Kill(manager, syscall.SIGKILL))
	locklab.kill()
	eventually(t, "no process is left", func() bool { return !alive(pid) && unlocked(NewMySQL(dir).dir) })
	check(t, os.RemoveAll(filepath.Dir(filepath.Dir(must(url.Parse(address)).Query().Get("socket")))))
}

func TestWithoutAUsableMySQLTheErrorSaysHowToGetOne(t *testing.T) {
	defer func(homes []string) { mysqlHomes = homes }(mysqlHomes)
	mysqlHomes = nil
	path, dir := t.TempDir(), filepath.Join(t.TempDir(), "data")
	t.Setenv("PATH", path)
	_, err := newMySQL(t, dir).URL(t.Context())
	if said := fmt.Sprint(err); !strings.Contains(said, "apt-get install mariadb-server-core") || !strings.Contains(said, "--mysql-url") {
		t.Errorf("with none installed: %v", err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the data directory was made")
	}
	for version, want := range map[string]string{
		"5.7.44": "MySQL 5.7.44, and locklab needs 8.0", "10.6.18-MariaDB-0ubuntu0": "MariaDB 10.6.18, and locklab needs 10.11",
		"11.4.2-MariaDB": "mariadb-install-db is missing", "8.0.40-0ubuntu0.24.04.1": "<nil>",
	} {
		check(t, os.WriteFile(filepath.Join(path, "mysqld"), []byte("#!/bin/sh\necho 'mysqld  Ver "+version+" for Linux'\n"), 0o700))
		if _, err := findMySQL(t.Context(), account{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with %s: %v, want %q", version, err, want)
		}
	}
}

// holdMySQL prints the URL, and waits to be killed or for its input to end.
func holdMySQL(dir string) error {
	m := NewMySQL(dir)
	defer m.Close()
	address, err := m.URL(context.Background())
	if err == nil {
		fmt.Println(address)
		_, _ = os.Stdin.Read([]byte{0})
	}
	return err
}
