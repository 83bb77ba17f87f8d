package cli

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/testbed"
	"locklab/store/storetest"
)

const (
	briefOnMySQL   = `{` + tinySale + `, "database": "mysql", "strategies": ["pessimistic"]}`
	endlessOnMySQL = `{"database": "mysql", "strategies": ["atomic"], "stock": 20000, "requests": 20000, "rate": 20,
		"workers": 2, "pool_size": 3, "warmup": false, "timeout": "1h"}`
)

func isSelling(state queue.State) bool { return state.Progress.Answered > 0 }

// commandLines gives those of a process and of all that it has started.
func (d *deployment) commandLines(p *process) string {
	d.t.Helper()
	pids := strconv.Itoa(p.Pid)
	for _, t := range descendants(d.tasks(), p.Pid) {
		pids += fmt.Sprint(",", t.pid)
	}
	lines, err := exec.Command("ps", "-ww", "-o", "args=", "-p", pids).Output()
	d.check(err)
	return string(lines)
}

func TestServeStartsMySQLOnlyForARunThatNeedsIt(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testbed.Database(t), testbed.Servers(t))
	d.expect(d.submit(brief), record.Done)
	if _, err := os.Stat(filepath.Join(d.dataDir, "embedded-mysql")); err == nil {
		t.Error("a run on Postgres set MySQL up")
	}
	d.expect(d.submit(briefOnMySQL), record.Done)
	if lines := d.commandLines(d.server); strings.Count(lines, "--skip-networking") != 1 {
		t.Errorf("want one MySQL among:\n%s", lines)
	}
	if r := d.run(quick("--database", "mysql", "--strategies", "atomic")...).Results[0]; r.ShownTrial().UnitsSold != 10 {
		t.Errorf("a command beside it sold %d", r.ShownTrial().UnitsSold)
	}
	d.awaitState(d.submit(endlessOnMySQL), isSelling)
	d.end(d.server, syscall.SIGKILL)
}

func TestTheUsersMySQLIsClearedAfterAKillAndItsPasswordShowsNowhere(t *testing.T) {
	t.Parallel()
	admin := testbed.MySQLAdmin(t)
	_, err := admin.Exec("CREATE USER lab@localhost IDENTIFIED BY '" + outsidePassword + "'; GRANT ALL ON `locklab\\_%`.* TO lab@localhost")
	check(t, err)
	t.Cleanup(func() { _, _ = admin.Exec("DROP USER lab@localhost") })
	databases := func() (n int) {
		check(t, admin.QueryRow(`SELECT count(*) FROM information_schema.schemata WHERE schema_name LIKE 'locklab\_%'`).Scan(&n))
		return n
	}
	address, err := url.Parse(testbed.MySQL(t))
	check(t, err)
	address.User = url.UserPassword("lab", outsidePassword)
	d := &deployment{user: newUser(t), t: t}
	d.setenv("LOCKLAB_MYSQL_URL", address.String())
	d.restart()

	killed := d.submit(endlessOnMySQL)
	d.awaitState(killed, isSelling)
	shown := d.commandLines(d.server) + d.end(d.server, syscall.SIGKILL).String()
	if databases() != 1 {
		t.Fatalf("the killed trial left %d databases, want its one", databases())
	}
	d.restart()
	d.expect(killed, record.Interrupted)
	next := d.expect(d.submit(briefOnMySQL), record.Done).ID
	storetest.Eventually(t, "no database to be left", func() bool { return databases() == 0 })

	address.User = url.UserPassword("lab", "s3cret but wrong")
	refused := d.try("run", "--database", "mysql", "--strategies", "atomic", "--mysql-url", address.String())
	if refused.status != exitFailed || !strings.Contains(refused.stderr, "Access denied") {
		t.Errorf("with a wrong password: %v", refused)
	}
	if shown += d.exported(killed) + d.exported(next) + refused.String(); strings.Contains(shown, "s3cret") {
		t.Errorf("the password is in %.3000s", shown)
	}
	if _, err := os.Stat(filepath.Join(d.dataDir, "embedded-mysql")); err == nil {
		t.Error("a MySQL was embedded as well")
	}
}
