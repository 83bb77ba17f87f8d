package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"locklab/runner/target"
)

// postgresHomes are where packages put a server that they keep off PATH.
var postgresHomes = []string{
	"/usr/lib/postgresql/*/bin",                          // Debian, Ubuntu
	"/usr/pgsql-*/bin",                                   // Fedora and RHEL, from postgresql.org
	"/usr/libexec/postgresql*",                           // Alpine
	"/opt/homebrew/opt/postgresql*/bin",                  // Homebrew on Apple silicon
	"/usr/local/opt/postgresql*/bin",                     // Homebrew on Intel
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",     // Homebrew on Linux
	"/Applications/Postgres.app/Contents/Versions/*/bin", // Postgres.app
	"/usr/local/pgsql/bin",                               // built from source
}

var majorVersion = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

type installation struct {
	bin   string
	major int
}

// checkPrograms keeps a data directory from being made for servers that could not start in it.
// In one that exists they may be running already, so there the manager decides.
func checkPrograms(ctx context.Context, dataDir string, need Need) error {
	if _, err := os.Stat(dataDir); !errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if need.Postgres {
		as, err := accountFor(layout{dataDir}.cluster())
		if err == nil {
			_, err = findPostgres(ctx, "", as)
		}
		if err != nil {
			return fmt.Errorf("cannot start Postgres: %w", err)
		}
	}
	if need.MySQL {
		as, err := unprivileged("MySQL", "mysql")
		if err == nil {
			_, err = findMySQL(ctx, as)
		}
		if err != nil {
			return err
		}
	}
	if !need.Redis {
		return nil
	}
	_, _, err := findRedis(ctx)
	return err
}

// findPostgres returns the directory of the programs of the given major version.
// With no version it takes the one on PATH, else the newest, unless that is too old.
func findPostgres(ctx context.Context, version string, as account) (string, error) {
	var packaged []string
	for _, pattern := range postgresHomes {
		dirs, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		packaged = append(packaged, dirs...)
	}
	onPath, pathErr := installations(ctx, filepath.SplitList(os.Getenv("PATH")), as)
	newestFirst, packagedErr := installations(ctx, packaged, as)
	slices.SortStableFunc(newestFirst, func(a, b installation) int { return cmp.Compare(b.major, a.major) })
	bin, err := choosePostgres(append(onPath, newestFirst...), version)
	if err != nil {
		return "", errors.Join(err, pathErr, packagedErr)
	}
	return bin, nil
}

// installations returns the servers in dirs that the account can run, and why it cannot run the others.
func installations(ctx context.Context, dirs []string, as account) (found []installation, unusable error) {
	for _, dir := range dirs {
		// A link on PATH may lead to the server alone, without initdb beside it.
		program, err := filepath.EvalSymlinks(filepath.Join(dir, "postgres"))
		if err != nil || !filepath.IsAbs(program) {
			continue
		}
		probe := exec.CommandContext(ctx, program, "--version")
		probe.SysProcAttr = &syscall.SysProcAttr{Credential: as.credential}
		banner, err := probe.Output()
		if err != nil {
			unusable = errors.Join(unusable, fmt.Errorf("skipped %s, which an unprivileged user cannot run: %w", program, err))
		} else if match := majorVersion.FindSubmatch(banner); match != nil {
			major, _ := strconv.Atoi(string(match[1]))
			found = append(found, installation{filepath.Dir(program), major})
		}
	}
	return found, unusable
}

func choosePostgres(found []installation, version string) (string, error) {
	if version != "" && !target.Version(version).AtLeast(target.LeastStorePostgres) {
		return "", fmt.Errorf("its data was written by Postgres %s, and locklab needs %d or later. Nothing was changed. "+
			"To keep your runs, convert the data with pg_upgrade; to start afresh, give another --data-dir", version, target.LeastStorePostgres)
	}
	var others []string
	for _, candidate := range found {
		major := strconv.Itoa(candidate.major)
		if version == "" && candidate.major >= target.LeastStorePostgres || version == major {
			return candidate.bin, nil
		}
		if !slices.Contains(others, major) {
			others = append(others, major)
		}
	}
	if version == "" && len(others) > 0 {
		return "", fmt.Errorf("locklab needs Postgres %d or later (installed: %s): install a newer one beside it "+
			"(see https://www.postgresql.org/download/), or give --store-url and --postgres-url to use your own server",
			target.LeastStorePostgres, strings.Join(others, ", "))
	}
	if version == "" {
		return "", errors.New("no postgres program is installed: install it (apt-get install postgresql, " +
			"dnf install postgresql-server or brew install postgresql@18), " +
			"or give --store-url and --postgres-url to use your own server")
	}
	return "", fmt.Errorf("its data was written by Postgres %[1]s, which is not installed (installed: %[2]s). "+
		"Nothing was changed. To keep your runs, install that version (apt-get install postgresql-%[1]s or "+
		"brew install postgresql@%[1]s) or convert the data with pg_upgrade; to start afresh, give another --data-dir",
		version, cmp.Or(strings.Join(others, ", "), "none"))
}

var redisVersion = regexp.MustCompile(` v=([\d.]+)`)

func findRedis(ctx context.Context) (string, target.Version, error) {
	var old error
	for _, name := range []string{"redis-server", "valkey-server"} {
		program, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		banner, _ := exec.CommandContext(ctx, program, "--version").Output() // if it cannot run, starting it says why
		match := redisVersion.FindSubmatch(banner)
		if match == nil {
			return program, "", nil
		}
		if version := target.Version(match[1]); version.AtLeast(target.LeastRedis) {
			return program, version, nil
		}
		old = fmt.Errorf("cannot start Redis: %s is version %s, and locklab needs %d.0 or later: "+
			"install a newer one, or give --redis-url to use your own server", program, match[1], target.LeastRedis)
	}
	if old != nil {
		return "", "", old
	}
	return "", "", errors.New("cannot start Redis: neither redis-server nor valkey-server is on PATH: " +
		"install one (apt-get install redis-server, dnf install valkey or brew install redis), " +
		"or give --redis-url to use your own server")
}
