package runner_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"locklab/runner/audit"
	"locklab/runner/record"
)

// shop is a service as the example file expects it. It counts what it is sent.
type shop struct {
	mu     sync.Mutex
	stock  int
	orders []map[string]int
	keys   map[string]bool
	posts  map[string]int // by pod

	forgetsKeys bool
	mishap      func(w http.ResponseWriter, r *http.Request, buyer int) (happened bool)
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var sent struct{ Stock, Buyer int }
	_ = json.NewDecoder(r.Body).Decode(&sent) // a GET has none
	s.mu.Lock()
	status, answer := http.StatusOK, any(nil)
	switch key := r.Header.Get("Idempotency-Key"); r.Method + r.URL.Path {
	case "POST/reset":
		s.stock, s.orders, s.posts = sent.Stock, []map[string]int{}, map[string]int{}
		if s.keys == nil { // they outlive a reset, as in many real services
			s.keys = map[string]bool{}
		}
	case "GET/orders":
		answer = s.orders
	case "GET/stock":
		answer = map[string]int{"stock": s.stock}
	default:
		s.posts[r.Host]++
		if status = http.StatusCreated; s.keys[key] && !s.forgetsKeys {
			break
		}
		if s.stock == 0 {
			status = http.StatusGone
			break
		}
		s.stock, s.keys[key], s.orders = s.stock-1, true, append(s.orders, map[string]int{"buyer": sent.Buyer})
	}
	s.mu.Unlock()
	if status == http.StatusOK || s.mishap == nil || !s.mishap(w, r, sent.Buyer) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(answer) // the test sees it if this fails
	}
}

func pod(t *testing.T, s *shop) string {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAServiceOnSeveralPodsAndOverHTTPS(t *testing.T) {
	s := &shop{}
	secure := httptest.NewTLSServer(s)
	defer secure.Close()
	t.Setenv("SHOP_URL", secure.URL+","+pod(t, s))
	if _, err := tryFile(t, example(t, "http"), ""); err == nil || !strings.Contains(err.Error(), "mine.star:9: POST $SHOP_URL/reset: cannot reach the service: its certificate is not trusted") {
		t.Errorf("got %v", err)
	}
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", authority)
	run := runFile(t, example(t, "http"), "")
	wantSoldOut(t, run, 20)
	if got := s.posts[secure.Listener.Addr().String()]; got != 30 || len(s.posts) != 2 {
		t.Errorf("the pods got %v", s.posts)
	}
	if said := script(run.Results[0].Conversation.Sale); !strings.Contains(said, "\nPOST $SHOP_URL/orders Content-Type: application/json, Idempotency-Key: ") || !strings.Contains(said, "-> 201 null\n") {
		t.Error(said)
	}
}

func TestResendsTestAServicesIdempotency(t *testing.T) {
	for _, forgets := range []bool{false, true} {
		t.Setenv("SHOP_URL", pod(t, &shop{forgetsKeys: forgets}))
		r := runFile(t, example(t, "http"), "workers = 1; stock = 100; requests = 20; lost_reply_share = 0.25; resends = 1").Results[0]
		if trial := r.ShownTrial(); trial.Outcomes.Sold != 20 || trial.FaultsFired == 0 || forgets != (trial.Findings.Duplicates == int64(trial.FaultsFired)) || forgets == (r.Verdict == audit.Held) {
			t.Errorf("forgets keys %v: %s", forgets, describe(r))
		}
	}
}

func TestACallWithoutAnAnswerIsUnknownAndIsNotSentAgain(t *testing.T) {
	s := &shop{mishap: func(_ http.ResponseWriter, r *http.Request, buyer int) bool {
		switch buyer {
		case 5:
			panic(http.ErrAbortHandler)
		case 7:
			<-r.Context().Done()
		}
		return buyer == 7
	}}
	address := pod(t, s)
	t.Setenv("SHOP_URL", address)
	// A PUT is what client libraries send again by themselves.
	put := edited(t, example(t, "http"), "reply = http.post(\n", "reply = http.put(\n")
	r := runFile(t, put, "workers = 1; requests = 10; lock_wait = '1s'").Results[0]
	if posts := s.posts[strings.TrimPrefix(address, "http://")]; r.ShownTrial().Outcomes != (record.Outcomes{Sold: 8, Unknown: 2}) || r.Verdict != audit.Held || posts != 10 {
		t.Errorf("%d calls: %s", posts, describe(r))
	}
}

func TestARefusedConnectionHasFailed(t *testing.T) {
	down := httptest.NewServer(&shop{})
	down.Close()
	up := pod(t, &shop{})
	t.Setenv("SHOP_URL", fmt.Sprint(up, ",", up, ",", down.URL))
	if r := runFile(t, example(t, "http"), "").Results[0]; r.ShownTrial().Outcomes.Failed != 20 || r.Verdict != audit.Held {
		t.Error(describe(r))
	}
	for line, pods := range map[string]string{"9": down.URL, "15": up + "," + down.URL} {
		t.Setenv("SHOP_URL", pods)
		want := "mine.star:" + line + ": POST $SHOP_URL/"
		if _, err := tryFile(t, example(t, "http"), ""); err == nil || !strings.HasPrefix(err.Error(), want) || !strings.HasSuffix(err.Error(), "connection refused") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
