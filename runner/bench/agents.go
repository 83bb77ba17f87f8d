package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/stats"
	"locklab/runner/words"
)

const hosts = 3

// fleet is the real program, as agents and as the command that uses them.
type fleet struct {
	program string
	env     []string
	meter   meter // between the agents and the store
}

func (b *bench) agents(ctx context.Context) error {
	f := &fleet{program: filepath.Join(b.dir, "locklab"), env: append(os.Environ(), "LOCKLAB_DATA_DIR="+b.dir, "LOCKLAB_MYSQL_URL=",
		"LOCKLAB_STORE_URL="+b.store, "LOCKLAB_POSTGRES_URL="+b.servers.PostgresURL, "LOCKLAB_REDIS_URL="+b.servers.RedisURL)}
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", f.program, "locklab").CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	metered, err := f.meter.listen(b.store)
	if err != nil {
		return err
	}
	defer f.meter.Close()
	for range hosts {
		stop, err := f.startAgent(ctx, metered)
		if err != nil {
			return err
		}
		defer stop()
	}

	heading("Three agents on this machine")
	for _, contest := range []struct {
		what         string
		figure       figure
		ours, theirs contender
	}{
		{"A run of one tiny trial on 3 agents", took, f.tiny(hosts, 1), f.tiny(0, 1)},
		{"A trial of a run of 20", took, f.tiny(hosts, 20), f.tiny(0, 20)},
		{"3 agents, 60 workers, `work` 100 ms", sales, f.working(hosts), f.working(1)},
	} {
		both, err := race(ctx, b.rounds, contest.ours, contest.theirs)
		if err != nil {
			return err
		}
		r := contest.figure.against(contest.what, both[0], both[1])
		r.loss = ""
		fmt.Println(r)
	}
	return f.traffic(ctx)
}

var took = figure{"ms", stats.Higher, func(s sample) float64 { return s.tookMS }}

func (f *fleet) startAgent(ctx context.Context, store string) (stop func(), err error) {
	agent := exec.CommandContext(ctx, f.program, "agent")
	agent.Env, agent.Stderr = append(slices.Clip(f.env), "LOCKLAB_STORE_URL="+store), os.Stderr
	output, err := agent.StdoutPipe()
	if err == nil {
		err = agent.Start()
	}
	if err != nil {
		return nil, err
	}
	if !bufio.NewScanner(output).Scan() { // it says when it is up
		return nil, fmt.Errorf("an agent did not start: %w", agent.Wait())
	}
	return func() {
		_ = agent.Process.Signal(syscall.SIGTERM) // it may have ended with ctx
		_ = agent.Wait()
	}, nil
}

// sell has stock for every request, and fails unless each of them bought.
func (f *fleet) sell(ctx context.Context, id string, agents, instances, requests int, flags ...string) (*record.Run, error) {
	command := exec.CommandContext(ctx, f.program, append([]string{"run", "--json", "--warmup=false", "--strategies", id, "--hosts", fmt.Sprint(agents),
		"--instances", fmt.Sprint(instances), "--requests", fmt.Sprint(requests), "--stock", fmt.Sprint(requests + spareStock)}, flags...)...)
	command.Env = f.env
	output, err := command.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return nil, fmt.Errorf("%w: %s", err, exit.Stderr)
	}
	var run record.Run
	if err := cmp.Or(err, json.Unmarshal(output, &run)); err != nil {
		return nil, err
	}
	for _, t := range run.Results[0].Trials {
		if t.Verdict != audit.Held || t.Outcomes.Sold != requests {
			return nil, fmt.Errorf("%s with %+v", t.Verdict, t.Outcomes)
		}
	}
	return &run, nil
}

// tiny times a run from its start to its end, by trial. The sale itself takes next to nothing.
func (f *fleet) tiny(agents, trials int) contender {
	return contender{"3 instances without agents", func(ctx context.Context) (sample, error) {
		run, err := f.sell(ctx, "atomic", agents, hosts, hosts, "--workers=3", "--pool-size=3", fmt.Sprint("--repeats=", trials))
		if err != nil {
			return sample{}, err
		}
		return sample{tookMS: stats.MS(run.FinishedAt.Sub(run.StartedAt)) / float64(trials)}, nil
	}}
}

// working gives each agent 20 workers, who wait for no lock.
func (f *fleet) working(agents int) contender {
	workers := 20 * agents
	return contender{"1 agent, 20 workers", func(ctx context.Context) (sample, error) {
		run, err := f.sell(ctx, "skip-locked", agents, agents, 20*workers, "--work=100ms", "--repeats=1", fmt.Sprint("--workers=", workers), fmt.Sprint("--pool-size=", workers))
		if err != nil {
			return sample{}, err
		}
		return sample{salesPerS: run.Results[0].Trials[0].SalesPerS}, nil
	}}
}

// traffic prints what passes between the agents and the store.
func (f *fleet) traffic(ctx context.Context) error {
	const seconds, trials, requests = 5, 20, 300_000
	sale := func(id string, requests int, flags ...string) func() error {
		return func() error {
			_, err := f.sell(ctx, id, hosts, hosts, requests, flags...)
			return err
		}
	}
	fmt.Print("\n| Between the agents and the store | Round trips | Bytes |\n|---|--:|--:|\n")
	for _, load := range []struct {
		each  string
		count float64
		run   func() error
	}{
		{"An idle agent, a second", hosts * seconds, func() error { time.Sleep(seconds * time.Second); return nil }},
		{"An agent with one instance that sells slowly, a second", hosts * 4 * seconds, sale("atomic", 4*seconds*3, "--rate=3", "--arrival=even", "--repeats=1")},
		{"An instance, a trial of 1,000 requests", hosts * trials, sale("batch", 1000, fmt.Sprint("--repeats=", trials))},
		{"An instance, a trial of 60,000 requests, whose witness is full", hosts, sale("batch", 60_000, "--workers=300", "--repeats=1")},
		{"A request, in a trial of " + words.Count(requests) + " without a witness", requests, sale("batch", requests, "--workers=300", "--repeats=1", "--witness=false")},
	} {
		trips, bytes := f.meter.trips.Load(), f.meter.bytes.Load()
		if err := load.run(); err != nil {
			return err
		}
		fmt.Printf("| %s | %s | %s |\n", load.each, words.Number(float64(f.meter.trips.Load()-trips)/load.count), words.Number(float64(f.meter.bytes.Load()-bytes)/load.count))
	}
	return nil
}

// meter counts what passes it on the way to an embedded Postgres and back. A client's write counts as a round trip.
type meter struct {
	net.Listener
	trips, bytes atomic.Int64
}

// listen returns the address at which clients are counted.
func (m *meter) listen(address string) (string, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	// Beside the server's own socket, where no other user can reach it.
	options := parsed.Query()
	socket := func() string { return filepath.Join(options.Get("host"), ".s.PGSQL."+options.Get("port")) }
	server := socket()
	options.Set("port", "1")
	if m.Listener, err = net.Listen("unix", socket()); err != nil {
		return "", err
	}
	go func() {
		for {
			client, err := m.Accept()
			if err != nil {
				return
			}
			if postgres, err := net.Dial("unix", server); err == nil {
				go m.pass(postgres, client, 1)
				go m.pass(client, postgres, 0)
			}
		}
	}()
	parsed.RawQuery = options.Encode()
	return parsed.String(), nil
}

func (m *meter) pass(to, from net.Conn, trips int64) {
	defer to.Close()
	for buffer := make([]byte, 1<<20); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		m.trips.Add(trips)
		m.bytes.Add(int64(n))
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
