package instance

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"sync"
	"time"

	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/target"
	"locklab/runner/target/space"
)

// Agent runs instances for runs elsewhere. It stands between the two: a job's commands
// name no server and go by the store's clock, and a child gets them as if from its own parent.
type Agent struct {
	servers func() target.Servers
	files   bool
	program os.FileInfo
	store   sharedClock

	mu       sync.Mutex
	counters map[string]*sharedCounters // by the owner of a run's spaces
}

// sharedCounters are those of one run's instances on this host.
type sharedCounters struct {
	*os.File
	users int
}

// NewAgent asks for the servers at each job. Unless files is set, it runs only the strategies that are part of the program.
func NewAgent(servers func() target.Servers, files bool) (*Agent, error) {
	program, err := statProgram()
	return &Agent{servers: servers, files: files, program: program, counters: map[string]*sharedCounters{}}, err
}

func statProgram() (os.FileInfo, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Stat(self)
}

func (a *Agent) checkProgram() error {
	if now, err := statProgram(); err != nil || !os.SameFile(now, a.program) || !now.ModTime().Equal(a.program.ModTime()) {
		return errors.New("the program has been replaced on its disk, so its instances would be of another version; restart it")
	}
	return nil
}

// Serve works one job, until the run closes the link, the link breaks or ctx ends. Its instance is dead before it closes its own end.
func (a *Agent) Serve(ctx context.Context, link Link) {
	defer link.Close()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	commands := make(chan command)
	go func() {
		defer hangUp()
		for decoder := gob.NewDecoder(link); ctx.Err() == nil; {
			var next command
			if decoder.Decode(&next) != nil {
				return
			}
			select {
			case commands <- next:
			case <-ctx.Done():
			}
		}
	}()

	r := &relay{Agent: a, link: link, send: sender[event](link), inbox: make(chan received), reach: reach{servers: a.servers, lost: make(chan error, 1)}}
	var err error
	for err == nil && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case next := <-commands:
			err = r.down(ctx, next)
		case n := <-r.inbox:
			if err = r.reach.follow(ctx, &n.event); err == nil {
				err = r.up(n.event)
			}
		case err = <-r.reach.lost:
		}
	}
	r.stop()
	if err != nil && ctx.Err() == nil {
		_ = r.send(event{Kind: failed, Failure: withoutAddresses(err.Error())}) // if it cannot be sent, the run finds the agent gone
	}
}

// relay is one job.
type relay struct {
	*Agent
	link  Link
	send  func(event) error
	inbox chan received
	reach reach

	child *process // from the first trial on
	owner string
	clock reading
	watch *SuspensionWatch // during a sale
}

func (r *relay) down(ctx context.Context, next command) error {
	switch {
	case next.Kind == vet:
		if err := cmp.Or(r.checkProgram(), r.vet(ctx, next.Spaces)); err != nil {
			return err
		}
		return r.send(event{Kind: ready})
	case next.Kind == prepare:
		if err := r.prepare(&next); err != nil {
			return err
		}
	case r.child == nil || next.Kind != start && next.Kind != adopt && next.Kind != settle:
		return errors.New("an agent only sends the load of a trial")
	case next.Kind == start:
		r.endWatch()
		r.reach.answered = time.Now()
		next.Opens, r.watch = r.clock.onWall(next.Opens), WatchForSuspension()
	}
	r.child.tell(next)
	return nil
}

// vet keeps the particulars, which name this host's servers, to its own log.
func (r *relay) vet(ctx context.Context, spaces map[spec.Database]target.Name) error {
	for d, name := range spaces {
		if err := space.Find(ctx, r.servers(), d, name); err != nil {
			slog.Warn("turned a run away", "reason", errors.Join(errors.New(err.What), err.Cause))
			return errors.New(err.What)
		}
	}
	return nil
}

func (r *relay) prepare(next *command) error {
	job, own := &next.Job, strategy.Find(next.Job.Strategy)
	owner, _ := job.Space.Owner()
	switch shipped := own != nil && own.Script != nil && job.Script != nil && own.Script.Listing() == job.Script.Listing(); {
	case owner == "" || job.Script == nil && own == nil:
		return errors.New("the job names no trial of locklab's")
	case shipped:
		job.Script = own.Script
	case job.Script != nil && !r.files:
		return errors.New("strategy files are not allowed without --allow-files")
	}
	servers := r.servers()
	next.Network.Pool.URL, next.Network.RedisURL = servers.URL(next.Network.Pool.Database), servers.RedisURL
	if next.Network.Pool.URL == "" { // which would stand for the driver's default server
		return fmt.Errorf("there is no %s to test", next.Network.Pool.Database.Name())
	}
	if r.reach.database = next.Network.Pool.Database; r.child == nil {
		if err := r.spawn(next, owner); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return probe.ClearCounters(r.counters[r.owner].File) // no instance starts before all have been prepared
}

func (r *relay) spawn(next *command, owner string) error {
	if err := r.checkProgram(); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counters[owner] == nil {
		file, err := probe.NewCountersFile()
		if err != nil {
			return err
		}
		r.counters[owner] = &sharedCounters{File: file}
	}
	r.owner = owner
	r.counters[owner].users++
	child, err := spawn(next.Instance, next.Network, r.counters[owner].File, r.inbox, leaseVariable+"=1")
	if err == nil {
		r.child = child
		go child.transport.(*local).keepSignalling(child.stopping, renewal, RenewEvery, RenewEvery)
	}
	return err
}

func (r *relay) up(e event) (err error) {
	switch e.Kind {
	case ready:
		r.clock, err = r.store.read(r.link)
		e.Clock = r.clock.until(r.clock)
	case closing, cutOff, dying:
		e.Suspended = r.endWatch() || e.Suspended // it times a freeze, and passes requests on
		var after reading
		after, err = r.store.read(r.link)
		e.Clock = r.clock.until(after)
	}
	if err != nil {
		return err
	}
	e.Failure = withoutAddresses(e.Failure)
	return r.send(e)
}

// address matches the ways in which Go and the drivers name a server in an error.
var address = regexp.MustCompile(`(\b(\d+\.){3}\d+|\[[\da-f:.]+(%\w+)?\]):\d+( \([^\s)]+\))?|\blookup [\w.-]+( on\b|:)` +
	`|\B/\S*(\.s\.PGSQL\.\d+|\.sock)( \([^\s)]+\))?|\buser=\S* database=[^\s\x60]*|'[^']*'@'[^']*'`)

// withoutAddresses makes a failure fit to be stored, and keeps the whole of it in the agent's log.
func withoutAddresses(failure string) string {
	stored := address.ReplaceAllString(failure, "[address]")
	if stored != failure {
		slog.Warn("an instance failed", "error", failure)
	}
	return stored
}

func (r *relay) endWatch() bool {
	watch := r.watch
	r.watch = nil
	return watch != nil && watch.End()
}

func (r *relay) stop() {
	if r.endWatch(); r.child != nil {
		r.child.stop()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if shared := r.counters[r.owner]; shared != nil {
		if shared.users--; shared.users == 0 {
			_ = shared.Close() // nothing in it matters any more
			delete(r.counters, r.owner)
		}
	}
}
