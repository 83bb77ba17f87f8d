package redis

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/redis/rueidis"

	"locklab/runner/target"
)

// commandsOf lists the commands behind each need. Redis looks a command up and
// asks the ACL before it reads the arguments, and these are such as to change nothing.
var commandsOf = map[target.Need]struct {
	name     string
	commands []string
}{
	target.Scripts: {"scripts and plain keys", []string{
		"SCRIPT LOAD return", "EVAL return 1 KEY", "EVALSHA 0 1 KEY",
		"GET KEY", "SET KEY v XX", "PEXPIRE KEY 1", "HGET KEY f", "HGETALL KEY",
		"HSET KEY f v odd", "HDEL KEY f", "UNLINK KEY",
	}},
	target.PubSub: {"pub/sub", []string{"PUBLISH KEY m", "SUBSCRIBE KEY"}},
	target.Lists:  {"lists, with the LPOS of version 6.0.6,", []string{"LPOS KEY v", "LPOP KEY", "LREM KEY 1 v"}},
	target.Streams: {"streams", []string{
		"XADD KEY 0-0 f v", "XGROUP CREATE KEY g 0", "XREADGROUP GROUP g c STREAMS KEY >",
		"XPENDING KEY g", "XCLAIM KEY g c 0 1-1", "XACK KEY g 1-1", "XDEL KEY 1-1", "XLEN KEY",
	}},
	target.Tracking: {"CLIENT TRACKING over RESP3", nil},
}

// refusal matches the replies of a server that lacks a command, or keeps it from this user.
var refusal = regexp.MustCompile(`(?i)^NOPERM|unknown (sub)?command|not (allowed|supported)|unsupported`)

func refused(err error) bool {
	_, answered := rueidis.IsRedisErr(err)
	return answered && refusal.MatchString(err.Error())
}

// Lacks tries the needs that concern Redis on a key, and leaves nothing there.
func (a *Admin) Lacks(ctx context.Context, needs []target.Need, key string) (target.Lacks, error) {
	client, err := a.connected()
	if err != nil {
		return nil, err
	}
	option, err := Option(a.URL, nil)
	if err != nil {
		return nil, err
	}
	if _, err := Greet(ctx, client, option); refused(err) {
		return target.Lacks{target.Scripts: fmt.Sprintf("needs Redis %d.0 or later, and this one does not know that version's HELLO; use a newer Redis", target.LeastRedis)}, nil
	}
	lacks := target.Lacks{}
	for _, need := range needs {
		reply, err := try(ctx, client, commandsOf[need].commands, key)
		if need == target.Tracking {
			reply, err = tryTracking(option)
		}
		if err != nil {
			return nil, fmt.Errorf("ask Redis what it allows: %w", err)
		}
		if reply != "" {
			lacks[need] = fmt.Sprintf("needs %s in Redis, which refuses (%s); use a Redis and a user that allow it", commandsOf[need].name, reply)
		}
	}
	return lacks, nil
}

// try returns Redis's first refusal, if there is one.
func try(ctx context.Context, client rueidis.Client, commands []string, key string) (string, error) {
	conn, _ := client.Dedicate()
	defer conn.Close()
	for _, text := range commands {
		before, after, keyed := strings.Cut(text, "KEY")
		command := conn.B().Arbitrary(strings.Fields(before)...)
		if keyed {
			command = command.Keys(key).Args(strings.Fields(after)...)
		}
		var err error
		switch {
		case before == "SUBSCRIBE ":
			err = conn.Do(ctx, conn.B().Subscribe().Channel(key).Build()).Error()
		case keyed:
			err = conn.Do(ctx, command.Build()).Error()
		default: // without a key, it would tie the connection to any node of a cluster
			err = client.Do(ctx, command.Build()).Error()
		}
		if refused(err) {
			reply, _, _ := strings.Cut(err.Error(), ", with args")
			return reply, nil
		}
		if _, answered := rueidis.IsRedisErr(err); err != nil && !answered && !rueidis.IsRedisNil(err) {
			return "", err
		}
	}
	return "", nil
}

func tryTracking(option rueidis.ClientOption) (string, error) {
	option.DisableCache = false
	client, err := rueidis.NewClient(option)
	switch {
	case err == nil:
		client.Close()
		return "", nil
	case option.AlwaysRESP2:
		return "the URL says protocol=2", nil
	case errors.Is(err, rueidis.ErrNoCache):
		reply, _, _ := strings.Cut(err.Error(), ": [CLIENT")
		return reply, nil
	}
	return "", err
}
