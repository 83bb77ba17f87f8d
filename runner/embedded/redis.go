package embedded

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redis/rueidis"
)

const (
	redisLog   = "redis.log"
	redisAdmin = "admin"
)

// trialCommands are those of the default user, as whom trials run. A user of their own would be no limit:
// AUTH, HELLO and RESET cannot be denied, and lead back to the default one, which earlier releases need open.
//
// Redis 6 can allow a subcommand but not deny one, so SCRIPT goes as a whole for the sake of SCRIPT DEBUG.
var trialCommands = strings.Fields(`+@all -@admin -@dangerous -script +script|load +script|exists +script|kill
	+info +keys +sort +config|get +cluster|slots +client|id +client|setname +client|getname +client|tracking +client|caching`)

type redis struct {
	files    layout
	children *processGroup
}

func (r redis) launch(ctx context.Context) (*process, error) {
	program, version, err := findRedis(ctx)
	if err != nil {
		return nil, err
	}
	everything := []string{"on", "~*"}
	if version == "" || version.AtLeast(6, 2) { // before which all channels are open, and cannot be named
		everything = append(everything, "&*")
	}
	password := rand.Text()
	if err := errors.Join(os.WriteFile(r.files.redisPassword(), []byte(password), 0o600),
		os.RemoveAll(r.files.redisLogLink()), os.Symlink(r.files.dataDir, r.files.redisLogLink())); err != nil {
		return nil, err
	}
	cmd := r.children.command(ctx, program, slices.Concat(
		[]string{
			"--port", "0",
			"--unixsocket", r.files.redisSocket(),
			"--tcp-backlog", "4096", // a full queue refuses a unix socket's callers instead of delaying them
			"--dir", r.files.socketDir(),
			"--save", "",
			"--appendonly", "no",
			"--loglevel", "warning",
			"--logfile", filepath.Join(r.files.redisLogLink(), redisLog),
		},
		[]string{"--user", "default", "nopass"}, everything, trialCommands,
		[]string{"--user", redisAdmin, fmt.Sprintf("#%x", sha256.Sum256([]byte(password))), "+@all"}, everything,
	)...)
	cmd.Stdout = io.Discard // where a script's print goes on Redis 6
	// It has nothing to save, and would take up to 100 ms to notice a gentler signal.
	cmd.Cancel = func() error { return cmd.Process.Kill() }
	return r.children.start(cmd, redisLog)
}

// ping also ends the log, which from here on could get a trial's values through redis.log()
// or a crash report. Redis opens the file for each line, and drops the line if it cannot.
func (r redis) ping(ctx context.Context) error {
	// Redis has nothing to load, so it serves as soon as it listens.
	conn, err := new(net.Dialer).DialContext(ctx, "unix", r.files.redisSocket())
	if err != nil {
		return err
	}
	return errors.Join(conn.Close(), os.RemoveAll(r.files.redisLogLink()))
}

// limitEarlierRedis does for a Redis that an earlier release has started what launch does for ours.
func limitEarlierRedis(ctx context.Context, files layout) error {
	if _, err := os.Stat(files.redisPassword()); err == nil {
		return nil
	}
	option := rueidis.MustParseURL(files.redisURL(nil))
	option.ForceSingleClient, option.DisableCache, option.DisableRetry = true, true, true
	client, err := rueidis.NewClient(option)
	if err == nil {
		defer client.Close()
		err = client.Do(ctx, client.B().AclSetuser().Username("default").Rule(trialCommands...).Build()).Error()
	}
	if err != nil && !strings.HasPrefix(err.Error(), "NOPERM") { // which says that it has been done
		return fmt.Errorf("limit the user of the embedded Redis: %w", err)
	}
	return nil
}
