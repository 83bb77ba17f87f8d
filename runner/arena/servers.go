// Package arena is a trial's own ground on the servers under test: a private
// schema and key prefix, which it seeds, reads back and removes.
package arena

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/rueidis"
)

const connectTimeout = 10 * time.Second

// Servers are the servers under test.
type Servers struct {
	PostgresURL, RedisURL string

	// Queue identifies the queue in which runs take turns on them.
	Queue string
}

// queuePrefix begins the name of every site of the queue.
func (s Servers) queuePrefix() string {
	return fmt.Sprintf("locklab_%.4x", sha256.Sum256([]byte(s.Queue)))
}

// PostgresConfig parses the URL and names the connections that are made from it.
func (s Servers) PostgresConfig(application string) (*pgxpool.Config, error) {
	config, err := ParsePostgresURL(s.PostgresURL, LeastPostgres)
	if err != nil {
		return nil, fmt.Errorf("the Postgres URL is not valid: %w", err)
	}
	config.ConnConfig.RuntimeParams["application_name"] = application
	// Nothing is prepared by the way, which a transaction pooler may not survive.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	return config, nil
}

func (s Servers) connectPostgres(ctx context.Context, application string) (*pgx.Conn, error) {
	config, err := s.PostgresConfig(application)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if old, ok := errors.AsType[TooOld](err); ok {
		return nil, fmt.Errorf("cannot test this server: %w", old)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach Postgres: %w", err)
	}
	return conn, nil
}

// RedisOption parses the URL. Each connection is passed through wrap, if there is one.
func (s Servers) RedisOption(wrap func(net.Conn) net.Conn) (rueidis.ClientOption, error) {
	option, err := parseRedisURL(s.RedisURL)
	if err != nil {
		return option, err
	}
	option.DisableRetry = true // a script that is sent twice sells twice
	option.DisableCache = true
	option.PipelineMultiplex = -1 // one connection, however many cores there are
	if wrap == nil {
		return option, nil
	}
	dial := option.DialCtxFn
	if dial == nil {
		dial = dialTCP
	}
	option.DialCtxFn = func(ctx context.Context, address string, dialer *net.Dialer, config *tls.Config) (net.Conn, error) {
		conn, err := dial(ctx, address, dialer, config)
		if err != nil {
			return nil, err
		}
		return wrap(conn), nil
	}
	return option, nil
}

func dialTCP(ctx context.Context, address string, dialer *net.Dialer, config *tls.Config) (net.Conn, error) {
	if config == nil {
		return dialer.DialContext(ctx, "tcp", address)
	}
	return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, "tcp", address)
}

// ConnectRedis makes a client.
func ConnectRedis(option rueidis.ClientOption) (rueidis.Client, error) {
	client, err := rueidis.NewClient(option)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Redis: %w", err)
	}
	return client, nil
}
