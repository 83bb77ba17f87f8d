package instance

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	// Lease is how long load goes on out of touch: an agent's without the store, and an instance's without its agent.
	Lease = 5 * time.Second
	// RenewEvery is how often each of them hears from the other.
	RenewEvery = 500 * time.Millisecond

	// leaseVariable, when set, tells an instance that it is an agent's.
	leaseVariable = "LOCKLAB_LEASED"
	// renewal is a signal, so that it never waits behind a command, and one that does nothing to a child that is still starting.
	renewal = syscall.SIGWINCH
)

// holdLease ends the process once its agent has stood still: nobody else could, on a host that the run cannot reach.
// It counts ticks, as a deadline would also pass while the instance itself is frozen.
func holdLease() {
	renewed := make(chan os.Signal, 1)
	signal.Notify(renewed, renewal)
	for ticks, left := time.Tick(RenewEvery), Lease; left > 0; {
		select {
		case <-renewed:
			left = Lease
		case <-ticks:
			left -= RenewEvery
		}
	}
	fmt.Fprintln(os.Stderr, "its agent stood still for", Lease)
	os.Exit(1)
}
