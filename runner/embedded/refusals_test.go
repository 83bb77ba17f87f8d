package embedded

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestForeignDataIsRefusedAndUntouched(t *testing.T) {
	for file, phrases := range map[string][]string{
		"PG_VERSION": {"Postgres 99", "postgresql-99", "pg_upgrade", "--data-dir"},
		"notes.txt":  {"not a Postgres cluster", "--data-dir"},
	} {
		t.Run(file, func(t *testing.T) {
			dir := t.TempDir()
			check(t, os.Mkdir(filepath.Join(dir, "postgres"), 0o755))
			check(t, os.WriteFile(filepath.Join(dir, "postgres", file), []byte("99\n"), 0o644))
			listing := func() string { return string(must(exec.Command("ls", "-lR", dir).Output())) }
			before := listing()
			wantRefusal(t, dir, both, phrases...)
			if after := listing(); after != before || !unlocked(dir) {
				t.Errorf("a process is left, or the directory changed from\n%s\nto\n%s", before, after)
			}
		})
	}
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	dir := t.TempDir()
	check(t, start(t, dir, Need{Postgres: true}).Close())
	check(t, os.WriteFile(filepath.Join(dir, "postgres", "postgresql.conf"), []byte("work_mem = plenty\n"), 0o600))
	wantRefusal(t, dir, both, `"work_mem"`, postgresLog)
}

func TestASocketDirectoryOthersCanEnterIsRefused(t *testing.T) {
	dir := t.TempDir()
	sockets := must(locate(dir)).socketDir()
	check(t, os.Mkdir(sockets, 0o700))
	defer os.Remove(sockets)
	check(t, os.Chmod(sockets, 0o777))
	wantRefusal(t, dir, both, sockets, "not a private directory")
}

func TestValkeyStandsInForRedis(t *testing.T) {
	installed, _, err := findRedis(t.Context())
	check(t, err)
	path := t.TempDir()
	t.Setenv("PATH", path)
	wantRefusal(t, t.TempDir(), Need{Redis: true}, "apt-get install redis-server", "brew install redis", "--redis-url")

	script := "#!/bin/sh\nexec '" + installed + "' \"$@\"\n"
	check(t, os.WriteFile(filepath.Join(path, "valkey-server"), []byte(script), 0o700))
	must(askRedis(start(t, t.TempDir(), Need{Redis: true}).RedisURL, "PING"))
}

func TestTheDataDecidesAmongInstalledVersions(t *testing.T) {
	root := t.TempDir()
	for home, version := range map[string]string{"postgresql@9": "9.6.24", "postgresql@17": "17.2 (Homebrew)", "own": "16beta1"} {
		check(t, os.Mkdir(filepath.Join(root, home), 0o700))
		script := "#!/bin/sh\necho 'postgres (PostgreSQL) " + version + "'\n"
		check(t, os.WriteFile(filepath.Join(root, home, "postgres"), []byte(script), 0o700))
	}
	defer func(homes []string) { postgresHomes = homes }(postgresHomes)
	postgresHomes = []string{filepath.Join(root, "postgresql*")}

	for _, c := range []struct{ path, data, want string }{
		{"", "", "postgresql@17"},
		{filepath.Join(root, "own"), "", "own"},
		{filepath.Join(root, "own"), "17", "postgresql@17"},
	} {
		t.Setenv("PATH", c.path)
		if got, err := findPostgres(t.Context(), c.data, account{}); filepath.Base(got) != c.want {
			t.Errorf("PATH %q and data of version %q gave %q, %v; want %s", c.path, c.data, got, err, c.want)
		}
	}

	postgresHomes = nil
	check(t, os.Chmod(filepath.Join(root, "own", "postgres"), 0o600))
	_, err := findPostgres(t.Context(), "", account{})
	if said := fmt.Sprint(err); !strings.Contains(said, "apt-get install postgresql") || !strings.Contains(said, "own/postgres") {
		t.Errorf("with nothing usable installed: %v", err)
	}
}

func TestDefaultDataDirBelongsToTheUser(t *testing.T) {
	t.Setenv("HOME", "/home/user")
	for xdg, want := range map[string]string{"/data": "/data/", "": "/home/user/", "relative": "/home/user/"} {
		t.Setenv("XDG_DATA_HOME", xdg)
		if got := must(DefaultDataDir()); !strings.HasPrefix(got, want) || filepath.Base(got) != "locklab" {
			t.Errorf("XDG_DATA_HOME=%q gave %s", xdg, got)
		}
	}
}
