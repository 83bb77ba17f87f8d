package explore

import (
	"regexp"

	"locklab/runner/audit"
)

// No time passes in a schedule. The explorer can end a key's lease in Redis, but not one that the code works out from the time.

const clock = `(?:\b(?:now|clock_timestamp|\w+_timestamp|sysdate)\(\d?\)|\b(?:current_timestamp|localtimestamp)\b)`

// clockCheck matches the time where it is compared, reckoned with or asked for. A default or a stamp on a row is none of those.
var clockCheck = regexp.MustCompile(`(?i)(?:[<>]=?|\b(?:SELECT|FROM|BETWEEN)|\b(?:DATE_ADD|DATE_SUB|TIMESTAMP(?:ADD|DIFF)|AGE)\([^()]*)\s*` + clock +
	`|` + clock + `\s*(?:[<>+-]|BETWEEN\b)|\(\s*['"]TIME['"]\s*\)`)

const readsClock = "it goes by the clock, as a lease in a table does, and no time passes in a schedule; a race with that fault tries it"

// waitsForClock reports whether all that went wrong is that, after a fault, a request kept trying for what time might have given it.
func (o outcome) waitsForClock() bool {
	return o.readsClock && o.victim != nil && o.retried && (o.verdict == audit.Undersold || o.stuck == neverEnds)
}
