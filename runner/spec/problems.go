package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The keys that stand beside the settings.
const (
	keyKind       = "kind"
	keyRole       = "role"
	keyQuestion   = "question"
	keyStory      = "story"
	keyFix        = "fix"
	keyTitle      = "title"
	keyNotes      = "notes"
	keyTags       = "tags"
	keyStrategies = "strategies"
	keySweep      = "sweep"
	keyPoints     = "points"
	keyPublished  = "published"
	keySettings   = "settings"
	keyName       = "name"

	// keyExperiment takes the problems that no one key has, such as bad syntax.
	keyExperiment = "experiment"
)

// Problems is every reason why input was refused.
type Problems []Problem

// Error gives one problem a line.
func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.Key + ": " + problem.Reason
	}
	return strings.Join(lines, "\n")
}

// For returns what is wrong with one key, or "".
func (p Problems) For(key string) string {
	var reasons []string
	for _, problem := range p {
		if problem.Key == key {
			reasons = append(reasons, problem.Reason)
		}
	}
	return strings.Join(reasons, "; ")
}

func (p *Problems) add(key, format string, args ...any) {
	problem := Problem{Key: cmp.Or(key, `""`), Reason: fmt.Sprintf(format, args...)}
	if len(*p) < maxProblems && !slices.Contains(*p, problem) {
		*p = append(*p, problem)
	}
}

func (p Problems) has(key string) bool {
	return slices.ContainsFunc(p, func(problem Problem) bool { return problem.Key == key })
}

func (p Problems) err() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

func refusal(key, format string, args ...any) Problems {
	return Problems{{Key: key, Reason: fmt.Sprintf(format, args...)}}
}
