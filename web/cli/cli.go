// Package cli is the command line: a file per command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"locklab/runner"
	"locklab/runner/report/terminal"
	"locklab/runner/spec"
	"locklab/web/service"
)

type commands struct {
	Globals globals          `embed:"" group:"Servers and data:"`
	Version kong.VersionFlag `help:"Print the version."`

	Serve   serveCommand   `cmd:"" group:"Experiment:" help:"Serve the dashboard and its API."`
	Run     runCommand     `cmd:"" group:"Experiment:" help:"Race strategies and print what happened."`
	Explore exploreCommand `cmd:"" group:"Experiment:" help:"Try every order of events, and show the shortest that breaks."`
	New     newCommand     `cmd:"" group:"Experiment:" help:"Write a strategy file to test your own checkout with."`
	Agent   agentCommand   `cmd:"" group:"Experiment:" help:"Send load from this machine for the runs of a store."`
	Token   tokenCommand   `cmd:"" group:"Experiment:" help:"Print the token that the dashboard and its API ask for."`

	Strategies strategiesCommand `cmd:"" group:"Experiment:" help:"List the strategies, or explain some."`
	Presets    presetsCommand    `cmd:"" group:"Experiment:" help:"List the ready-made experiments."`

	List    listCommand    `cmd:"" group:"Stored runs:" help:"List, search and filter runs."`
	Show    showCommand    `cmd:"" group:"Stored runs:" help:"Print a run's result."`
	Compare compareCommand `cmd:"" group:"Stored runs:" help:"Compare runs against a baseline."`
	Trend   trendCommand   `cmd:"" group:"Stored runs:" help:"Follow one experiment over time."`
	Export  exportCommand  `cmd:"" group:"Stored runs:" help:"Write a run to standard output."`
	Import  importCommand  `cmd:"" group:"Stored runs:" help:"Store a run that was exported as JSON."`
	Edit    editCommand    `cmd:"" group:"Stored runs:" help:"Change a run's title, notes or tags."`
	Cancel  cancelCommand  `cmd:"" group:"Stored runs:" help:"Stop a queued or running run."`
	Delete  deleteCommand  `cmd:"" group:"Stored runs:" help:"Delete runs for good."`
}

func (*commands) Help() string {
	return examples(
		"locklab serve",
		"locklab run --preset coupon-rush",
		"locklab export last --format html > result.html",
	) + "\n\nExit status: 0 done (a violation is a result), 1 could not be carried out, 2 bad input, 3 --check missed."
}

func examples(lines ...string) string { return "Examples:\n\n  " + strings.Join(lines, "\n  ") }

// Run carries out a command, and returns its exit status.
func Run(args []string) int {
	err := execute(args)
	if err != nil {
		printError(err)
	}
	return exitStatus(err)
}

// interruptible returns a context that Ctrl-C or SIGTERM ends. Before the call
// they end the process at once, as suits one that waits for standard input,
// and so does a second one.
func interruptible() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

func execute(args []string) error {
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(1, len(args)):], "--help")
	}
	if os.Getenv("LOCKLAB_ALLOW_FILES") == "" { // as for the other variables, but kong takes no empty switch
		_ = os.Unsetenv("LOCKLAB_ALLOW_FILES")
	}
	var cli commands
	command, err := newParser(&cli).Parse(args)
	if err != nil {
		return badInput(fmt.Errorf("%w\nSee locklab --help, or locklab COMMAND --help", err))
	}
	return command.Run(cli.Globals.trimmed())
}

func newParser(cli *commands) *kong.Kong {
	cli.Run.Plugins = settingFlags(func(spec.Field) bool { return true })
	cli.Explore.Plugins = settingFlags(spec.Field.Explores)
	return kong.Must(cli,
		kong.Name("locklab"),
		kong.Description("Find out by experiment how to sell 100 coupons to 1,000 people at once."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true, WrapUpperBound: 120}),
		kong.BindSingletonProvider(interruptible),
		kong.Vars{"version": "locklab " + runner.Version(), "listen": defaultListen, "run_help": runHelp, "metrics": metricIDs()},
	)
}

// The exit statuses.
const (
	exitDone = iota
	exitFailed
	exitBadInput
	exitCheckMissed
)

// exitError is an error that ends the process with a status of its own choice.
type exitError struct {
	error
	status int
}

func badInput(err error) error { return exitError{err, exitBadInput} }

func exitStatus(err error) int {
	if exit, chosen := errors.AsType[exitError](err); chosen {
		return exit.status
	}
	if err == nil {
		return exitDone
	}
	switch service.KindOf(err) {
	case service.BadRequest, service.Invalid, service.Conflict, service.NotFound, service.TooLarge:
		return exitBadInput
	default:
		return exitFailed
	}
}

// password finds one in a URL that was given in the wrong place, which an error then repeats.
var password = regexp.MustCompile(`(://[^/:@\s]*:)\S*(@)|((?i:password)=)[^&\s]+`)

func printError(err error) {
	fmt.Fprintln(os.Stderr, "locklab:", strings.ReplaceAll(terminal.Safe(errorText(err)), "\n", "\n         "))
}

// errorText is an error as the user reads it, without passwords.
func errorText(err error) string {
	if errors.Is(err, context.Canceled) {
		return "interrupted"
	}
	return password.ReplaceAllStringFunc(err.Error(), func(found string) string {
		if found == "://user:password@" { // how a message shows the form of a URL
			return found
		}
		return password.ReplaceAllString(found, "${1}${3}xxxxx${2}")
	})
}
