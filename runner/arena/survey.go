package arena

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/rueidis"

	"locklab/runner/record"
	"locklab/runner/spec"
)

// MaySetDeadlockTimeout reports whether the role has the privilege.
func (s *Site) MaySetDeadlockTimeout(ctx context.Context) bool {
	return s.exec(ctx, `SELECT set_config('deadlock_timeout', '1s', true)`) == nil
}

// SurveyPostgres describes the server and times a round trip and a commit.
func (s *Site) SurveyPostgres(ctx context.Context) (env record.Postgres, err error) {
	probe, err := s.Create(ctx, Layout{}, spec.Settings{Items: 1})
	if err != nil {
		return env, err
	}
	defer probe.Drop(ctx) //nolint:errcheck // Tidy comes by later

	conn := s.postgres
	env.Transport = transport(conn.PgConn().Conn())
	err = conn.QueryRow(ctx, `
		SELECT split_part(current_setting('server_version'), ' ', 1), current_setting('fsync'), current_setting('synchronous_commit'),
			current_setting('max_connections')::int, current_setting('deadlock_timeout')`,
	).Scan(&env.Version, &env.Fsync, &env.SynchronousCommit, &env.MaxConnections, &env.DeadlockTimeout)
	if err == nil {
		env.RoundTripMS, err = medianMS(func() error { return conn.Ping(ctx) })
	}
	if err == nil {
		env.CommitMS, err = medianMS(func() error {
			_, err := conn.Exec(ctx, probe.Name.SQL(`UPDATE sale.items SET stock = stock + 1`), pgx.QueryExecModeSimpleProtocol)
			return err
		})
	}
	if err != nil {
		return env, fmt.Errorf("survey Postgres: %w", err)
	}
	return env, nil
}

func transport(conn net.Conn) string {
	switch conn.(type) {
	case *tls.Conn:
		return "TLS"
	case *net.UnixConn:
		return "unix socket"
	default:
		return "TCP"
	}
}

// SurveyRedis describes the server and times a round trip.
func (s *Site) SurveyRedis(ctx context.Context) (env record.Redis, err error) {
	transports := make(chan string, 1)
	option, err := s.servers.RedisOption(func(conn net.Conn) net.Conn {
		select {
		case transports <- transport(conn):
		default: // a cluster has several connections, all alike
		}
		return conn
	})
	if err != nil {
		return env, err
	}
	client, err := ConnectRedis(option)
	if err != nil {
		return env, err
	}
	defer client.Close()

	hello, err := Greet(ctx, client, option)
	if err == nil {
		env.RoundTripMS, err = medianMS(func() error { return client.Do(ctx, client.B().Ping().Build()).Error() })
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

func medianMS(step func() error) (float64, error) {
	times := make([]time.Duration, 15)
	for i := range times {
		start := time.Now()
		if err := step(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return float64(times[len(times)/2].Microseconds()) / 1000, nil
}
