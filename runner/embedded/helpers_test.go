package embedded

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/rueidis"
)

const holdArg = "--hold"

var both = Need{Postgres: true, Redis: true}

func TestMain(m *testing.M) {
	ManageIfChild()
	roles := map[string]func(dir string) error{holdArg: actAsLocklab, holdMySQLArg: holdMySQL}
	if len(os.Args) == 3 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](os.Args[2]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// actAsLocklab holds the servers until its input ends. Like locklab, it needs its store after Ctrl-C.
func actAsLocklab(dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	s, err := Start(ctx, dir, both)
	if err != nil {
		return err
	}
	defer s.Close()
	conn, err := pgx.Connect(ctx, s.StoreURL)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	<-ctx.Done()
	_, err = conn.Exec(context.Background(), "CREATE TABLE saved AS SELECT 'on the way out' AS note")
	return err
}

// holder is another locklab process, in a process group of its own as a shell would start it.
type holder struct {
	*exec.Cmd
	output io.Reader
}

func spawn(t *testing.T, program, role, dir string, as *syscall.Credential) holder {
	t.Helper()
	cmd := exec.Command(program, role, dir)
	cmd.Dir, cmd.Env = "/", append(os.Environ(), "HOME="+filepath.Dir(dir))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: as}
	must(cmd.StdinPipe())
	h := holder{cmd, must(cmd.StdoutPipe())}
	check(t, cmd.Start())
	t.Cleanup(h.kill)
	return h
}

func startHolder(t *testing.T, dir string) holder {
	t.Helper()
	h := spawn(t, must(os.Executable()), holdArg, dir, nil)
	h.awaitReady(t)
	return h
}

// ordinaryHome has a copy of this program for a user who is not root, to whom t.TempDir and the test binary are out of reach.
func ordinaryHome(t *testing.T) (home, program string, user account) {
	t.Helper()
	home = must(os.MkdirTemp("/tmp", "locklab-home-"))
	t.Cleanup(func() { check(t, os.RemoveAll(home)) })
	program = filepath.Join(home, "locklab")
	check(t, exec.Command("cp", must(os.Executable()), program).Run())
	return home, program, must(unprivileged("Postgres", "postgres"))
}

func (h holder) line() string {
	line, _ := bufio.NewReader(h.output).ReadString('\n')
	return strings.TrimSpace(line)
}

func (h holder) awaitReady(t *testing.T) {
	t.Helper()
	if line := h.line(); line != "ready" {
		t.Fatalf("the other process said %q", line)
	}
}

func (h holder) kill() {
	_ = h.Process.Kill()
	_ = h.Wait()
}

func start(t *testing.T, dir string, need Need) *Servers {
	t.Helper()
	s, err := Start(t.Context(), dir, need)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// pids are the processes of a data directory whose servers are up.
type pids struct{ manager, postgres, redis int }

func pidsOf(t *testing.T, dir string) pids {
	t.Helper()
	at := must(locate(dir))
	pidFile := string(must(os.ReadFile(filepath.Join(at.cluster(), "postmaster.pid"))))
	postgres := must(strconv.Atoi(strings.Fields(pidFile)[0]))
	_, info, _ := strings.Cut(must(askRedis("unix://"+at.redisSocket(), "INFO", "server")), "process_id:")
	return pids{must(strconv.Atoi(ps("ppid", postgres))), postgres, must(strconv.Atoi(strings.Fields(info)[0]))}
}

func (p pids) gone() bool { return !alive(p.manager) && !alive(p.postgres) && !alive(p.redis) }

func alive(pid int) bool {
	state := ps("stat", pid)
	return state != "" && !strings.HasPrefix(state, "Z")
}

func ps(column string, pid int) string {
	out, _ := exec.Command("ps", "-o", column+"=", "-p", strconv.Itoa(pid)).Output()
	return strings.TrimSpace(string(out))
}

// unlocked reports that no process at all is left, since each inherits the lock.
func unlocked(dir string) bool {
	lock, err := lockDir(dir)
	return err == nil && lock.Close() == nil
}

func askPostgres(url, query string) (answer string, err error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.PgConn().Exec(ctx, query).ReadAll()
	if err != nil {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

func askRedis(url string, command ...string) (string, error) {
	option := rueidis.MustParseURL(url)
	option.DisableRetry = true
	client, err := rueidis.NewClient(option)
	if err != nil {
		return "", err
	}
	defer client.Close()
	return client.Do(context.Background(), client.B().Arbitrary(command...).Build()).ToString()
}

func answering(s *Servers) bool {
	_, postgresErr := askPostgres(s.PostgresURL, "SELECT 1")
	_, redisErr := askRedis(s.RedisURL, "PING")
	return postgresErr == nil && redisErr == nil
}

func wantAnswer(t *testing.T, url, query, want string) {
	t.Helper()
	if got, err := askPostgres(url, query); got != want || err != nil {
		t.Errorf("%s gave %q, %v; want %q", query, got, err, want)
	}
}

func wantRefusal(t *testing.T, dir string, need Need, phrases ...string) {
	t.Helper()
	s, err := Start(t.Context(), dir, need)
	if err == nil {
		check(t, s.Close())
		t.Fatal("the servers started")
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q is missing from: %v", phrase, err)
		}
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until " + what)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
