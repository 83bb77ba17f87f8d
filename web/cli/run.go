package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/alecthomas/kong"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/report/terminal"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/web/service"
)

// experimentFlags say what to run or explore, but for the settings.
type experimentFlags struct {
	File       string     `arg:"" optional:"" help:"An experiment in TOML (or in JSON, if its name ends so); - reads standard input."`
	Preset     typedValue `placeholder:"NAME" help:"Start from a ready-made experiment; see locklab presets."`
	Strategies []string   `sep:"none" placeholder:"a,b" help:"The strategies to try, or all; see locklab strategies. A name that ends in .star is a file of yours."`
	Sweep      []string   `sep:"none" placeholder:"KEY=V1,V2" help:"Try each value of a setting. Give it twice for a map of two."`
	Title      typedValue `placeholder:"TEXT" help:"What to call the run."`
	Notes      typedValue `placeholder:"TEXT" help:"Why it was made."`
	Tags       []string   `sep:"none" aliases:"tag" placeholder:"a,b" help:"Words to find it by."`
}

type runCommand struct {
	experimentFlags
	output

	kong.Plugins // a flag for each setting
}

func (*runCommand) Help() string {
	return "Flags win over the file, and the file over the preset. Each setting is shown with its default.\n\n" + examples(
		"locklab run --preset coupon-rush",
		"locklab run --strategies pessimistic,atomic --stock 500 --work 2ms",
		"locklab run --strategies optimistic,pessimistic --sweep workers=5,50",
		"locklab run --strategies checkout.star,atomic,batch",
		"locklab run sale.toml --require-p99 200ms --check --junit out.xml",
	)
}

func (c *runCommand) Run(g *globals) error {
	return c.withJUnit(func() (*record.Run, error) {
		experiment, catalog, err := c.experiment(g, c.Plugins, "")
		if err != nil {
			return nil, err
		}
		return c.carryOut(g, experiment, catalog)
	})
}

// carryOut runs an experiment in this process, and prints its result.
func (o output) carryOut(g *globals, experiment spec.Experiment, catalog strategy.Set) (run *record.Run, err error) {
	for _, axis := range experiment.Sweep {
		fmt.Fprintf(os.Stderr, "Sweeping %s over %s\n", axis.Key, axis.Reading())
	}
	needRedis := slices.ContainsFunc(experiment.Raced(), func(id string) bool { return catalog.Find(id).Layout.Redis })
	ctx := interruptible()
	err = g.withQueue(ctx, needRedis, func() (strategy.Set, error) { return catalog, nil }, func(runs service.Runs) (err error) {
		progress := terminal.NewProgress(os.Stderr, experiment)
		run, err = runs.RunNow(ctx, experiment, func(s queue.State) { progress.Show(s.Status, s.Position, s.Progress) })
		progress.Clear()
		if err != nil {
			return err
		}
		if err := o.print(g, run); err != nil {
			return err
		}
		switch run.Status {
		case record.Done:
			return o.check(run)
		case record.Cancelled:
			return errors.New("the run was cancelled; its finished trials are kept")
		default:
			return fmt.Errorf("the run did not finish (%s): %s", run.Status, run.Error)
		}
	})
	return run, err
}

// experiment lays the flags over the file, and the file over the preset. The kind is empty unless the command decides it.
func (c *experimentFlags) experiment(g *globals, settings kong.Plugins, kind spec.ExperimentKind) (spec.Experiment, strategy.Set, error) {
	catalog, dirErr := g.catalog()
	var preset spec.Preset
	var file spec.Draft
	var presetErr, fileErr, sweepErr error
	if c.Preset.given {
		preset, presetErr = spec.FindPreset(c.Preset.text)
	}
	if c.File != "" {
		file, fileErr = readDraft(c.File)
	}
	flags := spec.Draft{
		Title: c.Title.text, Notes: c.Notes.text, Tags: c.Tags, Strategies: c.Strategies, Values: settingValues(settings),
	}
	for _, text := range c.Sweep {
		axis, err := spec.ParseSweep(text)
		if sweepErr = errors.Join(sweepErr, err); err == nil {
			flags.Sweep = append(flags.Sweep, axis)
		}
	}
	// A path in an experiment file starts from that file's folder.
	catalog, file, namedErr := catalog.Open(file, filepath.Dir(c.File))
	catalog, flags, typedErr := catalog.Open(flags, ".")
	if flags.Strategies != nil {
		namedErr = nil // the flag replaces them
	}
	if err := errors.Join(dirErr, presetErr, fileErr, namedErr, typedErr); err != nil {
		return spec.Experiment{}, catalog, errors.Join(err, sweepErr) // the rest would be judged against the wrong base
	}
	file, unused := service.Adjustable(file, catalog)
	base := preset.Base()
	if kind == spec.Explore {
		base, file, flags.Kind = exploring(preset.Draft, catalog), exploring(file, catalog), kind
		base.Title, base.Tags = "", nil
	}
	experiment, err := flags.Over(file.Over(base)).Resolve(catalog)
	for _, f := range spec.Fields() {
		if experiment.Settings.FindLimit && f.SetBySearch() && flags.Values[f.Key] != "" {
			fmt.Fprintf(os.Stderr, "--%s is not used, as the search for the limit sets it.\n", f.Flag())
		}
	}
	for _, p := range unused {
		fmt.Fprintf(os.Stderr, "In the file, %s: %s.\n", p.Key, p.Reason)
	}
	return experiment, catalog, errors.Join(sweepErr, err)
}

func readDraft(name string) (spec.Draft, error) {
	file, err := openInput(name)
	if err != nil {
		if _, notPreset := spec.FindPreset(name); notPreset == nil {
			err = badInput(fmt.Errorf("%w; did you mean --preset %s?", err, name))
		}
		return spec.Draft{}, err
	}
	defer file.Close()
	return service.ReadDraft(file.Name(), file)
}

// openInput opens a file that the user named, or standard input for "-".
func openInput(name string) (*os.File, error) {
	if name == "-" {
		return os.Stdin, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, badInput(err)
	}
	return file, nil
}
