package cli

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"strings"
	"testing"

	"locklab/runner/spec"
	"locklab/runner/strategy"
)

func wantNoServer(t *testing.T, u *user) {
	t.Helper()
	if _, err := os.Stat(u.dataDir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the data directory was made (%v), so a server was started", err)
	}
}

func TestBadInputExitsWith2AndStartsNothing(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.write("bare.toml", "work = 2ms")
	u.write("damaged.json", `{"format": 1, "id": `)
	for line, want := range map[string]string{
		"rnu":                                  `did you mean "run"`,
		"run --wokers 5":                       "--workers",
		"run --work 5 --stock -1":              "stock:|work:|5ms",
		"run --workers 5 --workers 6":          "twice",
		"run --workers --json":                 "needs a value",
		"run --watchdog=perhaps":               "neither true nor false",
		"run --strategies pesimistic":          "did you mean pessimistic?",
		"run --preset coupon-rash":             "did you mean coupon-rush?",
		"run coupon-rush":                      "--preset coupon-rush",
		"run --sweep requests=1,000 --lease 3": "ambiguous|lease:",
		"run --workers 7 --sweep workers=2,4":  "workers:|set by the sweep",
		"run --requests 1,000,000,000":         "20,000,000",
		"run --kill-instance":                  "instances = 2",
		"run -":                                "is empty",
		"run missing.toml":                     "missing.toml",
		"run bare.toml":                        `work = "2ms"`,
		"run --title \x1b[2J":                  "U+001B",
		"run --\x1b[2J":                        "unknown flag",
		"run --postgres-url mysql://localhost": "Postgres",
		"run --mysql-url localhost:3306":       "MySQL",
		"run --redis-url localhost:6379":       "Redis",
		"list --store-url mysql://localhost":   "store",
		"serve --listen nowhere":               "127.0.0.1:8080",
		"list --from yesterday --sort size":    "from:|sort:",
		"show ../../etc":                       "no such run",
		"export last --format pdf":             "markdown",
		"compare last":                         "from 2 to 8",
		"edit last":                            "nothing to change",
		"import damaged.json":                  "damaged.json",
		"strategies redis-lau":                 "did you mean redis-lua?",
	} {
		o := u.try(strings.Fields(line)...)
		if o.status != exitBadInput || o.stdout != "" || strings.Contains(o.stderr, "\x1b") {
			t.Errorf("%q: %v", line, o)
		}
		wantAll(t, o.stderr, strings.Split(want, "|")...)
	}
	wantNoServer(t, u)
}

func TestCatalogueAndHelpStartNothing(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	type listed struct{ ID string }
	for command, count := range map[string]int{"strategies": len(strategy.Catalog.IDs()), "presets": len(spec.Presets())} {
		entries, text := decode[[]listed](t, u.must(command, "--json")), u.must(command)
		if len(entries) != count {
			t.Errorf("%s lists %d, want %d", command, len(entries), count)
		}
		for _, entry := range entries {
			wantAll(t, text, " "+entry.ID+" ")
		}
	}
	wantAll(t, u.must("strategies", "Redis_Lua"), "redis-lua:", "Promises", "Breaks")
	wantAll(t, u.must("presets", "coupon-rush"), `backoff = "none"`, "[[published]]")
	wantAll(t, u.must("--version"), "locklab ")
	wantAll(t, u.must(), "serve", "Exit status", "LOCKLAB_DATA_DIR")
	help := u.must("help", "run")
	for _, f := range spec.Fields() {
		wantAll(t, help, "--"+f.Flag(), f.Help)
	}
	wantNoServer(t, u)
}

func TestAnEmptyDataDirectoryMeansTheDefault(t *testing.T) {
	t.Setenv("LOCKLAB_DATA_DIR", "")
	t.Setenv("XDG_DATA_HOME", "/data")
	var cli commands
	if _, err := newParser(&cli).Parse([]string{"list"}); err != nil {
		t.Fatal(err)
	}
	if dir, err := cli.Globals.trimmed().dataDir(); dir != "/data/locklab" {
		t.Errorf("got %q, %v", dir, err)
	}
}

// hangUp is the address of a server that closes every connection.
func hangUp(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestNoOutputHoldsAPassword(t *testing.T) {
	t.Parallel()
	u, dead := newUser(t), hangUp(t)
	for line, status := range map[string]int{
		"run --postgres-url postgres://me:s3cret@" + dead + "/db":               exitFailed,
		"run --postgres-url postgres://me@" + dead + "/db?password=s3cret":      exitFailed,
		"run --redis-url redis://:s3cret@" + dead:                               exitFailed,
		"list --store-url postgres://me:s3cret@" + dead + "/db":                 exitFailed,
		"run --postgres-url postgres://me:s3cret%zz@" + dead:                    exitBadInput,
		"run --mysql-url mysql://me:s3cret%zz@" + dead:                          exitBadInput,
		"serve --listen 127.0.0.1:0 --mysql-url me:s3cret@tcp(" + dead + ")/db": exitBadInput,
		"run --redis-url redis://:s3cret%zz@" + dead:                            exitBadInput,
		"list --store-url postgres://me:s3cret/@" + dead:                        exitBadInput,
		"run postgres://me:s3cret@" + dead:                                      exitBadInput,
		"serve postgres://me:s3cret@" + dead:                                    exitBadInput,
		"run --help --redis-url redis://:s3cret@" + dead:                        exitDone,
	} {
		if o := u.try(strings.Fields(line)...); o.status != status || strings.Contains(o.stdout+o.stderr, "s3cret") {
			t.Errorf("%s: %v\nwant exit status %d and no password", line, o, status)
		}
	}
}
