package runner

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/cpuid/v2"

	"locklab/runner/instance"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/strategy"
	"locklab/runner/target"
	"locklab/runner/words"
)

// Agents are the processes on other hosts that run instances.
type Agents interface {
	// Agents lists those that are up, in the order in which they are used.
	Agents(ctx context.Context) ([]record.Agent, error)
	Dispatcher() instance.Dispatcher
}

// WithAgents returns a lab that can spread a trial over hosts.
func (l *Lab) WithAgents(agents Agents) *Lab {
	with := *l
	with.agents = agents
	return &with
}

// Build is the same for two programs only if they are of the same source. Where
// no release or commit says what that was, it ends with a hash of the program itself.
var Build = sync.OnceValue(func() string {
	self, _ := os.Executable()
	return buildOf(Version(), "/proc/self/exe", self) // the first is right even after a rebuild
})

func buildOf(version string, paths ...string) string {
	if version != development && !strings.HasSuffix(version, "+dirty") {
		return version
	}
	for _, path := range paths {
		if program, err := os.Open(path); err == nil {
			hash := sha256.New()
			_, err := io.Copy(hash, program)
			if errors.Join(err, program.Close()) == nil {
				return fmt.Sprintf("%s %.6x", version, hash.Sum(nil))
			}
		}
	}
	return version + " unreadable " + rand.Text() // like no other
}

// ThisMachine describes the one that the process runs on.
func ThisMachine(name string) record.Machine {
	return record.Machine{Name: name, Platform: runtime.GOOS + "/" + runtime.GOARCH, CPU: cpuid.CPU.BrandName, Cores: runtime.GOMAXPROCS(0)}
}

// demand is what an experiment asks of agents.
type demand struct {
	hosts        int // the most at any point
	databases    []spec.Database
	redis, files bool
}

func demandOf(e spec.Experiment, strategies raced) (d demand) {
	for _, c := range e.Cases() {
		if s := strategies.find(c.Strategy); c.Settings.Hosts > 0 && e.Kind != spec.Explore {
			d.hosts, d.redis, d.files = max(d.hosts, c.Settings.Hosts), d.redis || s.Layout.Redis, d.files || s.Family == strategy.Files
			if !slices.Contains(d.databases, c.Settings.Database) {
				d.databases = append(d.databases, c.Settings.Database)
			}
		}
	}
	return d
}

// candidates lists the agents that say they can take part. It returns spec.Problems if they are too few.
func (l *Lab) candidates(ctx context.Context, d demand) (fit []record.Agent, err error) {
	var up []record.Agent
	if d.hosts > 0 && l.agents != nil {
		if up, err = l.agents.Agents(ctx); err != nil {
			return nil, fmt.Errorf("list the agents: %w", err)
		}
	}
	var unfit []string
	for _, a := range up {
		switch {
		case a.Version != Build():
			unfit = append(unfit, fmt.Sprintf("%s is version %s, and this locklab is %s", a.Name, a.Version, Build()))
		case d.files && !a.Files:
			unfit = append(unfit, a.Name+" runs no strategy files, as it was started without --allow-files")
		default:
			fit = append(fit, a)
		}
	}
	switch {
	case len(fit) >= d.hosts:
		return fit, nil
	case len(up) < d.hosts:
		unfit = append(unfit, "start locklab agent on each host, with this locklab's store")
	}
	return nil, spec.Problems{{Key: "hosts", Reason: tooFew(d.hosts, len(fit), unfit)}}
}

func tooFew(needed, fit int, why []string) string {
	const mostReasons = 4
	if len(why) > mostReasons {
		why = append(why[:mostReasons-1], "and so on")
	}
	have := "none"
	if fit > 0 {
		have = fmt.Sprint("only ", fit)
	}
	return fmt.Sprintf("the run needs %s, and %s can take part: %s", words.Plural(needed, "agent"), have, strings.Join(why, "; "))
}

// newGroup makes the run's instances, none of which is started yet.
func (x *execution) newGroup(ctx context.Context, servers target.Servers) (group *instance.Group, err error) {
	d := demandOf(x.run.Experiment, x.strategies)
	if d.hosts == 0 {
		return instance.NewGroup(x.pools, servers.RedisURL, nil)
	}
	candidates, err := x.lab.candidates(ctx, d) // some may have gone since the run was queued
	if err != nil {
		return nil, err
	}
	fleet := &instance.Fleet{Dispatcher: x.lab.agents.Dispatcher(), Observe: x.hostObserver(), CutOff: func(ctx context.Context) {
		_ = x.lab.CutOff(ctx, x.run.ID, d.databases) // if the database is away too, the run has a reason to give already
	}}
	if err = x.enlist(ctx, fleet, candidates, d); err == nil {
		group, err = instance.NewGroup(x.pools, servers.RedisURL, fleet)
	}
	if err != nil {
		fleet.Close()
	}
	return group, err
}

// enlist makes a space for the agents to look for. One that sold on other servers would have the audit read an untouched stock.
func (x *execution) enlist(ctx context.Context, fleet *instance.Fleet, candidates []record.Agent, d demand) error {
	spaces := map[spec.Database]target.Name{}
	for i, database := range d.databases {
		scratch, err := x.owner.Create(ctx, target.Layout{Redis: d.redis && i == 0}, spec.Settings{Database: database, Items: 1})
		if err != nil {
			return err
		}
		defer scratch.Drop(ctx) //nolint:errcheck // if it fails, Tidy comes by later
		spaces[database] = scratch.Name
	}
	refusals, err := fleet.Enlist(ctx, candidates, d.hosts, spaces)
	if err == nil && len(fleet.Agents) < d.hosts {
		err = errors.New(tooFew(d.hosts, len(fleet.Agents), refusals))
	}
	for _, a := range fleet.Agents {
		x.run.Environment.Hosts = append(x.run.Environment.Hosts, record.Host{Machine: a.Machine})
	}
	return err
}

// hostObserver keeps the environment's hosts up to date.
func (x *execution) hostObserver() func(time.Duration, []instance.Use) {
	type total struct{ cpu, elapsed time.Duration }
	totals := map[[2]int]total{}
	return func(elapsed time.Duration, uses []instance.Use) {
		turn := x.pace.turn
		if turn.warmUp {
			return
		}
		for i, use := range uses {
			host := &x.run.Environment.Hosts[i]
			host.ClockOffMS, host.ClockErrorMS = max(host.ClockOffMS, stats.MS(use.Offset.Abs())), max(host.ClockErrorMS, stats.MS(use.Error))
			if turn.repeat == 0 {
				continue
			}
			if host.CPUCores == nil {
				host.CPUCores = map[int]float64{}
			}
			key := [2]int{i, turn.result}
			totals[key] = total{totals[key].cpu + use.CPU, totals[key].elapsed + elapsed}
			host.CPUCores[turn.result] = stats.Ratio(totals[key].cpu, totals[key].elapsed)
		}
	}
}
