package cli

import (
	"os"

	"locklab/runner/report/terminal"
	"locklab/runner/spec"
	"locklab/runner/strategy"
)

type presetsCommand struct {
	ID   string `arg:"" optional:"" help:"A preset to print as an experiment file."`
	JSON bool   `help:"Print a JSON list."`
}

func (*presetsCommand) Help() string {
	return examples("locklab presets", "locklab presets coupon-rush > sale.toml")
}

// resolvedPreset is a preset with its defaults filled in.
type resolvedPreset struct {
	ID string `json:"id"`
	spec.Experiment
}

func (c *presetsCommand) Run() error {
	presets := spec.Presets()
	if c.ID != "" {
		preset, err := spec.FindPreset(c.ID)
		if err != nil {
			return err
		}
		presets = []spec.Preset{preset}
	} else if !c.JSON {
		out := terminal.New(os.Stdout)
		out.Presets(presets)
		return out.Flush()
	}
	resolved := make([]resolvedPreset, len(presets))
	for i, p := range presets {
		experiment, err := p.Draft.Resolve(strategy.Catalog)
		if err != nil {
			return err
		}
		resolved[i] = resolvedPreset{p.ID, experiment}
	}
	if c.JSON {
		return printJSON(resolved)
	}
	_, err := os.Stdout.Write(resolved[0].TOML())
	return err
}
