package history

// Reason is why a database refused a statement, in terms that are the same for all of them.
type Reason uint8

// The reasons. After any up to DuplicateKey, another attempt or another request may fare better.
const (
	Unserializable Reason = iota + 1 // a concurrent transaction got in its way
	Deadlocked
	Aborted // its transaction had already failed
	Locked  // it would not wait for a lock, or had waited for long enough
	DuplicateKey

	Overran  // it took too long, by waiting or by running, and did nothing
	Dangling // a value or a parent row is missing
	Declined // by another constraint, or by a function's own exception
	Mistake  // the statement or the server is at fault, and not the purchase
)

// Outcome is what a buyer is told. It reports false if the reason is not one that a sale must expect.
func (r Reason) Outcome() (Outcome, bool) {
	switch r {
	case Unserializable, Deadlocked, Aborted:
		return Failed, true
	case Locked:
		return TimedOut, true
	case DuplicateKey:
		return Duplicate, true
	default:
		return Failed, false
	}
}

// Cause is that of the next attempt, if the strategy makes one.
func (r Reason) Cause() Cause {
	return [Mistake + 1]Cause{Unserializable: CauseSerialization, Deadlocked: CauseDeadlock, Aborted: CauseAborted, Locked: CauseBusy}[r]
}
