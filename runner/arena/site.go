package arena

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/rueidis"
)

// cleanupTimeout bounds work that goes on after a run's context has ended.
const cleanupTimeout = 30 * time.Second

// Site is one run's presence on the servers. Its arenas carry its name.
type Site struct {
	servers Servers
	name    string // also the application_name of its instances' connections
	arenas  int
	pool    int // the largest that its instances will open

	postgres *pgx.Conn
	claim    *pgx.Conn
	redis    rueidis.Client
	hangUp   func() // ends the latest arena's subscription
}

// schemaName matches the schemas that Create makes, and nothing else. A site's
// name has its queue's 8 digits, which the first release's lacks, and then 12 of its own.
var schemaName = regexp.MustCompile(`^(locklab_([0-9a-f]{8})?[0-9a-f]{12})_\d+(` + redisMark + `)?$`)

// claimKey is the advisory lock that says that the site $1 is alive.
const claimKey = `hashtextextended($1, 0)`

// Visit connects to Postgres. Redis is left until something needs it.
func Visit(ctx context.Context, servers Servers) (*Site, error) {
	return VisitFor(ctx, servers, rand.Text())
}

// VisitFor is Visit on behalf of a run, by whose id CutOff finds it.
func VisitFor(ctx context.Context, servers Servers, run string) (*Site, error) {
	s := &Site{servers: servers, name: servers.queuePrefix() + runMark(run), hangUp: func() {}}
	if _, err := s.conn(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Name is the application_name by which the site knows its instances' connections.
func (s *Site) Name() string { return s.name }

// conn reconnects when it must: pgx closes a connection whose statement is
// cancelled, and cleaning up comes after just that.
func (s *Site) conn(ctx context.Context) (*pgx.Conn, error) {
	if s.postgres == nil || s.postgres.IsClosed() {
		conn, err := s.servers.connectPostgres(ctx, s.name)
		if err != nil {
			return nil, err
		}
		s.postgres = conn
	}
	return s.postgres, nil
}

func (s *Site) exec(ctx context.Context, sql string, args ...any) error {
	conn, err := s.conn(ctx)
	if err == nil {
		_, err = conn.Exec(ctx, sql, args...)
	}
	return err
}

func (s *Site) redisClient() (rueidis.Client, error) {
	if s.redis != nil {
		return s.redis, nil
	}
	option, err := s.servers.RedisOption(nil)
	if err != nil {
		return nil, err
	}
	s.redis, err = ConnectRedis(option)
	return s.redis, err
}

// stakeClaim marks the site as alive until Leave, or until the process dies.
// The lock belongs to an open transaction, not a session, so that it works
// through a transaction pooler. The simple protocol leaves no portal open, so
// that transaction holds no snapshot and does not keep Postgres from pruning the hot row.
func (s *Site) stakeClaim(ctx context.Context) (err error) {
	if s.claim != nil {
		return nil
	}
	if s.claim, err = s.servers.connectPostgres(ctx, fmt.Sprintf("%s_claim_%d", s.name, s.pool+SiteConnections)); err != nil {
		return err
	}
	_, err = s.claim.Exec(ctx, `
		BEGIN ISOLATION LEVEL READ COMMITTED;
		SELECT set_config(name, '0', true) FROM pg_settings
		WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout');
		SELECT pg_advisory_xact_lock(`+claimKey+`)`, pgx.QueryExecModeSimpleProtocol, s.name)
	return err
}

// Leave disconnects.
func (s *Site) Leave(ctx context.Context) {
	ctx, cancel := afterwards(ctx)
	defer cancel()
	for _, conn := range []*pgx.Conn{s.postgres, s.claim} {
		if conn != nil {
			_ = conn.Close(ctx) // the server cleans up after a broken connection just the same
		}
	}
	s.hangUp()
	if s.redis != nil {
		s.redis.Close()
	}
}

// Tidy removes the arenas of sites that died. A live site holds its claim and is left alone.
func (s *Site) Tidy(ctx context.Context) error {
	conn, err := s.conn(ctx)
	if err != nil {
		return err
	}
	rows, _ := conn.Query(ctx, `SELECT nspname FROM pg_namespace WHERE nspname LIKE 'locklab\_%' AND pg_has_role(nspowner, 'USAGE')`)
	schemas, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return fmt.Errorf("look for leftovers in Postgres: %w", err)
	}
	var failures []error
	for _, schema := range schemas {
		if match := schemaName.FindStringSubmatch(schema); match != nil {
			failures = append(failures, s.dropIfDead(ctx, match[1], Name(schema), match[2] != ""))
		}
	}
	return errors.Join(failures...)
}

func (s *Site) dropIfDead(ctx context.Context, site string, name Name, registered bool) error {
	conn, err := s.conn(ctx)
	if err != nil {
		return err
	}
	// Shared, so that two who tidy at once do not take each other for the owner.
	var dead bool
	if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock_shared(`+claimKey+`)`, site).Scan(&dead); err != nil || !dead {
		return err
	}
	switch {
	case !name.UsesRedis():
	case s.servers.RedisURL == "" && registered: // the register leads a later run to its keys
	case s.servers.RedisURL == "": // only the schema does
		return nil
	case registered:
		err = s.strikeOffIf(ctx, func(entered Name, _ entry) (bool, error) { return entered == name, nil })
	default:
		err = s.dropKeys(ctx, name, unregistered)
	}
	if err != nil {
		return err
	}
	return s.dropSchema(ctx, site, name)
}

// Evict ends the statements that the site's dead instances left running, such as waits for a lock.
func (s *Site) Evict(ctx context.Context) error { return s.evict(ctx, s.name) }

func (s *Site) evict(ctx context.Context, site string) error {
	conn, err := s.lookout(ctx)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, `
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = $1 AND usename = session_user AND state <> 'idle' AND pid <> pg_backend_pid()`,
		pgx.QueryExecModeSimpleProtocol, site)
	return err
}

// lookout is the connection from which to look at a stuck trial. Behind a pooler
// only the claim's is sure to have a backend: the buyers may be holding all the others.
func (s *Site) lookout(ctx context.Context) (*pgx.Conn, error) {
	if s.claim != nil {
		if _, err := s.claim.Exec(ctx, `SELECT pg_stat_clear_snapshot()`); err == nil {
			return s.claim, nil
		}
	}
	return s.conn(ctx)
}

func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}
