package instance

import (
	"bufio"
	"encoding/gob"
	"io"

	"locklab/runner/probe"
)

// transport is the way to an instance, and all that differs between one on this machine and one on an agent.
type transport interface {
	io.ReadWriter
	// heard sees each event before anyone else does.
	heard(*event)
	// end ends the instance. Reading fails once it has.
	end()
	// why says how the instance ended, once reading has failed.
	why() string
}

// process is the parent's hold on one instance.
type process struct {
	transport
	index    int
	network  probe.NetworkOptions
	commands chan command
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

func newProcess(t transport, index int, network probe.NetworkOptions) *process {
	return &process{
		transport: t, index: index, network: network,
		commands: make(chan command, commandsInTrial), stopping: make(chan struct{}), ended: make(chan struct{}),
	}
}

// converse passes commands down and events up, until the instance has ended.
func (p *process) converse(inbox chan<- received) {
	defer close(p.ended)
	go p.writeCommands()
	post := func(e event) {
		select {
		case inbox <- received{e, p}:
		case <-p.stopping:
		}
	}
	for events := gob.NewDecoder(p); ; {
		var e event
		if events.Decode(&e) != nil {
			break
		}
		p.heard(&e)
		post(e)
	}
	post(event{Kind: gone, Failure: p.why()})
}

// tell sends a command without waiting: a frozen child reads nothing until it is thawed.
func (p *process) tell(c command) { p.commands <- c }

func (p *process) writeCommands() {
	for send := sender[command](p); ; {
		select {
		case c := <-p.commands:
			_ = send(c) // if the instance is dead, its last events say why
		case <-p.stopping:
			return
		}
	}
}

// sender gathers gob's many small writes, each of which would be a round trip to the store.
func sender[T any](w io.Writer) func(T) error {
	buffer := bufio.NewWriterSize(w, 64<<10)
	encoder := gob.NewEncoder(buffer)
	return func(value T) error {
		if err := encoder.Encode(value); err != nil {
			return err
		}
		return buffer.Flush()
	}
}

// stop returns once the instance sends no more load.
func (p *process) stop() {
	close(p.stopping)
	p.end()
	<-p.ended
}
