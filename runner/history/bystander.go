package history

import "time"

// Bystander is one query that shared the buyers' pool and bought nothing: a read of the remaining stock, or an unrelated one.
type Bystander struct {
	Due, Start, End  time.Duration
	Read             bool
	TimedOut, Failed bool // Failed is any other error
}
