package explore

import (
	"regexp"

	"locklab/runner/audit"
	"locklab/runner/probe"
)

// No time passes in a schedule. The explorer can end a key's lease in Redis, but not one that the code
// works out from the time. Such a lease shows where a request tries again and again, and asks the clock as it does.

var (
	clock  = regexp.MustCompile(`(?i)\b(?:now|\w+_timestamp|sysdate)\(|\b(?:current_timestamp|localtimestamp)\b|^TIME$|['"]TIME['"]`)
	checks = regexp.MustCompile(`(?i)[<>]|\bBETWEEN\b|^\s*(?:SELECT|TIME)\b`) // and does not only stamp a row
)

func (x *explorer) readsClock(step probe.Step) bool {
	return clock.MatchString(step.Text) && checks.MatchString(step.Text) || step.Opaque && x.namesClock
}

const goesByClock = "it goes by the clock, as a lease in a table does, and no time passes in a schedule; a race with that fault tries it"

// waitsForClock reports whether all that went wrong is that, after a fault, a request kept trying for what time might have given it.
func (o outcome) waitsForClock() bool {
	return o.victim != nil && o.retried && o.timed && (o.verdict == audit.Undersold || o.stuck == neverEnds)
}
