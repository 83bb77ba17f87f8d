package report

import (
	"cmp"
	"strings"

	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// Elsewhere says where something else breaks a strategy than on Postgres at READ COMMITTED, and if it has no form on MySQL.
func Elsewhere(l record.Listing) string {
	s := spec.Defaults()
	usual := risksText(judge.Risks(l, s), 1)
	var sentences []string
	for _, s.Database = range spec.Databases {
		if s.Database == spec.MySQL && l.NotOnMySQL != "" {
			sentences = append(sentences, "It has no form on MySQL: "+l.NotOnMySQL+".")
			continue
		}
		byLevel := groupBy(spec.Levels, func(level spec.Isolation) string {
			s.Isolation = level
			return risksText(judge.Risks(l, s), 1)
		})
		for _, g := range byLevel {
			where := "On " + s.Database.Name()
			if len(byLevel) > 1 {
				var levels []string
				for _, level := range g.members {
					levels = append(levels, level.SQL())
				}
				where += " at " + words.Either(levels)
			}
			if g.key != usual {
				sentences = append(sentences, where+" it "+cmp.Or(g.key, "is not known to break")+".")
			}
		}
	}
	return strings.Join(sentences, " ")
}
