package cli

import (
	"strings"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/report"
)

func TestWhatIsKnownToBreakFailsTheCheckUnlessExcused(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// With one worker nothing collides, so both hold.
	race := strings.Fields("run --check --strategies none,redis-lua --stock 5 --requests 10 --workers 1 --repeats 1 --warmup=false")
	o := u.try(race...)
	if o.status != exitCheckMissed {
		t.Errorf("by default: %v", o)
	}
	wantAll(t, o.stdout, "No strategy qualifies.", "The fastest that held", "Try “atomic”")
	wantAll(t, o.stderr, "“none” oversells when buyers collide", "“redis-lua” loses coupons when an instance dies")
	u.must(append(race, "--must-survive", "none")...)
}

func TestTimeoutsFailTheCheckAndShowBesideTheVerdict(t *testing.T) {
	t.Parallel()
	// The one sale holds the row for longer than the others will wait.
	o := newUser(t).try(strings.Fields("run --check --strategies pessimistic --stock 1 --requests 10 --workers 10 --work 2s " +
		"--lock-wait 200ms --require-p99 1h --repeats 1 --warmup=false")...)
	if o.status != exitCheckMissed {
		t.Error(o)
	}
	wantAll(t, o.stdout, "90% timed out")
	wantAll(t, o.stderr, "left 90% of its requests without a proper answer, over the allowed 1%", "had no response p99 within")
}

func TestAViolatedProbeEndsTheSearchWithItsEvidence(t *testing.T) {
	t.Parallel()
	// Each buyer works between read and write for ten times the gap to the next.
	run := newUser(t).run(strings.Fields("--strategies none --find-limit --require-p99 100ms --rate 200 --arrival even --work 50ms --warmup=false")...)
	r := run.Results[0]
	if r.Verdict != audit.Violated || r.Limit.Rate != 0 || len(r.Limit.Steps) != 1 || len(r.Detail.Witnesses) == 0 {
		t.Errorf("%s with %+v", report.VerdictText(&r), r.Limit)
	}
	if decision := report.Recommend(run)[0].Decision; decision != judge.DecisionNone {
		t.Errorf("the decision is %s", decision)
	}
}
