package report

import (
	"slices"
	"strings"

	"locklab/runner/record"
	"locklab/runner/words"
)

// mostNamed is how many things a sentence lists before it counts the rest.
const mostNamed = 3

func name(strategy string) string { return words.Quoted(strategy)[0] }

func names(strategies []string) string { return words.Some(words.Quoted(strategies...), mostNamed) }

func resultName(r *record.Run, i int) string {
	if point := r.Results[i].PointName; point != "" {
		return name(r.Results[i].Strategy) + " (" + point + ")"
	}
	if point := r.PointLabel(i); point != "" {
		return name(r.Results[i].Strategy) + " at " + point
	}
	return name(r.Results[i].Strategy)
}

// clauses makes one sentence of any number of clauses.
func clauses(parts []string) string { return when(len(parts) > 0, strings.Join(parts, "; ")+".") }

// faster words a ratio above 1, and gives the word that leads to what it is compared with. A ratio of 0 stands for one over nothing.
func faster(ratio float64) (margin, than string) {
	switch {
	case ratio == 0:
		return "faster", "than"
	case ratio < 1.95:
		return words.Percent(ratio-1) + " faster", "than"
	default:
		return words.Factor(ratio) + " times as fast", "as"
	}
}

type group[T any] struct {
	key     string
	members []T
}

// groupBy keeps the order in which the keys first appear.
func groupBy[T any](items []T, keyOf func(T) string) []group[T] {
	var groups []group[T]
	for _, item := range items {
		key := keyOf(item)
		i := slices.IndexFunc(groups, func(g group[T]) bool { return g.key == key })
		if i < 0 {
			i, groups = len(groups), append(groups, group[T]{key: key})
		}
		groups[i].members = append(groups[i].members, item)
	}
	return groups
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func distinct(texts []string) []string {
	var once []string
	for _, text := range texts {
		if !slices.Contains(once, text) {
			once = append(once, text)
		}
	}
	return once
}

// joined joins those texts that are not empty.
func joined(separator string, texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator)
}
