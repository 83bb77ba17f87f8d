package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/uptrace/bun"

	"locklab/runner/instance"
	"locklab/runner/queue"
	"locklab/runner/record"
)

const (
	// mostJobs is room for a trial's instances twice over, as a suspended run's stay until it is taken for gone.
	mostJobs = 32
	// stopWait is how long River gets to stop, which it cannot while the store is away.
	stopWait    = 2 * time.Second
	rejoinPause = time.Second
)

// Agents lists those that are up, by name.
func (s *Store) Agents(ctx context.Context) ([]record.Agent, error) {
	var rows []struct {
		ID, Agent string
		Links     int
		Since     time.Time
	}
	err := s.db.NewRaw(`SELECT id, agent, links, since FROM locklab.parties WHERE agent IS NOT NULL AND NOT `+absent+` ORDER BY agent->>'name', since`).Scan(ctx, &rows)
	agents := make([]record.Agent, len(rows))
	namesakes := map[string]int{}
	for i, row := range rows {
		a := &agents[i]
		err = errors.Join(err, json.Unmarshal([]byte(row.Agent), a))
		a.ID, a.Instances, a.Since = row.ID, row.Links, row.Since.UTC()
		if namesakes[a.Name]++; namesakes[a.Name] > 1 { // a failure has only the name to tell them apart by
			a.Name += fmt.Sprintf(" (%d)", namesakes[a.Name])
		}
	}
	return agents, err
}

// riverConfig replaces the defaults that do not suit a trial. Without a leader nothing
// rescues, schedules or retries a job, and the parties clear their own rows away.
func riverConfig() *river.Config {
	return &river.Config{
		Schema: "locklab", MaxAttempts: 1, JobTimeout: -1, FetchCooldown: river.FetchCooldownMin, LeaderElectionDisabled: true,
		Logger: slog.New(slog.DiscardHandler), // whatever breaks River ends the party too, which says why
	}
}

// migrateRiver has River make or upgrade its tables. That takes several transactions, so it is no part of
// the store's own migration, and a store that never has an agent goes without them.
func (s *Store) migrateRiver(ctx context.Context) error {
	pool, err := s.newPartyPool(ctx)
	if err != nil {
		return err
	}
	defer pool.Close()
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: "locklab", Logger: riverConfig().Logger})
	if err != nil {
		return err
	}
	return s.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		_, err := tx.ExecContext(ctx, "SET LOCAL idle_in_transaction_session_timeout = '1min'")
		if err == nil {
			err = lockNamed(ctx, tx, "river")
		}
		if err == nil {
			_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		}
		return err
	})
}

// Work makes the process an agent until ctx ends, and calls serve for each job. It calls up whenever
// it has joined: if it loses the store it ends its jobs and joins again, as another agent of the same name.
func (s *Store) Work(ctx context.Context, agent record.Agent, up func(), serve func(context.Context, instance.Link)) error {
	if err := s.migrateRiver(ctx); err != nil {
		return fmt.Errorf("make River's tables in the store: %w", err)
	}
	s.db.SetMaxIdleConns(0) // an agent reads no runs, and there may be many agents
	for wasUp := true; ; {
		err := s.workOneSession(ctx, agent, func() { wasUp = true; up() }, serve)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, queue.ErrNewerStore):
			return err
		case wasUp:
			slog.Warn("the agent has stopped its instances, and is waiting for the store", "error", err)
		}
		wasUp = false
		select {
		case <-ctx.Done():
		case <-time.After(rejoinPause):
		}
	}
}

// workOneSession works a queue that is named after the session, so no job can reach another agent, or this one twice.
func (s *Store) workOneSession(ctx context.Context, agent record.Agent, up func(), serve func(context.Context, instance.Link)) error {
	if err := s.write(ctx, func(context.Context, bun.Tx) error { return nil }); err != nil { // which checks its version
		return err
	}
	p, err := s.joinParties(ctx, &agent)
	if err != nil {
		return err
	}
	defer p.leave()
	config := riverConfig()
	config.ID, config.Queues, config.Workers = p.id, map[string]river.QueueConfig{p.id: {MaxWorkers: mostJobs}}, river.NewWorkers()
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[address]) error {
		if l := p.link(job.Args); !l.worked.Swap(true) { // someone may have had River retry it
			serve(ctx, l)
		}
		return nil
	}))
	client, err := river.NewClient(riverpgxv5.New(p.pool), config)
	if err != nil {
		return err
	}
	working, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(p.ctx, stop)()
	if err := client.Start(working); err != nil {
		return err
	}
	up()
	<-working.Done()
	select {
	case <-client.Stopped():
	case <-time.After(stopWait):
	}
	return context.Cause(p.ctx)
}

// Dispatcher connects once it has something to dispatch.
func (s *Store) Dispatcher() instance.Dispatcher { return &dispatcher{store: s} }

type dispatcher struct {
	store *Store
	party *party
	links int
}

func (d *dispatcher) Dispatch(ctx context.Context, agents []record.Agent) (links []instance.Link, err error) {
	if d.party == nil || d.party.ctx.Err() != nil { // as after a suspension
		d.Close()
		if d.party, err = d.store.joinParties(ctx, nil); err != nil {
			return nil, err
		}
	}
	p := d.party
	client, err := river.NewClient(riverpgxv5.New(p.pool), riverConfig())
	if err != nil {
		return nil, err
	}
	var jobs []river.InsertManyParams
	for _, agent := range agents {
		d.links++
		links = append(links, p.link(address{agent.ID, d.links}))
		jobs = append(jobs, river.InsertManyParams{Args: address{p.id, d.links}, InsertOpts: &river.InsertOpts{Queue: agent.ID}})
	}
	if _, err := client.InsertMany(p.ctx, jobs); err != nil {
		p.lose(err)
	}
	return links, context.Cause(p.ctx)
}

func (d *dispatcher) Close() {
	if d.party != nil {
		d.party.leave()
		d.party = nil
	}
}
