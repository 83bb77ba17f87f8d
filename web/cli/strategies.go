package cli

import (
	"os"
	"slices"

	"locklab/runner/record"
	"locklab/runner/report/terminal"
	"locklab/runner/spec"
)

type strategiesCommand struct {
	IDs  []string `arg:"" optional:"" name:"id" help:"Strategies to explain in full."`
	JSON bool     `help:"Print a JSON list, with each strategy's source."`
}

func (*strategiesCommand) Help() string {
	return examples("locklab strategies", "locklab strategies redis-lua batch")
}

func (c *strategiesCommand) Run(g *globals) error {
	catalog, err := g.catalog()
	if err != nil {
		return err
	}
	catalog, asked, err := catalog.Open(spec.Draft{Strategies: c.IDs}, ".")
	if err != nil {
		return err
	}
	listings := catalog.Listings()
	out := terminal.New(os.Stdout)
	show := out.Listings
	if len(c.IDs) > 0 {
		named, err := asked.Resolve(catalog)
		if err != nil {
			return err
		}
		listings = slices.DeleteFunc(slices.Clone(listings), func(l record.Listing) bool { return !slices.Contains(named.Strategies, l.ID) })
		show = out.Explanations
	}
	if c.JSON {
		return printJSON(listings)
	}
	show(listings)
	return out.Flush()
}
