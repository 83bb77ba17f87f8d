package embedded

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// stopWait is how long a server may take to shut down before it is killed.
	stopWait    = 20 * time.Second
	maxLogBytes = 1 << 20
	quotedLines = 8
)

// processGroup starts the manager's children, and sees to it that none outlives a
// manager that is killed. They share a process group with a shell that signals
// the group when its input, a pipe from the manager, closes. Unlike a
// parent-death signal, this works on macOS too, and reaches initdb's children.
type processGroup struct {
	files      layout
	lock       *os.File
	stop       syscall.Signal
	shell      *exec.Cmd
	shellInput io.Closer
}

func newProcessGroup(files layout, lock *os.File, stop syscall.Signal) (*processGroup, error) {
	shell := exec.Command("/bin/sh", "-c", fmt.Sprintf("read -r _; kill -%d 0", stop))
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shellInput, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &processGroup{files, lock, stop, shell, shellInput}, shell.Start()
}

func (g *processGroup) close() {
	_ = g.shellInput.Close()
	_ = g.shell.Wait() // it ends by its own signal
}

// command prepares a child that gets the group's signal when ctx ends. It inherits
// the data directory's lock, so no new manager starts while an old server is left.
func (g *processGroup) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(g.stop) }
	cmd.WaitDelay = stopWait
	cmd.ExtraFiles = []*os.File{g.lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.shell.Process.Pid}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "PG") || strings.HasPrefix(variable, "MYSQL") || strings.HasPrefix(variable, "LOCKLAB_")
	})
	cmd.Env = append(cmd.Env, "LC_ALL=C")
	return cmd
}

// process is a child whose output goes to a log in the data directory.
type process struct {
	program  string
	log      string
	logStart int64
	done     chan struct{}
	err      error // set before done closes
}

func (g *processGroup) start(cmd *exec.Cmd, logName string) (*process, error) {
	p := &process{program: cmd.Path, log: filepath.Join(g.files.dataDir, logName), done: make(chan struct{})}
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if info, err := os.Stat(p.log); err == nil && info.Size() < maxLogBytes {
		p.logStart = info.Size()
	} else {
		flags |= os.O_TRUNC
	}
	log, err := os.OpenFile(p.log, flags, 0o600)
	if err != nil {
		return nil, fmt.Errorf("write to the data directory: %w", err)
	}
	defer log.Close()
	if cmd.Stderr = log; cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.done)
		p.err = cmd.Wait()
	}()
	return p, nil
}

// run waits for a child that is no server.
func (g *processGroup) run(cmd *exec.Cmd, logName string) error {
	child, err := g.start(cmd, logName)
	if err != nil {
		return err
	}
	if <-child.done; child.err != nil {
		return child.failure(fmt.Errorf("failed (%w)", child.err))
	}
	return nil
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// failure adds the last lines that the process logged, which say why.
func (p *process) failure(what error) error {
	log, _ := os.ReadFile(p.log)
	own := strings.TrimSpace(string(log[min(p.logStart, int64(len(log))):]))
	if own == "" {
		return fmt.Errorf("%s %w, and wrote nothing to %s: is the disk full?", p.program, what, p.log)
	}
	lines := strings.Split(own, "\n")
	lines = lines[max(0, len(lines)-quotedLines):]
	return fmt.Errorf("%s %w; %s ends:\n  %s", p.program, what, p.log, strings.Join(lines, "\n  "))
}
