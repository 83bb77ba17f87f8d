package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"locklab/runner"
	"locklab/runner/embedded"
	"locklab/runner/instance"
	"locklab/runner/record"
	"locklab/runner/target"
	"locklab/runner/words"
	"locklab/web/service"
)

type agentCommand struct {
	Name       string `env:"LOCKLAB_AGENT_NAME" placeholder:"TEXT" help:"What the dashboard and results call it. Default: the host's name and the process id."`
	AllowFiles bool   `env:"LOCKLAB_ALLOW_FILES" help:"Run strategy files too. Whoever can write to the store can then run code here."`
}

func (*agentCommand) Help() string {
	return "It opens no port. It takes its jobs from the store, and the servers under test from its own flags or environment.\n" +
		"With no URLs it joins the locklabs of this machine that have the same data directory.\n\n" + examples(
		"locklab agent",
		"locklab agent --store-url postgres://db/locklab --postgres-url postgres://db/shop --redis-url redis://cache",
	)
}

// agentName counts no letters, since every instance would take 10 ms to compile that.
var agentName = regexp.MustCompile(`^[\pL\pN._/:@ -]*$`)

func (c *agentCommand) Run(ctx context.Context, g *globals) error {
	host, _ := os.Hostname() // the process id will do
	name := strings.TrimSpace(c.Name)
	if utf8.RuneCountInString(name) > 80 || !agentName.MatchString(name) {
		return badInput(errors.New("--name takes up to 80 letters, digits, spaces and the signs . _ - / : @"))
	}
	_, err := runner.New(g.PostgresURL, g.RedisURL)
	if _, mySQLErr := g.mySQL(); err != nil || mySQLErr != nil {
		return badInput(cmp.Or(err, mySQLErr))
	}
	agent, err := instance.NewAgent(g.serversOfAgent, c.AllowFiles)
	if err != nil {
		return err
	}
	about := record.Agent{Machine: runner.ThisMachine(cmp.Or(name, fmt.Sprint(host, "/", os.Getpid()))), Version: runner.Build(), Files: c.AllowFiles}
	up := func() {
		fmt.Printf("The agent %s is up, with %s, on %s store. It runs %s.\n", about.Name, words.Plural(about.Cores, "core"),
			map[bool]string{false: "the given", true: "this machine's embedded"}[g.StoreURL == ""],
			map[bool]string{false: "only the built-in strategies", true: "strategy files too"}[c.AllowFiles])
	}
	err = g.withRuns(ctx, func(runs service.Runs) error { return runs.Store.Work(ctx, about, up, agent.Serve) })
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil // as with serve
	}
	return err
}

// serversOfAgent starts none: an embedded server is of use only if a run holds it already.
func (g *globals) serversOfAgent() target.Servers {
	var own target.Servers
	if dir, err := g.dataDir(); err == nil {
		own = embedded.Running(dir)
	}
	return target.Servers{
		PostgresURL: cmp.Or(g.PostgresURL, own.PostgresURL), MySQLURL: cmp.Or(g.MySQLURL, own.MySQLURL), RedisURL: cmp.Or(g.RedisURL, own.RedisURL),
	}
}
