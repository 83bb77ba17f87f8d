package embedded

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
)

const (
	superuser     = "locklab"
	trialRole     = "locklab_trial"
	storeDatabase = "locklab"
	trialDatabase = "postgres"
	postgresPort  = "5432" // only names the socket file

	mysqlSocketName = "mysql.sock"
	mysqlUsersName  = "users.sql"
)

// layout says where the files of one data directory are.
type layout struct{ dataDir string }

// locate creates dataDir if need be. Every spelling of a directory gives the same layout.
func locate(dataDir string) (layout, error) {
	if dataDir == "" {
		return layout{}, errors.New("the data directory has no name")
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return layout{}, fmt.Errorf("create the data directory: %w", err)
	}
	dir, err := filepath.Abs(dataDir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return layout{}, fmt.Errorf("resolve the data directory: %w", err)
	}
	return layout{dir}, nil
}

func (l layout) cluster() string { return filepath.Join(l.dataDir, "postgres") }

// socketDir is outside the data directory because a socket's path holds only
// about 100 bytes. It ignores TMPDIR, on which two processes may disagree.
func (l layout) socketDir() string {
	sum := sha256.Sum256([]byte(l.dataDir))
	return fmt.Sprintf("/tmp/locklab-%d-%x", os.Geteuid(), sum[:8])
}

// The name is the one that earlier releases, which may still be running, listen on.
func (l layout) managerSocket() string     { return filepath.Join(l.socketDir(), "keeper.sock") }
func (l layout) redisSocket() string       { return filepath.Join(l.socketDir(), "redis.sock") }
func (l layout) redisPassword() string     { return filepath.Join(l.socketDir(), "redis-admin") }
func (l layout) redisLogLink() string      { return filepath.Join(l.socketDir(), "starting") }
func (l layout) postgresSocketDir() string { return filepath.Join(l.socketDir(), "postgres") }

func (l layout) mysqlSocketDir() string { return filepath.Join(l.socketDir(), "mysql") }
func (l layout) mysqlSocket() string    { return filepath.Join(l.mysqlSocketDir(), mysqlSocketName) }
func (l layout) mysqlPassword() string  { return filepath.Join(l.socketDir(), "mysql-admin") }

// mysqlPlaces returns the directories of MySQL's tables and of its temporary files, whose path may hold no colon.
//
// MySQL resolves every path, so unlike Postgres it cannot be handed a directory below one that only root
// can enter. Root's goes to /var/tmp, which unlike /tmp is on a disk, where a commit takes its real time.
func (l layout) mysqlPlaces() (data, temporary string) {
	if os.Geteuid() == 0 {
		return "/var" + l.socketDir(), "/var" + l.socketDir() + "-tmp"
	}
	return filepath.Join(l.dataDir, "data"), filepath.Join(l.socketDir(), "tmp")
}

func (l layout) mysqlURL(user *url.Userinfo) string {
	return fmt.Sprintf("mysql://%s@localhost/%s?socket=%s", user, mysqlDatabase, l.mysqlSocket())
}

func (l layout) postgresURL(role, database string) string {
	return fmt.Sprintf("postgres://%s@/%s?host=%s&port=%s&sslmode=disable",
		role, database, l.postgresSocketDir(), postgresPort)
}

func (l layout) redisURL(user *url.Userinfo) string {
	return (&url.URL{Scheme: "unix", User: user, Path: l.redisSocket()}).String()
}

// checkSocketDir fails unless the socket directory is this user's alone. The
// servers have no password, and anyone may create a name in /tmp.
func (l layout) checkSocketDir() error {
	info, err := os.Lstat(l.socketDir())
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm() != 0o700 || int(ownerOf(info).Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not a private directory of this user: remove it", l.socketDir())
	}
	return nil
}

// resetSocketDir clears what a killed manager left. It needs the data directory's lock.
func (l layout) resetSocketDir() error {
	if err := os.RemoveAll(l.socketDir()); err != nil {
		return err
	}
	return os.Mkdir(l.socketDir(), 0o700)
}

func ownerOf(info fs.FileInfo) *syscall.Credential {
	stat := info.Sys().(*syscall.Stat_t)
	return &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
}
