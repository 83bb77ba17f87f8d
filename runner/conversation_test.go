package runner_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/strategy"
)

// byChance matches what differs from one recording to the next: numbers, which include times and shards, and random tokens.
var byChance = regexp.MustCompile(`0x[0-9a-f]+|\S{22}==|\d+`)

// outline is a conversation less what chance decides. How much a background round finds to do is chance too.
func outline(c record.Conversation) string {
	var lines strings.Builder
	for part, messages := range [][]record.Message{c.Setup, c.Sale, c.Refusal, c.Background} {
		for _, m := range messages {
			if m.To == "Redis" && m.Values == nil { // a plain command holds its values
				m.Text = byChance.ReplaceAllString(m.Text, "#")
			}
			if fmt.Fprintln(&lines, part, m.To, m.Text); part < 3 {
				fmt.Fprintln(&lines, byChance.ReplaceAllString(fmt.Sprint(m.Values, m.Reply), "#"))
			}
		}
	}
	return lines.String()
}

func TestTheCatalogsConversationsAreWhatTheStrategiesSay(t *testing.T) {
	recorded := map[string]record.Conversation{}
	for _, s := range strategy.All() {
		if s.Script != nil {
			continue // its source is its conversation
		}
		// One buyer after another, and the last finds nothing left. A strategy about buyers is shown checking them.
		run := execute(t, experiment(t, `strategies = [%q]; stock = 9; requests = 10; workers = 1; pool_size = 2; one_per_buyer = %t`,
			s.ID, s.Layout.NoBuyerConstraint))
		said := run.Results[0].Conversation
		if len(said.Setup) == 0 || len(said.Sale) == 0 || len(said.Refusal) == 0 || (len(said.Background) > 0) != s.WriteBehind {
			t.Errorf("%s: a part is missing from %+v", s.ID, said)
		}
		if text := fmt.Sprint(said); strings.Contains(text, "locklab") || run.Validate() != nil {
			t.Errorf("%s names its trial, or would not be imported (%v): %s", s.ID, run.Validate(), text)
		}
		recorded[s.ID] = s.Conversation()
		if got, want := outline(said), outline(s.Conversation()); got != want {
			if recorded[s.ID] = said; !*update {
				t.Errorf("%s now says\n%s\nand not\n%s\nIf that is meant: go test ./runner -run Conversations -update", s.ID, got, want)
			}
		}
	}
	if !*update {
		return
	}
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(recorded); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("strategy/conversations.json", file.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
}

func script(messages []record.Message) string {
	var lines []string
	for _, m := range messages {
		lines = append(lines, strings.TrimSpace(m.Text+" "+strings.Join(m.Values, ", "))+" -> "+m.Reply)
	}
	return strings.Join(lines, "\n")
}

func TestAResultHoldsWhatItsOwnSaleSent(t *testing.T) {
	c := execute(t, experiment(t, `strategies = ["pessimistic"]; stock = 5; quantity = 3; requests = 2; workers = 1; work = "1ms"; warmup = true`)).Results[0].Conversation
	const sale = `BEGIN -> 
SELECT stock FROM items WHERE id = $1 FOR UPDATE $1 = 0 -> stock = 5
Do the application's own work -> 
UPDATE items SET stock = $2 WHERE id = $1 $1 = 0, $2 = 2 -> 1 row
INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5) $1 = 0, $2 = 0, $3 = 0, $4 = 0, $5 = 3 -> 1 row
COMMIT -> `
	const refusal = "BEGIN -> \nSELECT stock FROM items WHERE id = $1 FOR UPDATE $1 = 0 -> stock = 2\nROLLBACK -> "
	if script(c.Sale) != sale || script(c.Refusal) != refusal {
		t.Errorf("sale:\n%s\nrefusal:\n%s", script(c.Sale), script(c.Refusal))
	}
}

func TestARequestInABatchShowsThatBatchsStatement(t *testing.T) {
	for _, r := range execute(t, experiment(t, `strategies = ["batch", "redis-stream"]; stock = 1; requests = 30; workers = 30`)).Results {
		for _, part := range [][]record.Message{r.Conversation.Sale, r.Conversation.Refusal} {
			if !slices.ContainsFunc(part, func(m record.Message) bool { return m.To != "" && m.Reply != "" }) {
				t.Errorf("%s: %s", r.Strategy, script(part))
			}
		}
	}
}

func TestAWitnessShowsTheStatementBehindEachStep(t *testing.T) {
	r := execute(t, experiment(t, `strategies = ["redis-spin"]; stall_share = 0.1; stall = "300ms"; lease = "50ms"; poll = "5ms"`)).Results[0]
	want := map[history.OpKind]string{
		history.OpLock:   `^SET lock:0 \S+ NX PX 50$`,
		history.OpRead:   `^SELECT stock FROM items WHERE id = 0$`,
		history.OpWrite:  `^UPDATE items SET stock = \d+ WHERE id = 0$`,
		history.OpCommit: `^COMMIT$`, history.OpLockLost: `^EVAL "if redis.call.* 1 lock:0 \S+$`,
	}
	if len(r.Detail.Witnesses) == 0 {
		t.Fatal(describe(r))
	}
	seen := map[history.OpKind]bool{}
	for _, lane := range r.Detail.Witnesses[0].Lanes {
		for _, step := range lane.Steps {
			if pattern, known := want[step.Kind]; known {
				if seen[step.Kind] = true; !regexp.MustCompile(pattern).MatchString(step.Statement) {
					t.Errorf("%s: %q", step.Label, step.Statement)
				}
			}
		}
	}
	if len(seen) != len(want) {
		t.Errorf("only %v in %+v", seen, r.Detail.Witnesses[0])
	}
}

func TestTheWatchdogsRenewalIsTheBackground(t *testing.T) {
	run := execute(t, experiment(t, `strategies = ["redis-spin", "redsync"]; requests = 1; work = "900ms"; lease = "900ms"; watchdog = true`))
	for _, r := range run.Results {
		if !strings.Contains(script(r.Conversation.Background), "PEXPIRE") {
			t.Errorf("%s: %s", r.Strategy, script(r.Conversation.Background))
		}
	}
}
