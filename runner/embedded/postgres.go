package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

const postgresLog = "postgres.log"

// postgresSettings go on the command line, so that they also hold for a cluster
// made by an earlier release. The rest stays at Postgres's defaults.
var postgresSettings = []string{
	"listen_addresses=",
	"port=" + postgresPort,
	"max_connections=1100", // a pool of 1,000, the store and the runner's own
	"fsync=on",
	"synchronous_commit=on",
	// "log" ranks above "error": strategies fail statements by the thousand, on purpose.
	"log_min_messages=log",
	"log_min_error_statement=panic",
	"log_checkpoints=off",
	"log_lock_waits=off",
	"logging_collector=off",
}

type postgres struct {
	files    layout
	children *processGroup
}

func (p postgres) launch(ctx context.Context) (*process, error) {
	version, err := clusterVersion(p.files.cluster())
	if err != nil {
		return nil, err
	}
	account, err := accountFor(p.files.cluster())
	if err != nil {
		return nil, err
	}
	bin, err := findPostgres(ctx, version, account)
	if err != nil {
		return nil, fmt.Errorf("cannot start Postgres in %s: %w", p.files.dataDir, err)
	}
	if version == "" {
		if err := p.create(ctx, bin, account); err != nil {
			return nil, fmt.Errorf("create the Postgres cluster: %w", err)
		}
	}
	// A killed server leaves its socket and a lock on it.
	if err := errors.Join(os.RemoveAll(p.files.postgresSocketDir()), os.Mkdir(p.files.postgresSocketDir(), 0o700)); err != nil {
		return nil, err
	}
	cmd := p.children.command(ctx, filepath.Join(bin, "postgres"))
	paths, release, err := account.runAs(cmd, p.files.cluster(), p.files.postgresSocketDir())
	if err != nil {
		return nil, err
	}
	defer release()
	cmd.Args = append(cmd.Args, "-D", paths[0], "-k", paths[1])
	for _, setting := range postgresSettings {
		cmd.Args = append(cmd.Args, "-c", setting)
	}
	p.removeStalePIDFile()
	return p.children.start(cmd, postgresLog)
}

func (p postgres) ping(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, p.files.postgresURL(superuser, storeDatabase))
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// removeStalePIDFile keeps Postgres from mistaking a reused or unreaped process
// id for a live server. Holding the lock proves that none of ours is left; the
// file of a server that someone started by hand names another socket, and stays.
func (p postgres) removeStalePIDFile() {
	const socketLine = 4
	path := filepath.Join(p.files.cluster(), "postmaster.pid")
	content, _ := os.ReadFile(path)
	lines := strings.Split(string(content), "\n")
	if len(lines) <= socketLine+1 || strings.HasPrefix(lines[socketLine], fdPath) ||
		lines[socketLine] == p.files.postgresSocketDir() {
		_ = os.Remove(path) // if it stays, Postgres says so
	}
}

// clusterVersion returns the major version of the cluster in dir, or "" if there is none yet.
func clusterVersion(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("%w: run locklab as the user who made it, or give another --data-dir", err)
	}
	content, _ := os.ReadFile(filepath.Join(dir, "PG_VERSION"))
	version := strings.TrimSpace(string(content))
	if version == "" {
		return "", fmt.Errorf("%s is not a Postgres cluster (it has no readable PG_VERSION) and was left untouched: "+
			"move it away, or give another --data-dir", dir)
	}
	return version, nil
}

// create builds the cluster beside its place and renames it there, so that an
// interruption never leaves half a cluster where a whole one is expected.
func (p postgres) create(ctx context.Context, bin string, account account) error {
	draft := p.files.cluster() + ".unfinished"
	if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	initdb := p.children.command(ctx, filepath.Join(bin, "initdb"),
		"--username", superuser, "--auth", "trust", "--encoding", "UTF8", "--locale", "C")
	if err := p.runIn(draft, initdb, account); err != nil {
		return err
	}
	createStore := p.children.command(ctx, filepath.Join(bin, "postgres"), "--single", "-c", "exit_on_error=on")
	createStore.Stdin = strings.NewReader("CREATE DATABASE " + storeDatabase + "\n")
	if err := p.runIn(draft, createStore, account, trialDatabase); err != nil {
		return err
	}
	// Unlike os.Rename, this may replace an empty directory, and only an empty one.
	if err := syscall.Rename(draft, p.files.cluster()); err != nil {
		return err
	}
	return p.children.lock.Sync() // the lock is the data directory
}

func (p postgres) runIn(cluster string, cmd *exec.Cmd, account account, operands ...string) error {
	paths, release, err := account.runAs(cmd, cluster)
	if err != nil {
		return err
	}
	defer release()
	cmd.Args = append(append(cmd.Args, "-D", paths[0]), operands...)
	return p.children.run(cmd, postgresLog)
}
