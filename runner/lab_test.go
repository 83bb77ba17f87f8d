package runner

import (
	"strings"
	"testing"

	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/runner/target"
)

func TestTheRefusalBehindAPoolerEndsWithAListThatWorks(t *testing.T) {
	behindPooler := func(strategies string) (spec.Experiment, error) {
		e, err := spec.Draft{Strategies: []string{strategies}}.Resolve(strategy.Catalog)
		if err != nil {
			t.Fatal(err)
		}
		var all raced
		for _, id := range e.Strategies {
			all = append(all, strategy.Find(id))
		}
		return e, fits(e, all, map[spec.Database]target.Capacity{spec.Postgres: {Pooler: true}}, target.Lacks{})
	}
	all, refusal := behindPooler("all")
	if refusal == nil || !strings.Contains(refusal.Error(), "advisory-session keeps a lock") {
		t.Fatalf("got %v, want advisory-session refused", refusal)
	}
	_, offered, _ := strings.Cut(refusal.Error(), "the others: ")
	if rest, err := behindPooler(offered); err != nil || len(rest.Strategies) != len(all.Strategies)-1 {
		t.Errorf("the offered %q gives %d strategies and %v", offered, len(rest.Strategies), err)
	}
}
