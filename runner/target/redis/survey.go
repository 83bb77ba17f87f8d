package redis

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/redis/rueidis"

	"locklab/runner/record"
	"locklab/runner/target"
)

// Survey describes the server and times a round trip.
func (a *Admin) Survey(ctx context.Context) (env record.Redis, err error) {
	transports := make(chan string, 1)
	option, err := Option(a.URL, func(conn net.Conn) net.Conn {
		select {
		case transports <- target.Transport(conn):
		default: // a cluster has several connections, all alike
		}
		return conn
	})
	if err != nil {
		return env, err
	}
	client, err := Connect(option)
	if err != nil {
		return env, err
	}
	defer client.Close()

	hello, err := Greet(ctx, client, option)
	if err == nil {
		env.RoundTripMS, err = target.MedianMS(func() error { return client.Do(ctx, client.B().Ping().Build()).Error() })
	}
	if err != nil {
		return env, fmt.Errorf("survey Redis: %w", err)
	}
	env.Version, env.Transport, env.Cluster = hello.Server+" "+string(hello.Version), <-transports, hello.Cluster
	env.Persistence, env.Eviction, env.AppendOnly = storage(ctx, client)
	return env, nil
}

// storage says what Redis does to keep its keys, and when it gives them up. CONFIG and INFO
// count as dangerous in an ACL, so a user may have both, one or neither.
func storage(ctx context.Context, client rueidis.Client) (persistence, eviction string, appendOnly bool) {
	config := func(name string) (string, bool) {
		values, _ := client.Do(ctx, client.B().ConfigGet().Parameter(name).Build()).AsStrMap()
		value, known := values[name]
		return value, known
	}
	text, _ := client.Do(ctx, client.B().Info().Build()).ToString()
	info := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}

	logged, _ := config("appendonly")
	logged = cmp.Or(logged, info["aof_enabled"])
	appendOnly = logged == "yes" || logged == "1"
	switch snapshots, known := config("save"); {
	case appendOnly:
		fsync, _ := config("appendfsync")
		persistence = "append-only file with appendfsync " + cmp.Or(fsync, record.Unknown)
	case logged == "":
		persistence = record.Unknown
	case !known:
		persistence = "at most snapshots"
	case snapshots != "":
		persistence = "snapshots"
	default:
		persistence = "none"
	}
	eviction, _ = config("maxmemory-policy")
	return persistence, cmp.Or(eviction, info["maxmemory_policy"], record.Unknown), appendOnly
}
