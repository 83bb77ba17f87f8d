package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"locklab/runner"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

type exploreCommand struct {
	experimentFlags
	Relay string `placeholder:"ADDRESS" help:"Listen on this loopback address, and pass a service's statements on to the database one at a time. Point the service's database URL at it."`
	output

	kong.Plugins // a flag for each setting
}

func (*exploreCommand) Help() string {
	return "Runs each strategy one step at a time through every schedule of a few tiny sales, with each hazard of --must-survive at every step, " +
		"and shows the shortest schedule that breaks it. --timeout bounds the search under each hazard.\n\n" + examples(
		"locklab explore --strategies checkout.star --check",
		"locklab explore --strategies pessimistic,redis-lua --must-survive kill,lost-reply",
		"locklab explore --preset check-then-lock",
		"locklab explore --strategies service.star --postgres-url URL --relay 127.0.0.1:6543",
	)
}

func (c *exploreCommand) Run(g *globals) error {
	return c.withJUnit(func() (*record.Run, error) {
		experiment, catalog, err := c.experiment(g, c.Plugins, spec.Explore)
		if err != nil {
			return nil, err
		}
		if c.Relay != "" {
			served := slices.ContainsFunc(experiment.Raced(), func(id string) bool { return catalog.Find(id).CallsService() })
			if g.relay, err = c.checkRelay(g, experiment, served); err != nil {
				return nil, badInput(fmt.Errorf("--relay: %w", err))
			}
			fmt.Fprintf(os.Stderr, "The relay will be at %s. Point the service's database URL there, without TLS, and start it if it is not up.\n", g.relay)
		}
		return c.carryOut(g, experiment, catalog)
	})
}

// exploring turns an incident or a gauntlet into its exploration, while its points still have their roles.
func exploring(d spec.Draft, catalog strategy.Set) spec.Draft {
	e, err := d.Resolve(catalog)
	if err != nil || !e.Kind.AsksWhatBreaks() {
		return d
	}
	return e.Exploration().Draft()
}

func (c *exploreCommand) checkRelay(g *globals, e spec.Experiment, served bool) (string, error) {
	databases := e.Databases()
	switch {
	case !served:
		return "", errors.New("none of the strategies calls a service; locklab new NAME --from http writes a file that does")
	case len(databases) > 1:
		return "", errors.New("it leads to one database; choose that with --database")
	case databases[0] == spec.MySQL && g.MySQLURL == "":
		return "", errors.New("give the service's own database as --mysql-url, so that the relay knows where to lead")
	case databases[0] != spec.MySQL && g.PostgresURL == "":
		return "", errors.New("give the service's own database as --postgres-url, so that the relay knows where to lead")
	}
	return runner.CheckRelay(c.Relay)
}
