package history

import "time"

// Bystander is one unrelated query that shared the buyers' pool.
type Bystander struct {
	Due, End time.Duration
	TimedOut bool
}
