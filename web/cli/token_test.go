package cli

import (
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
)

func (u *user) tokenFile() string { return filepath.Join(u.dataDir, "token") }

func (u *user) writeToken(content string) {
	u.tb.Helper()
	for _, err := range []error{os.MkdirAll(u.dataDir, 0o700), os.WriteFile(u.tokenFile(), []byte(content), 0o600), os.Chmod(u.tokenFile(), 0o644)} {
		if err != nil {
			u.tb.Fatal(err)
		}
	}
}

func (u *user) wantPrivateToken() {
	u.tb.Helper()
	if info, err := os.Stat(u.tokenFile()); err != nil || info.Mode().Perm() != 0o600 {
		u.tb.Errorf("the token's file is %v, %v", info, err)
	}
}

func TestThePrintedAddressSignsInAcrossRestarts(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, content := range []string{"", "my own & 100% #1\r\n"} {
		u.writeToken(content)
		server, address := u.serve()
		signIn := strings.Fields(server.await(`(?m)^locklab is at \S+\n`))[3]
		jar, _ := cookiejar.New(nil) // never fails
		page, err := (&http.Client{Jar: jar}).Get(signIn)
		if err != nil {
			t.Fatal(err)
		}
		page.Body.Close()
		if page.StatusCode != http.StatusOK || page.Request.URL.String() != address+"/" {
			t.Errorf("%s leads to %s, which answers %d", signIn, page.Request.URL, page.StatusCode)
		}
		token := u.token()
		if o := server.stop(syscall.SIGTERM); o.stderr != "" {
			t.Errorf("serve logged something: %v", o)
		}

		_, address = u.serve()
		for given, want := range map[string]int{token: http.StatusOK, "": http.StatusUnauthorized, "guess": http.StatusUnauthorized} {
			if status, _ := get(t, address+"/api/runs", given); status != want {
				t.Errorf("the token %q gets %d, want %d", given, status, want)
			}
		}
		u.wantPrivateToken()
	}
}

func TestTokenIsMadeOnceAndStartsNoServer(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	token := u.token()
	if len(token) < 26 || u.token() != token || newEmbeddedUser(t).token() == token {
		t.Errorf("%q is short, does not last or is everybody's", token)
	}
	u.wantPrivateToken()
	if files, err := os.ReadDir(u.dataDir); len(files) != 1 {
		t.Errorf("the data directory holds %v, %v", files, err)
	}
}

func TestProcessesThatStartAtOnceAgreeOnAToken(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.writeToken("")
	first := flock.New(u.tokenFile())
	if err := first.Lock(); err != nil {
		t.Fatal(err)
	}
	others := []*process{u.start("token"), u.start("token"), u.start("token")}
	u.must("--version") // gives them the time to get as far as the lock
	u.writeToken("first")
	first.Close()
	for _, p := range others {
		if o := p.wait(); o.stdout != "first\n" {
			t.Errorf("got %v", o)
		}
	}
}

func TestAGivenTokenWinsAndIsNeitherPrintedNorKept(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.setenv("LOCKLAB_TOKEN", "given-token")
	server, address := u.serve()
	if status, _ := get(t, address+"/api/runs", "given-token"); status != http.StatusOK || u.token() != "given-token" {
		t.Errorf("it gets %d, and locklab token prints %q", status, u.token())
	}
	if o := server.stop(syscall.SIGTERM); strings.Contains(o.stdout+o.stderr, "given-token") {
		t.Errorf("serve gave it away: %v", o)
	}
	if _, err := os.Stat(u.tokenFile()); err == nil {
		t.Error("a token was kept all the same")
	}
}

func TestATokenThatCannotBeKeptIsExplained(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.writeToken("two\nlines")
	for dir, want := range map[string]string{u.dataDir: "one line", filepath.Join(u.tokenFile(), "below-a-file"): "set LOCKLAB_TOKEN"} {
		for _, command := range [][]string{{"token"}, {"serve", "--listen", "127.0.0.1:0"}} {
			o := u.try(append(command, "--data-dir", dir)...)
			if o.status != exitFailed || o.stdout != "" || !strings.Contains(o.stderr, want) || !strings.Contains(o.stderr, dir) {
				t.Errorf("%s in %s: %v", command[0], dir, o)
			}
		}
	}
}
