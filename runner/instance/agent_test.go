package instance

import (
	"testing"
	"time"
)

func TestAFailureLeavesAnAgentWithoutAddresses(t *testing.T) {
	for failure, want := range map[string]string{
		"10.0.0.7:5432 (db.internal): dial tcp 10.0.0.7:5432: connection refused":                   "[address]: dial tcp [address]: connection refused",
		"read tcp [fd00::2]:41234->[fd00::1]:6379: i/o timeout":                                     "read tcp [address]->[address]: i/o timeout",
		"dial tcp: lookup cache.internal on 10.0.0.2:53: no such host":                              "dial tcp: [address] [address]: no such host",
		"failed to connect to `user=shop database=live`: /run/pg/.s.PGSQL.5432 (/run/pg): too many": "failed to connect to `[address]`: [address]: too many",
		"dial unix /run/redis/redis.sock: connection refused":                                       "dial unix [address]: connection refused",
		"checkout.star:12:3: division by zero":                                                      "checkout.star:12:3: division by zero",
	} {
		if got := withoutAddresses(failure); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAClocksErrorCoversItsDriftOverTheTrial(t *testing.T) {
	const ms = time.Millisecond
	local := time.Now()
	store := local.Round(0).Add(-time.Hour)
	before := reading{local, store, 2 * ms}
	for drift, want := range map[time.Duration]time.Duration{0: 2 * ms, 5 * ms: 6 * ms, -5 * ms: 6 * ms} {
		after := reading{local.Add(time.Minute), store.Add(time.Minute + drift), ms}
		if got := before.until(after); got != (Clock{time.Hour, want}) {
			t.Errorf("with a drift of %v: %+v", drift, got)
		}
	}
}

func TestTwoInstancesMayBeApartByTheTwoLargestErrors(t *testing.T) {
	var observed []Use
	fleet := &Fleet{Observe: func(_ time.Duration, hosts []Use) { observed = hosts }}
	parts := []part{{Use{Clock{0, 1}, 10}, 0, false}, {Use{Clock{0, 4}, 20}, 1, false}, {Use{Clock{0, 2}, 30}, 2, false}}
	var trial Result
	fleet.account(2, parts, &trial)
	if trial.ClockError != 6 || trial.Suspended || observed[0] != (Use{Clock{0, 2}, 40}) || observed[1] != (Use{Clock{0, 4}, 20}) {
		t.Errorf("an error of %v, and the hosts %v", trial.ClockError, observed)
	}

	observed, parts[0].late = nil, true
	if fleet.account(2, parts, &trial); !trial.Suspended || observed != nil {
		t.Error("a trial counts whose instances did not start together")
	}
}
