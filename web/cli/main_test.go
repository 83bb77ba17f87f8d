package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"locklab/runner"
	"locklab/runner/record"
	"locklab/runner/testbed"
	"locklab/store/storetest"
)

// waitLimit bounds every wait. It is long because the machine may be busy.
const waitLimit = 2 * time.Minute

func TestMain(m *testing.M) {
	runner.ServeIfChild()
	testbed.Main(m)
}

var built struct {
	once sync.Once
	err  error
}

// build makes the binary as a user would, once for all tests.
func build(tb testing.TB) string {
	tb.Helper()
	path := filepath.Join(testbed.SharedDir(tb), "locklab")
	built.once.Do(func() {
		if out, err := exec.Command("go", "build", "-o", path, "locklab").CombinedOutput(); err != nil {
			built.err = fmt.Errorf("go build: %w\n%s", err, out)
		}
	})
	if built.err != nil {
		tb.Fatal(built.err)
	}
	return path
}

// user runs the built binary, always on the same data.
type user struct {
	tb      testing.TB
	binary  string
	dataDir string
	workDir string
	env     []string
}

// newEmbeddedUser has a data directory, and so servers, of its own.
func newEmbeddedUser(tb testing.TB) *user {
	tb.Helper()
	u := &user{tb: tb, binary: build(tb), dataDir: filepath.Join(tb.TempDir(), "data"), workDir: tb.TempDir()}
	u.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LOCKLAB_") })
	u.setenv("LOCKLAB_DATA_DIR", u.dataDir)
	return u
}

// newUser has an empty store of its own on the servers that all tests share, which is quicker.
func newUser(tb testing.TB) *user {
	tb.Helper()
	u := newEmbeddedUser(tb)
	database := testbed.Database(tb)
	u.setenv("LOCKLAB_STORE_URL", database)
	u.setenv("LOCKLAB_POSTGRES_URL", database)
	u.setenv("LOCKLAB_REDIS_URL", testbed.Servers(tb).RedisURL)
	return u
}

func (u *user) setenv(name, value string) { u.env = append(u.env, name+"="+value) }

func (u *user) token() string {
	u.tb.Helper()
	return strings.TrimSuffix(u.must("token"), "\n")
}

// write saves a file where the binary runs.
func (u *user) write(name, content string) {
	u.tb.Helper()
	if err := os.WriteFile(filepath.Join(u.workDir, name), []byte(content), 0o600); err != nil {
		u.tb.Fatal(err)
	}
}

// outcome is how a process ended; status is -1 if a signal ended it.
type outcome struct {
	stdout, stderr string
	status         int
}

func (o outcome) String() string {
	return fmt.Sprintf("exit status %d\nstdout: %.3000s\nstderr: %.3000s", o.status, o.stdout, o.stderr)
}

// try runs a command to its end, whatever that is.
func (u *user) try(args ...string) outcome {
	u.tb.Helper()
	return u.start(args...).wait()
}

// must runs a command that has to succeed, and returns its standard output.
func (u *user) must(args ...string) string {
	u.tb.Helper()
	o := u.try(args...)
	if o.status != 0 {
		u.tb.Fatalf("locklab %s: %v", strings.Join(args, " "), o)
	}
	return o.stdout
}

// shell runs a script with locklab on its PATH.
func (u *user) shell(script string) outcome {
	u.tb.Helper()
	return u.spawn("sh", "-ec", fmt.Sprintf("PATH='%s':$PATH\n%s", filepath.Dir(u.binary), script)).wait()
}

// run carries out an experiment that has to finish.
func (u *user) run(args ...string) *record.Run {
	u.tb.Helper()
	return decode[*record.Run](u.tb, u.must(append([]string{"run", "--json"}, args...)...))
}

// serve starts the dashboard on a free port, and returns once it has printed its address.
func (u *user) serve(args ...string) (server *process, address string) {
	u.tb.Helper()
	server = u.start(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	return server, server.await(`http://[\d.]+:\d+`)
}

// process is a running command. It is stopped when the test ends.
type process struct {
	*os.Process
	tb             testing.TB
	stdout, stderr transcript
	ended          chan struct{}
	status         int
}

func (u *user) start(args ...string) *process {
	u.tb.Helper()
	return u.spawn(u.binary, args...)
}

func (u *user) spawn(program string, args ...string) *process {
	u.tb.Helper()
	p := &process{tb: u.tb, ended: make(chan struct{})}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = u.workDir, u.env, &p.stdout, &p.stderr
	cmd.WaitDelay = 5 * time.Second // a killed process's children may hold its pipes
	if err := cmd.Start(); err != nil {
		u.tb.Fatal(err)
	}
	p.Process = cmd.Process
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // the status tells
		p.status = cmd.ProcessState.ExitCode()
	}()
	u.tb.Cleanup(func() { p.stop(os.Interrupt) })
	return p
}

// stop sends a signal and waits for the end.
func (p *process) stop(signal os.Signal) outcome {
	p.tb.Helper()
	if err := p.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.tb.Error(err)
	}
	return p.wait()
}

func (p *process) wait() outcome {
	p.tb.Helper()
	select {
	case <-p.ended:
	case <-time.After(waitLimit):
		_ = p.Kill()
		p.tb.Fatalf("the process did not end:\n%s%s", &p.stdout, &p.stderr)
	}
	return outcome{p.stdout.String(), p.stderr.String(), p.status}
}

// await returns the first match of a pattern in the output, once there is one.
func (p *process) await(pattern string) (match string) {
	p.tb.Helper()
	wanted := regexp.MustCompile(pattern)
	storetest.Eventually(p.tb, "output that matches "+pattern, func() bool {
		select {
		case <-p.ended:
			if o := p.wait(); !wanted.MatchString(o.stdout + o.stderr) {
				p.tb.Fatalf("the process ended without %s: %v", pattern, o)
			}
		default:
		}
		match = wanted.FindString(p.stdout.String() + p.stderr.String())
		return match != ""
	})
	return match
}

// transcript is output that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func decode[T any](tb testing.TB, text string) (value T) {
	tb.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		tb.Fatalf("%v in %.500s", err, text)
	}
	return value
}
