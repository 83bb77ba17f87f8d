package instance

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"locklab/runner/probe"
)

// process is the parent's hold on one instance.
type process struct {
	index    int
	network  probe.NetworkOptions
	cmd      *exec.Cmd
	commands chan command
	stderr   bytes.Buffer
	stopping chan struct{}
	ended    chan struct{}
}

// commandsInTrial is the most that an instance is sent in one trial.
const commandsInTrial = 4

// received is an event and who sent it.
type received struct {
	event
	from *process
}

func spawn(index int, network probe.NetworkOptions, counters *os.File, inbox chan<- received) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{index: index, network: network, cmd: exec.Command(self), stopping: make(chan struct{}), ended: make(chan struct{})}
	p.cmd.Args = []string{self, "(instance)"} // for whoever reads ps
	p.cmd.Env = append(os.Environ(), childVariable+"=1")
	p.cmd.ExtraFiles = []*os.File{counters}
	p.cmd.Stderr = &p.stderr
	p.cmd.SysProcAttr = childAttributes()
	stdin, err := p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.commands = make(chan command, commandsInTrial)

	started := make(chan error)
	go func() {
		defer close(p.ended)
		// The parent-death signal follows the thread that made the child, so that thread has to stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		if started <- err; err == nil {
			go p.writeCommands(stdin)
			p.readEvents(stdout, inbox)
		}
	}()
	return p, <-started
}

func (p *process) readEvents(stdout io.Reader, inbox chan<- received) {
	post := func(e event) {
		select {
		case inbox <- received{e, p}:
		case <-p.stopping:
		}
	}
	for events := gob.NewDecoder(stdout); ; {
		var e event
		if events.Decode(&e) != nil {
			break
		}
		post(e)
	}
	_ = p.cmd.Process.Kill() // in case only its stream is broken
	reason := fmt.Sprintf("instance %d ended by itself (%v)", p.index+1, p.cmd.Wait())
	if firstLine, _, _ := strings.Cut(strings.TrimSpace(p.stderr.String()), "\n"); firstLine != "" {
		reason += ": " + firstLine
	}
	post(event{Kind: gone, Failure: reason})
}

// tell sends a command without waiting: a frozen child reads nothing until its parent thaws it.
func (p *process) tell(c command) { p.commands <- c }

func (p *process) writeCommands(stdin io.Writer) {
	for commands := gob.NewEncoder(stdin); ; {
		select {
		case c := <-p.commands:
			_ = commands.Encode(c) // if the child is dead, its last events say why
		case <-p.stopping:
			return
		}
	}
}

func (p *process) stop() {
	close(p.stopping)
	_ = p.cmd.Process.Kill() // it may be dead already
	<-p.ended
}
