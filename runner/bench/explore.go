package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/strategy"
	"locklab/runner/target"
)

var schedules = figure{"schedules/s", stats.Lower, sales.read}

// explore sets the explorer against Postgres's own tester, which is handed the schedules that the explorer has to find.
func (b *bench) explore(ctx context.Context) error {
	heading("Exploring")
	const count = 92
	ours := contender{"", func(ctx context.Context) (sample, error) {
		result, _, err := b.exploration(ctx, "none")
		if err != nil {
			return sample{}, err
		}
		sale := result.Hazards[spec.Contention].Sales[0]
		if sale.Schedules != count {
			return sample{}, fmt.Errorf("it tried %d schedules", sale.Schedules)
		}
		return sample{salesPerS: 1000 * count / sale.ElapsedMS}, nil
	}}
	results, err := race(ctx, b.rounds, ours, b.isolationTester(""), b.isolationTester("-c synchronous_commit=off"))
	if err != nil {
		return err
	}
	for _, peer := range results[1:] {
		fmt.Println(schedules.against("Two buyers without a lock, 92 schedules", results[0], peer))
	}

	var whole, broken []float64
	for range b.rounds {
		result, took, err := b.exploration(ctx, "pessimistic")
		if whole = append(whole, took.Seconds()); err != nil || result.Verdict != audit.Held {
			return fmt.Errorf("the row lock got %q: %w", result.Verdict, err)
		}
	}
	for _, s := range strategy.All() {
		if s.Unexplored == "" && slices.Contains(s.BreaksUnder, spec.Contention) {
			settings := []string{fmt.Sprint("one_per_buyer=", s.ID == "check-buyer" || s.ID == "burnt-stock")}
			if len(strategy.Catalog.Objections(s.ID, spec.Defaults())) > 0 { // its mistake comes after the purchase
				settings = append(settings, "hold=1s")
			}
			result, took, err := b.exploration(ctx, s.ID, settings...)
			if err != nil {
				return err
			}
			if result.Hazards.Worst().Broke() {
				broken = append(broken, took.Seconds())
			}
		}
	}
	fmt.Printf("| The row lock, every hazard: seconds | %s | | | |\n", spread(whole))
	fmt.Printf("| Each of %d strategies that break when buyers collide: seconds | %s | | | |\n", len(broken), spread(broken))
	return nil
}

// exploration is timed as a whole, with its processes and schemas.
func (b *bench) exploration(ctx context.Context, id string, settings ...string) (record.Result, time.Duration, error) {
	draft, start := sale(id, 1, settings...), time.Now()
	draft.Kind = spec.Explore
	run, err := b.execute(ctx, draft)
	if err != nil {
		return record.Result{}, 0, err
	}
	return run.Results[0], time.Since(start), nil
}

// isolationTester runs the same statements in the same orders. Its set-up is two statements, and it checks nothing.
func (b *bench) isolationTester(options string) contender {
	var test strings.Builder
	test.WriteString("setup { DELETE FROM orders; UPDATE items SET stock = 1 }\n")
	for buyer, name := range []string{"a", "b"} {
		fmt.Fprintf(&test, `session %s
			step %[1]s_begin { BEGIN }
			step %[1]s_read { SELECT stock FROM items WHERE id = 0 }
			step %[1]s_write { UPDATE items SET stock = 0 WHERE id = 0 }
			step %[1]s_order { INSERT INTO orders VALUES (%[2]d, %[2]d, %[2]d, 0, 1) }
			step %[1]s_commit { COMMIT }
			step %[1]s_rollback { ROLLBACK }
			`, name, buyer)
	}
	orders := unlockedOrders([2]int{}, "")
	test.WriteString(strings.Join(orders, "\n"))
	found, _ := filepath.Glob("/usr/lib/postgresql/*/lib/pgxs/src/test/isolation/isolationtester") // the pattern is well formed
	program := append([]string{"isolationtester"}, found...)[len(found)]

	return contender{strings.TrimSpace("isolationtester " + strings.TrimPrefix(options, "-c ")), func(ctx context.Context) (s sample, err error) {
		_, err = b.inSpace(ctx, "none", stocked(1), func(name target.Name) error {
			cmd, start := exec.CommandContext(ctx, program, b.servers.PostgresURL), time.Now()
			cmd.Env, cmd.Stdin = append(cmd.Environ(), "PGOPTIONS="+options+" -c search_path="+string(name)), strings.NewReader(test.String())
			out, err := cmd.CombinedOutput()
			if ran := strings.Count(string(out), "starting permutation"); err != nil || ran != len(orders) {
				return fmt.Errorf("it ran %d of %d permutations (%w): %.300s", ran, len(orders), err, out)
			}
			s.salesPerS = stats.PerSecond(len(orders), time.Since(start))
			return nil
		})
		return s, err
	}}
}

// unlockedOrders lists the permutations in which nobody goes on while blocked. at is each buyer's next step.
func unlockedOrders(at [2]int, sofar string) (all []string) {
	steps := []string{"begin", "read", "write", "order", "commit", "", "rollback", ""}
	const read, order, sold, rollback = 1, 3, 5, 6
	for me, name := range []string{"a", "b"} {
		other, next := at[1-me], at
		wroteSecond := strings.Index(sofar, name+"_write") > strings.Index(sofar, "ba"[me:me+1]+"_write")
		if steps[at[me]] == "" || at[me] == order && other >= order && other < sold && wroteSecond {
			continue
		}
		if next[me]++; at[me] == read && other == sold {
			next[me] = rollback
		}
		all = append(all, unlockedOrders(next, sofar+" "+name+"_"+steps[at[me]])...)
	}
	if all == nil {
		return []string{"permutation" + sofar}
	}
	return all
}
