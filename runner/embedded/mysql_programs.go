package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"locklab/runner/target"
)

// mysqlHomes are where packages put a server that is not on an ordinary user's PATH.
var mysqlHomes = []string{
	"/usr/sbin",                                                      // Debian, Ubuntu
	"/usr/libexec",                                                   // Fedora, RHEL
	"/opt/homebrew/opt/mysql*/bin", "/opt/homebrew/opt/mariadb*/bin", // Homebrew on Apple silicon
	"/usr/local/opt/mysql*/bin", "/usr/local/opt/mariadb*/bin", // Homebrew on Intel
	"/usr/local/mysql/bin", // the makers' own packages
}

var mysqlVersion = regexp.MustCompile(` Ver (\d+\.\d+\.\d+)(\S*)`)

// mysqlProgram is an installed server, with all that differs between MySQL and MariaDB.
type mysqlProgram struct {
	program    string
	create     []string // the command that fills an empty data directory
	settings   []string // for both
	lockTables []string // those of performance_schema that say who waits for whom
}

// findMySQL returns the first server that will do, from PATH and then from the packages' places.
func findMySQL(ctx context.Context, as account) (mysqlProgram, error) {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	for _, pattern := range mysqlHomes {
		found, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		dirs = append(dirs, found...)
	}
	var seen []string
	var skipped error
	for _, dir := range dirs {
		for _, name := range []string{"mariadbd", "mysqld"} {
			program, err := filepath.EvalSymlinks(filepath.Join(dir, name))
			if err != nil || !filepath.IsAbs(program) || slices.Contains(seen, program) {
				continue
			}
			seen = append(seen, program)
			server, err := identifyMySQL(ctx, program, as)
			if err == nil {
				return server, nil
			}
			skipped = errors.Join(skipped, fmt.Errorf("skipped %s: %w", program, err))
		}
	}
	if ctx.Err() != nil {
		return mysqlProgram{}, context.Cause(ctx)
	}
	return mysqlProgram{}, errors.Join(errors.New("no MySQL or MariaDB server (mysqld or mariadbd) is installed: install one "+
		"(apt-get install mariadb-server-core mariadb-client-core, dnf install mariadb-server or brew install mariadb), "+
		"or give --mysql-url to use your own server"), skipped)
}

func identifyMySQL(ctx context.Context, program string, as account) (mysqlProgram, error) {
	probe := exec.CommandContext(ctx, program, "--no-defaults", "--version")
	probe.Dir, probe.SysProcAttr = "/", &syscall.SysProcAttr{Credential: as.credential}
	banner, err := probe.Output()
	if err != nil {
		return mysqlProgram{}, fmt.Errorf("an unprivileged user cannot run it: %w", err)
	}
	match := mysqlVersion.FindStringSubmatch(string(banner))
	if match == nil {
		return mysqlProgram{}, errors.New("it does not say its version")
	}
	version, maria := target.Version(match[1]), strings.Contains(match[2], "MariaDB")
	switch {
	case maria && version.AtLeast(10, 11):
		return mariaDB(program)
	case maria:
		return mysqlProgram{}, fmt.Errorf("it is MariaDB %s, and locklab needs 10.11 or later", version)
	case !version.AtLeast(8):
		return mysqlProgram{}, fmt.Errorf("it is MySQL %s, and locklab needs 8.0 or later", version)
	}
	return mysqlProgram{
		program:    program,
		create:     []string{program, "--initialize-insecure"},
		settings:   []string{"--loose-mysqlx=OFF", "--secure-file-priv=NULL", "--log-error-verbosity=1"},
		lockTables: []string{"data_lock_waits", "threads"},
	}, nil
}

// mariaDB needs no table of performance_schema, which it has off: PROCESS shows its lock waits.
func mariaDB(program string) (mysqlProgram, error) {
	for _, dir := range []string{"bin", "scripts"} {
		installer := filepath.Join(program, "..", "..", dir, "mariadb-install-db")
		if _, err := os.Stat(installer); err == nil {
			return mysqlProgram{
				program:  program,
				create:   []string{installer, "--skip-test-db", "--force", "--cross-bootstrap", "--auth-root-authentication-method=normal"},
				settings: []string{"--log-warnings=1"},
			}, nil
		}
	}
	return mysqlProgram{}, errors.New("its mariadb-install-db is missing")
}
