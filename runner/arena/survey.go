package arena

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"locklab/runner/report"
	"locklab/runner/spec"
	"locklab/runner/words"
)

// Capacity is what Postgres has room for.
type Capacity struct {
	Pooler bool // reached through PgBouncer or the like, whose limits cannot be seen

	// The tightest of the server's, the database's and the role's limits.
	Limit    string
	Allowed  int
	Reserved int
	InUse    int // by others than locklab's runs, which take turns
}

// SiteConnections are a site's own, beside its instances' pools.
const SiteConnections = 2

// Free is the largest pool that fits.
func (c Capacity) Free() int { return max(0, c.Allowed-c.Reserved-c.InUse-SiteConnections) }

// Capacity asks Postgres for its limits. A role that cannot make a schema has no room at all, which is an error.
func (s *Site) Capacity(ctx context.Context) (Capacity, error) {
	var c Capacity
	conn, err := s.conn(ctx)
	if err != nil {
		return c, err
	}
	var backend uint32
	var grant string
	err = conn.QueryRow(ctx, `
		WITH others AS (
			SELECT datname, usename FROM pg_stat_activity
			WHERE datname IS NOT NULL AND usename IS NOT NULL AND application_name NOT LIKE 'locklab\_%'
		), me AS (
			SELECT rolsuper, rolconnlimit FROM pg_roles WHERE rolname = session_user
		), limits (name, allowed, reserved, used) AS (
			SELECT 'max_connections', current_setting('max_connections')::int,
				(SELECT sum(setting::int) FROM pg_settings WHERE name LIKE '%reserved_connections'), (SELECT count(*) FROM others)
			UNION ALL
			SELECT 'the role''s connection limit', rolconnlimit, 0, (SELECT count(*) FROM others WHERE usename = session_user)
			FROM me WHERE rolconnlimit >= 0 AND NOT rolsuper
			UNION ALL
			SELECT 'the database''s connection limit', datconnlimit, 0, (SELECT count(*) FROM others WHERE datname = current_database())
			FROM pg_database, me WHERE datname = current_database() AND datconnlimit >= 0 AND NOT rolsuper
		)
		SELECT name, allowed, reserved, used, pg_backend_pid(),
			CASE WHEN has_database_privilege(current_database(), 'CREATE') THEN ''
			ELSE format('GRANT CREATE ON DATABASE %I TO %I', current_database(), current_user) END
		FROM limits ORDER BY allowed - reserved - used LIMIT 1`,
	).Scan(&c.Limit, &c.Allowed, &c.Reserved, &c.InUse, &backend, &grant)
	if err != nil {
		return c, fmt.Errorf("ask Postgres for its limits: %w", err)
	}
	if grant != "" {
		return c, fmt.Errorf("each trial makes a schema of its own, and this role may not; ask for: %s", grant)
	}
	// A pooler greets its clients with a process id of its own making.
	c.Pooler = backend != conn.PgConn().PID()
	return c, nil
}

// MaySetDeadlockTimeout reports whether the role has the privilege.
func (s *Site) MaySetDeadlockTimeout(ctx context.Context) bool {
	return s.exec(ctx, `SELECT set_config('deadlock_timeout', '1s', true)`) == nil
}

// SurveyPostgres describes the server and times a round trip and a commit.
func (s *Site) SurveyPostgres(ctx context.Context) (env report.Postgres, err error) {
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
func (s *Site) SurveyRedis(ctx context.Context) (env report.Redis, err error) {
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

	hello, err := client.Do(ctx, client.B().Hello().Build()).AsMap()
	if err == nil {
		env.RoundTripMS, err = medianMS(func() error { return client.Do(ctx, client.B().Ping().Build()).Error() })
	}
	if err != nil {
		return env, fmt.Errorf("survey Redis: %w", err)
	}
	said := func(key string) string {
		value := hello[key]
		text, _ := value.ToString()
		return text
	}
	env.Version = words.Capital(said("server")) + " " + said("version")
	env.Transport, env.Cluster = <-transports, said("mode") == "cluster"
	// INFO counts as dangerous in an ACL, so many users may not call it.
	persistence, _ := client.Do(ctx, client.B().Info().Section("persistence").Build()).ToString()
	env.AppendOnly = strings.Contains(persistence, "aof_enabled:1")
	return env, nil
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
