package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
)

const (
	writeNote = "CREATE TABLE kept AS SELECT '쿠폰' AS note; SELECT note FROM kept"
	readNote  = "SELECT note FROM kept"
	note      = "쿠폰"
)

func TestRunsSurviveARestartInAnAwkwardDirectory(t *testing.T) {
	private := t.TempDir()
	check(t, os.Chmod(private, 0o700))
	t.Chdir(private)
	t.Setenv("PGPORT", "1")
	relative := filepath.Join(`it's "my" $data, 쿠폰`, strings.Repeat("long", 50))

	first := start(t, relative, both)
	wantAnswer(t, first.StoreURL, writeNote, note)
	wantAnswer(t, first.PostgresURL, "SELECT (to_regclass('kept') IS NULL)::text", "true")
	running := pidsOf(t, relative)
	check(t, first.Close())
	if !unlocked(relative) || !running.gone() || ps("stat", running.manager) != "" {
		t.Error("Close returned before the servers had gone and the manager was reaped")
	}
	if _, err := os.Stat(must(locate(relative)).socketDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the socket directory is left: %v", err)
	}
	if mode := must(os.Stat(private)).Mode().Perm(); mode != 0o700 {
		t.Errorf("the parent directory was opened up to %v", mode)
	}

	check(t, os.Symlink(relative, "link"))
	second := start(t, filepath.Join(private, "link"), both)
	if second.StoreURL != first.StoreURL || second.RedisURL != first.RedisURL {
		t.Errorf("the URLs changed from %+v to %+v", first, second)
	}
	wantAnswer(t, second.StoreURL, readNote, note)
	check(t, second.Close())

	// A plain copy, as from a backup, has lost its owner and mode.
	check(t, exec.Command("cp", "-R", relative, "copy").Run())
	check(t, os.Chmod("copy/postgres", 0o755))
	wantAnswer(t, start(t, "copy", both).StoreURL, readNote, note)
}

func TestServersAreDurablePrivateAndQuiet(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := start(t, dir, both)
	for setting, want := range map[string]string{
		"fsync": "on", "synchronous_commit": "on", "server_encoding": "UTF8", "listen_addresses": "", "max_connections": "1100",
	} {
		wantAnswer(t, s.PostgresURL, "SHOW "+setting, want)
	}
	if info := must(askRedis(s.RedisURL, "INFO", "server")); !strings.Contains(info, "tcp_port:0\r") {
		t.Errorf("Redis has a TCP port:\n%s", info)
	}
	if _, err := askPostgres(s.PostgresURL, "SELECT 1/0"); err == nil {
		t.Fatal("the statement did not fail")
	}
	must(askRedis(s.RedisURL, "SET", "key", "value"))
	check(t, s.Close())
	if log := string(must(os.ReadFile(filepath.Join(dir, postgresLog)))); strings.Contains(log, "division") {
		t.Errorf("a failed statement was logged:\n%s", log)
	}
	if keys := must(askRedis(start(t, dir, Need{Redis: true}).RedisURL, "INFO", "keyspace")); strings.Contains(keys, "keys=") {
		t.Errorf("Redis kept its keys: %s", keys)
	}
}

func TestOnlyWhatIsNeededStarts(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	start(t, dir, Need{})
	if _, err := os.Stat(dir); err == nil {
		t.Error("a data directory was made for no server")
	}
	s := start(t, dir, Need{Redis: true})
	must(askRedis(s.RedisURL, "PING"))
	if _, err := os.Stat(filepath.Join(dir, "postgres")); err == nil || s.StoreURL != "" {
		t.Error("Postgres was set up for Redis alone")
	}
}

func TestProcessesComeAndGoInAnyOrder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var clients errgroup.Group
	for range 6 {
		clients.Go(func() error {
			for range 3 {
				s, err := Start(t.Context(), dir, both)
				if err != nil {
					return err
				}
				_, err = askPostgres(s.StoreURL, "SELECT 1")
				if err := errors.Join(err, s.Close()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	check(t, clients.Wait())

	first := startHolder(t, dir)
	before := pidsOf(t, dir)
	second := start(t, dir, both)
	first.kill()
	check(t, start(t, dir, both).Close())
	if after := pidsOf(t, dir); after != before {
		t.Errorf("the servers changed from %v to %v while they were held", before, after)
	}
	check(t, second.Close())
	eventually(t, "the servers are gone", before.gone)
}

func TestNothingOutlivesAKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := start(t, dir, both)
	wantAnswer(t, s.StoreURL, writeNote, note)
	check(t, s.Close())
	for name, victims := range map[string]func(locklab int, p pids) []int{
		"locklab":                 func(locklab int, _ pids) []int { return []int{locklab} },
		"its process group":       func(locklab int, _ pids) []int { return []int{-locklab} },
		"locklab and the manager": func(locklab int, p pids) []int { return []int{locklab, p.manager} },
		"the servers as well": func(locklab int, p pids) []int {
			return []int{locklab, p.manager, -must(syscall.Getpgid(p.postgres))}
		},
	} {
		t.Run(name, func(t *testing.T) {
			locklab := startHolder(t, dir).Process.Pid
			running := pidsOf(t, dir)
			for _, pid := range victims(locklab, running) {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have left already
			}
			eventually(t, "no process is left", func() bool { return running.gone() && unlocked(dir) })
			wantAnswer(t, start(t, dir, both).StoreURL, readNote, note)
		})
	}
}

func TestALivingProcessGetsItsServersBack(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := start(t, dir, both)
	wantAnswer(t, s.StoreURL, writeNote, note)
	for name, victims := range map[string]func(pids) []int{
		"postgres": func(p pids) []int { return []int{p.postgres} },
		"redis":    func(p pids) []int { return []int{p.redis} },
		"manager":  func(p pids) []int { return []int{p.manager, p.postgres, p.redis} },
	} {
		t.Run(name, func(t *testing.T) {
			doomed := victims(pidsOf(t, dir))
			check(t, syscall.Kill(doomed[0], syscall.SIGKILL))
			for _, pid := range doomed {
				eventually(t, "the old process is gone", func() bool { return !alive(pid) })
			}
			eventually(t, "the servers answer again", func() bool { return answering(s) })
			wantAnswer(t, s.StoreURL, readNote, note)
		})
	}
}

func TestAPIDFileOfAReusedIDIsNoObstacle(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "postgres", "postmaster.pid")
	s := start(t, dir, both)
	_, rest, _ := strings.Cut(string(must(os.ReadFile(path))), "\n")
	check(t, s.Close())

	bystander := exec.Command("sleep", "600")
	bystander.SysProcAttr = &syscall.SysProcAttr{Credential: must(accountFor(filepath.Dir(path))).credential}
	check(t, bystander.Start())
	defer func() { _, _ = bystander.Process.Kill(), bystander.Wait() }()
	check(t, os.WriteFile(path, fmt.Appendf(nil, "%d\n%s", bystander.Process.Pid, rest), 0o644))
	if !answering(start(t, dir, both)) || !alive(bystander.Process.Pid) {
		t.Error("the servers do not answer, or the bystander was harmed")
	}
}

func TestCtrlCLeavesAnOrdinaryUserTimeToSave(t *testing.T) {
	t.Parallel()
	home, program, user := ordinaryHome(t)
	dir := filepath.Join(home, "data")
	check(t, user.own(home))

	locklab := spawn(t, program, holdArg, dir, user.credential)
	locklab.awaitReady(t)
	check(t, syscall.Kill(-locklab.Process.Pid, syscall.SIGINT))
	check(t, locklab.Wait())
	if !unlocked(dir) {
		t.Error("a process is left")
	}
	wantAnswer(t, start(t, dir, both).StoreURL, "SELECT note FROM saved", "on the way out")
}

func TestAnInterruptedFirstStartCanBeRepeated(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	begun := func() bool {
		_, err := os.Stat(filepath.Join(dir, "postgres.unfinished", "PG_VERSION"))
		return err == nil
	}
	// What a power cut during initdb leaves.
	check(t, os.MkdirAll(filepath.Join(dir, "postgres.unfinished", "base"), 0o700))

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Start(ctx, dir, both); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled start gave %v", err)
	}
	locklab := spawn(t, must(os.Executable()), holdArg, dir, nil)
	eventually(t, "initdb has begun", func() bool {
		_, err := os.Stat(filepath.Join(dir, "postgres"))
		return begun() || err == nil
	})
	locklab.kill()
	eventually(t, "no process is left", func() bool { return unlocked(dir) })
	wantAnswer(t, start(t, dir, both).StoreURL, writeNote, note)
}
