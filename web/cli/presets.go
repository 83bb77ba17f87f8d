package cli

import (
	"os"

	"locklab/runner/report/terminal"
	"locklab/runner/spec"
	"locklab/web/service"
)

type presetsCommand struct {
	ID   string `arg:"" optional:"" help:"A preset to print as an experiment file."`
	JSON bool   `help:"Print a JSON list."`
}

func (*presetsCommand) Help() string {
	return examples("locklab presets", "locklab presets coupon-rush > sale.toml")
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
	resolved, err := service.ResolvePresets(presets...)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(resolved)
	}
	_, err = os.Stdout.Write(resolved[0].TOML())
	return err
}
