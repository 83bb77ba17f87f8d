package report

import (
	"slices"

	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
)

// Check lists what keeps a run from passing as a gate: each result that does not qualify, or was never measured.
func Check(run *record.Run) []string {
	misses := slices.Concat(Misses(run)...)
	if len(misses) == 0 && run.Status != record.Done {
		return []string{Unfinished(run)}
	}
	return misses
}

// Misses has, for each result, a sentence for each reason why it does not qualify.
func Misses(run *record.Run) [][]string {
	misses := make([][]string, len(run.Results))
	j := judgement{judge.New(run)}
	for i := range run.Results {
		if run.Kind == spec.Explore {
			misses[i] = j.explorationMisses(i)
		} else if !j.Result(i).Settled(j.Settings[i]) {
			misses[i] = append(misses[i], resultName(run, i)+" was not measured.")
		}
		for _, f := range j.Flaws[i] {
			misses[i] = append(misses[i], resultName(run, i)+" "+j.full(i, f)+when(f.Kind == judge.FlawRisk, " (see must_survive)")+".")
		}
	}
	return misses
}

// Unfinished says how far a run that is not done has got.
func Unfinished(run *record.Run) string { return "The run " + progressText(run) + "." }

// Witnesses is the evidence against one result.
func (r Report) Witnesses(i int) []Block {
	return append(r.evidence([]int{i}).Blocks, r.counterexamples([]int{i}).Blocks...)
}
