package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"locklab/runner/audit"
	"locklab/runner/explore"
	"locklab/runner/instance"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/target"
)

// Memory is a [Recorder] that keeps what has been found of each version of a strategy file.
type Memory interface {
	// Recall returns nil for a key that it does not know.
	Recall(ctx context.Context, key string) (record.Searches, error)
	Remember(ctx context.Context, run, key string, found record.Searches) error
}

// Relaying returns a lab that explores a file which calls a service through a relay at a loopback address.
func (l *Lab) Relaying(address string) *Lab {
	relaying := *l
	relaying.servers.Relay = address
	return &relaying
}

// CheckRelay returns the address at which a relay can listen, as it is to be given to [Lab.Relaying].
func CheckRelay(typed string) (string, error) { return explore.CheckRelay(typed) }

const (
	// besideRace bounds each search of a file that is raced: its user came for the race.
	besideRace = 10 * time.Second
	mostLanes  = 4
)

// exploreAll explores every result of an exploration, and the files of a race that is to recommend something.
func (x *execution) exploreAll(ctx context.Context, servers target.Servers) error {
	for i, c := range x.cases {
		s := x.strategies.find(c.Strategy)
		if x.run.Kind != spec.Explore && (s.Family != strategy.Files || x.run.Kind.AsksWhatBreaks() || c.Settings.MustSurvive == spec.NoHazards) {
			continue
		}
		if err := x.explore(ctx, servers, i, s); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	return nil
}

func (x *execution) explore(ctx context.Context, servers target.Servers, i int, s *strategy.Strategy) error {
	f := &follower{ctx: ctx, execution: x, result: i, hazards: x.cases[i].Settings.Explored()}
	x.run.Results[i].Hazards = record.Searches{}
	f.Tried(0)
	if why := x.cannotExplore(s, x.cases[i].Settings, servers); why != "" {
		return f.untried(why)
	}
	memory, _ := x.recorder.(Memory)
	key := x.versionOf(s, i)
	if memory != nil && key != "" && x.run.Kind != spec.Explore {
		if known, err := memory.Recall(ctx, key); err != nil || known != nil {
			x.run.Results[i].Hazards = known
			return cmp.Or(err, f.save())
		}
	}
	err := x.search(ctx, servers, s, f)
	switch {
	case err != nil && x.run.Kind != spec.Explore && ctx.Err() == nil: // the race may still have something to say
		return f.untried("its exploration failed: " + err.Error())
	case err != nil && (s.Script == nil || !strings.HasPrefix(err.Error(), s.Script.Name)):
		return fmt.Errorf("%s: %w", s.ID, err)
	case err != nil || memory == nil || key == "":
		return err
	case x.cases[i].Settings.Timeout < besideRace: // a later race may have more time, and find more
		return nil
	}
	return memory.Remember(ctx, x.run.ID, key, x.run.Results[i].Hazards)
}

func (x *execution) cannotExplore(s *strategy.Strategy, settings spec.Settings, servers target.Servers) string {
	switch {
	case s.Unexplored != "":
		return s.Unexplored + "; the gauntlet tries it instead"
	case s.CallsService() && servers.Relay == "":
		return "it calls a service, whose steps only locklab explore --relay can see"
	case settings.Database == spec.Postgres && x.run.Environment.Postgres.Pooler:
		return "behind a pooler such as PgBouncer, Postgres cannot say which request waits for which; connect to it directly"
	default:
		return ""
	}
}

// versionOf is the same for explorations that must come out the same. It is empty where more than the source decides.
func (x *execution) versionOf(s *strategy.Strategy, i int) string {
	if s.Family != strategy.Files || s.Script.Names["env"] || s.CallsService() {
		return ""
	}
	env, settings := x.run.Environment, x.cases[i].Settings
	server := map[spec.Database]string{spec.Postgres: env.Postgres.Version, spec.MySQL: env.MySQL.Version}[settings.Database]
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendln(nil, env.Locklab, server, settings.Tiny().Changed(), s.Script.Listing())))
}

func (x *execution) search(ctx context.Context, servers target.Servers, s *strategy.Strategy, f *follower) (err error) {
	settings := x.cases[f.result].Settings
	plan := explore.Plan{
		Settings: settings.Tiny(), Hazards: f.hazards, Servers: servers,
		Limit: settings.Timeout, Patience: max(settings.Timeout, besideRace), LockWait: settings.LockWait,
	}
	if x.run.Kind != spec.Explore {
		plan.Limit, plan.Patience = min(plan.Limit, besideRace), besideRace
	}
	if s.CallsService() {
		plan.Relay, x.run.Results[f.result].Relay = servers.Relay, servers.Relay
	}
	capacity, err := x.owner.Capacity(ctx, settings.Database)
	if err != nil {
		return err
	}
	for range max(1, min(mostLanes, runtime.GOMAXPROCS(0), (capacity.Free()-target.OwnConnections)/explore.Connections)) {
		space, failure := x.owner.Create(ctx, s.Layout, plan.Settings)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, space.Drop(ctx)) }()
		plan.Spaces = append(plan.Spaces, space.Name)
	}
	return x.instances.Explore(ctx, instance.Job{Strategy: s.ID, Script: s.Script, Settings: plan.Settings, Statements: x.statements[s.ID]}, plan, f)
}

// follower keeps a result and the run's progress up with its exploration.
type follower struct {
	*execution
	ctx     context.Context
	result  int
	hazards []spec.Hazard
}

func (f *follower) Tried(schedules int) {
	made := len(f.run.Results[f.result].Hazards)
	p := record.Progress{Trials: f.run.Trials(), Result: f.result, Schedules: schedules, Hazard: f.hazards[min(made, len(f.hazards)-1)]}
	for i := range f.run.Results {
		p.ExtraDone += len(f.run.Results[i].Hazards)
	}
	if f.run.Kind == spec.Explore {
		p.TrialsDone, p.ExtraDone, p.Searches = p.ExtraDone, 0, true
	}
	f.recorder.Progress(p)
}

func (f *follower) Found(h spec.Hazard, search record.Search) error {
	f.run.Results[f.result].Hazards[h] = search
	return f.save()
}

// untried says why of the hazards that are left.
func (f *follower) untried(why string) error {
	found := f.run.Results[f.result].Hazards
	for _, h := range f.hazards {
		if _, made := found[h]; !made {
			found[h] = record.Search{Verdict: audit.Untried, Why: why}
		}
	}
	return f.save()
}

func (f *follower) save() error {
	if f.run.Kind == spec.Explore {
		f.run.Results[f.result].Conclude(len(f.hazards))
	}
	if err := f.recorder.SaveResult(f.ctx, f.run, f.result, nil); err != nil {
		return fmt.Errorf("save a search: %w", err)
	}
	return nil
}
