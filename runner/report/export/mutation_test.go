package export

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// mutate changes one value somewhere in a JSON tree. Unlike changed bytes, that gets past the parser.
func mutate(random *rand.Rand, node any) any {
	deeper := random.IntN(12) > 0
	switch node := node.(type) {
	case map[string]any:
		if keys := slices.Sorted(maps.Keys(node)); deeper && len(keys) > 0 {
			key := keys[random.IntN(len(keys))]
			if node["results"] != nil && random.IntN(2) == 0 {
				key = "results"
			}
			node[key] = mutate(random, node[key])
			return node
		}
	case []any:
		if len(node) > 0 && deeper {
			i := random.IntN(len(node))
			node[i] = mutate(random, node[i])
			return node
		}
		return [][]any{nil, node[:len(node)/2], slices.Repeat(node, 2)}[random.IntN(3)]
	}
	odd := []any{nil, 0, -1, 1, 1e15, 1e-12, "", "held", "%s", true, map[string]any{}, []any{nil}}
	return odd[random.IntN(len(odd))]
}

func TestWhateverIsAcceptedCanBeRendered(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, experiment := range []string{awkward, swept, "strategies = ['a']\nrepeats = 1\nfind_limit = true\nrequire_p99 = '1s'"} {
		run, records := example(t, experiment)
		file, accepted := []byte(asJSON(t, run, records)), 0
		const rounds = 100
		for range rounds {
			var tree any
			if err := json.Unmarshal(file, &tree); err != nil {
				t.Fatal(err)
			}
			mutant, err := json.Marshal(mutate(random, tree))
			if err != nil {
				t.Fatal(err)
			}
			if renderIfAccepted(t, string(mutant)) {
				accepted++
			}
		}
		if accepted == 0 || accepted == rounds {
			t.Errorf("%d of %d mutants were accepted", accepted, rounds)
		}
	}
}
