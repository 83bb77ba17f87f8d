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

	"github.com/redis/rueidis"

	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/strategy"
	"locklab/runner/testbed"
)

// byChance matches what differs from one recording to the next: numbers, which include times and shards, and random tokens.
var byChance = regexp.MustCompile(`0x[0-9a-f]+|\S{22}==|\d+`)

// outline is a conversation less what chance decides. How much a background round finds to do is chance too.
func outline(c record.Conversation) string {
	var lines strings.Builder
	for part, messages := range [][]record.Message{c.Setup, c.Sale, c.Refusal, c.Resend, c.Wait, c.Background} {
		for _, m := range messages {
			if part == 5 && m.To == "Postgres" && strings.HasSuffix(m.Text, "DO NOTHING") {
				continue // a slow round takes over its own entries
			}
			if m.To == "" || m.To == "Redis" && m.Values == nil { // a note or a plain command holds its values
				m.Text = byChance.ReplaceAllString(m.Text, "#")
			}
			if fmt.Fprintln(&lines, part, m.To, m.Text); part < 5 {
				fmt.Fprintln(&lines, byChance.ReplaceAllString(fmt.Sprint(m.Values, m.Reply), "#"))
			}
		}
	}
	return lines.String()
}

func TestTheCatalogsConversationsAreWhatTheStrategiesSay(t *testing.T) {
	t.Parallel()
	recorded := map[string]record.Conversation{}
	for _, s := range strategy.All() {
		if s.Script != nil {
			continue // its source is its conversation
		}
		// One buyer after another, until nothing is left. Second clicks give a request a number that is not its
		// buyer's. A strategy about buyers is shown checking them, and a writer shows all its steps in a short lease.
		run := execute(t, experiment(t, `strategies = [%q]; items = 3; stock = 20; requests = 150; workers = 1; pool_size = 2; shards = 2; seed = 1
			double_click_share = 0.5; lost_reply_share = 0.15; resends = 3; request_key = true; one_per_buyer = %t; lease = %q`,
			s.ID, s.Layout.NoBuyerConstraint, map[bool]string{false: "5s", true: "20ms"}[s.WriteBehind]))
		said := run.Results[0].Conversation
		for tries := 0; s.ID == "redis-fair" && said.Wait == nil && tries < 5; tries++ { // the one lock with a protocol of its own
			said.Wait = execute(t, experiment(t, `strategies = [%q]; requests = 2; workers = 2; work = "300ms"; lease = "5s"`, s.ID)).Results[0].Conversation.Wait
		}
		if len(said.Setup) == 0 || len(said.Sale) == 0 || len(said.Refusal) == 0 || len(said.Resend) == 0 || (len(said.Background) > 0) != s.WriteBehind {
			t.Fatalf("%s: a part is missing from %+v", s.ID, said)
		}
		values := slices.Compact(slices.Sorted(slices.Values(append(byChance.FindAllString(said.Sale[0].Text, -1), "0"))))
		if len(values) < 6 && !s.Layout.NoBuyerConstraint { // there, only a buyer's first request is sold to
			t.Errorf("%s: some values are equal in %q", s.ID, said.Sale[0].Text)
		}
		if s.WriteBehind && !*update { // whether the look-up finds the order depends on how far the writer has got
			said.Resend = s.Conversation().Resend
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
	t.Parallel()
	c := execute(t, experiment(t, `strategies = ["pessimistic"]; stock = 5; quantity = 3; requests = 2; workers = 1; work = "1ms"; warmup = true`)).Results[0].Conversation
	const sale = `Request 0, with key 0: buyer 0 asks for 3 of item 0 -> 
BEGIN -> 
SELECT stock FROM items WHERE id = $1 FOR UPDATE $1 = 0 -> stock = 5
Do the application's own work -> 
UPDATE items SET stock = $2 WHERE id = $1 $1 = 0, $2 = 2 -> 1 row
INSERT INTO orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5) $1 = 0, $2 = 0, $3 = 0, $4 = 0, $5 = 3 -> 1 row
COMMIT -> 
Request 0 is told: sold -> `
	const refusal = "Request 1, with key 16: buyer 1 asks for 3 of item 0 -> \n" +
		"BEGIN -> \nSELECT stock FROM items WHERE id = $1 FOR UPDATE $1 = 0 -> stock = 2\nROLLBACK -> \nRequest 1 is told: sold out -> "
	if script(c.Sale) != sale || script(c.Refusal) != refusal {
		t.Errorf("sale:\n%s\nrefusal:\n%s", script(c.Sale), script(c.Refusal))
	}
}

func TestAConversationShowsTheFaultAndWhatCameOfIt(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		`strategies = ["pessimistic"]; lost_reply_share = 0.5; resends = 1; request_key = true`:  `COMMIT.*reply is lost.*same key.*WHERE key = \$1 \$1 = 0 -> count = 1\nRequest 0 is told: sold`,
		`strategies = ["pessimistic"]; lost_reply_share = 0.5; resends = 1; request_key = false`: `COMMIT.*reply is lost.*new key.*INSERT.*\$1 = 1,.*Request 0 is told: sold`,
		`strategies = ["redis-spin"]; stall_share = 1; stall = "400ms"; lease = "200ms"`:         `stalls here for 400 ms.*UPDATE.*lease had ended.*Request 0 is told: sold`,
	} {
		c := execute(t, experiment(t, `requests = 1; workers = 1; %s`, settings)).Results[0].Conversation
		if said := script(slices.Concat(c.Resend, c.Fault)); c.Sale != nil || !regexp.MustCompile(`(?s)`+want).MatchString(said) {
			t.Errorf("%s:\n%s", settings, said)
		}
	}
}

func TestEveryRequestInAWitnessShowsItsProvingStep(t *testing.T) {
	t.Parallel()
	gate := execute(t, experiment(t, `strategies = ["redis-gate"]; stock = 1; requests = 10; workers = 10; redis_latency = "200ms"`)).Results[0]
	if shown := fmt.Sprint(gate.Detail.Witnesses); !regexp.MustCompile(`HGET.*took stock.*HINCRBY.*changed no row.*UPDATE items`).MatchString(shown) {
		t.Error(shown)
	}
	crash := execute(t, preset(t, "crash-after-decrement")).Results[0]
	if shown := fmt.Sprint(crash.Detail.Witnesses); !regexp.MustCompile(`asked → N.*EVAL`).MatchString(shown) {
		t.Error(shown)
	}
	if said := script(crash.Conversation.Fault); !strings.Contains(said, "killed here") {
		t.Error(said)
	}
}

func TestRedisStreamsRecordedScriptRefusesAnUnknownItemAlone(t *testing.T) {
	client, err := rueidis.NewClient(rueidis.MustParseURL(testbed.RedisAdmin(t)))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	keys := []string{"port:stock", "port:claims", "port:orders"}
	defer client.Do(t.Context(), client.B().Arbitrary("DEL").Args(keys...).Build())
	client.Do(t.Context(), client.B().Hset().Key(keys[0]).FieldValue().FieldValue("2", "5").Build())

	sale := strategy.Find("redis-stream").Conversation().Sale
	sell := sale[slices.IndexFunc(sale, func(m record.Message) bool { return m.To == "Redis" })].Text
	order := func(item string) string { return strings.Repeat("\x00", 16) + item + "\x00\x00\x00" }
	args := []string{"1", "1", order("\x09") + order("\x02"), "16", "32", "16", "32"}
	answers, err := rueidis.NewLuaScript(sell).Exec(t.Context(), client, keys, args).ToString()
	stock, _ := client.Do(t.Context(), client.B().Hgetall().Key(keys[0]).Build()).AsStrMap()
	if answers != "NS" || fmt.Sprint(stock) != "map[2:4]" {
		t.Errorf("answers %q (%v), stock %v", answers, err, stock)
	}
}

func TestARequestInABatchShowsThatBatchsStatement(t *testing.T) {
	t.Parallel()
	for _, r := range execute(t, experiment(t, `strategies = ["batch", "redis-stream"]; stock = 1; requests = 30; workers = 30`)).Results {
		for _, part := range [][]record.Message{r.Conversation.Sale, r.Conversation.Refusal} {
			if !slices.ContainsFunc(part, func(m record.Message) bool { return m.To != "" && m.Reply != "" }) {
				t.Errorf("%s: %s", r.Strategy, script(part))
			}
		}
	}
}

func TestAWitnessShowsTheStatementBehindEachStep(t *testing.T) {
	t.Parallel()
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
	t.Parallel()
	run := execute(t, experiment(t, `strategies = ["redis-spin", "redsync"]; requests = 1; work = "900ms"; lease = "900ms"; watchdog = true`))
	for _, r := range run.Results {
		if !strings.Contains(script(r.Conversation.Background), "PEXPIRE") {
			t.Errorf("%s: %s", r.Strategy, script(r.Conversation.Background))
		}
	}
}
