// Package arena is a trial's own ground on the servers under test: a private
// schema and key prefix, which it seeds, reads back and removes.
package arena

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/rueidis"
)

const connectTimeout = 10 * time.Second

// Servers are the servers under test.
type Servers struct {
	PostgresURL, RedisURL string
}

// ParsePostgresURL reads a URL so that no error, now or on connecting, quotes its password.
func ParsePostgresURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || misread(config.ConnConfig) {
		// pgx quotes the URL, and cannot find the password in a malformed one to hide it.
		return nil, errors.New("write it as postgres://user:password@host:5432/database, " +
			"with special characters in the password percent-encoded, and check its options and certificate files")
	}
	return config, nil
}

// misread reports whether an unescaped character in the password has pushed
// the rest of it, up to the @, into a part of the URL that errors quote.
func misread(config *pgx.ConnConfig) bool {
	parts := slices.AppendSeq([]string{config.Database}, maps.Keys(config.RuntimeParams))
	if !filepath.IsAbs(config.Host) {
		parts = append(parts, config.Host)
	}
	return strings.Contains(strings.Join(parts, ""), "@")
}

// PostgresConfig parses the URL and names the connections that are made from it.
func (s Servers) PostgresConfig(application string) (*pgxpool.Config, error) {
	config, err := ParsePostgresURL(s.PostgresURL)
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
	if err != nil {
		return nil, fmt.Errorf("cannot reach Postgres: %w", err)
	}
	return conn, nil
}

// RedisOption parses the URL. Each connection is passed through wrap, if there is one.
func (s Servers) RedisOption(wrap func(net.Conn) net.Conn) (rueidis.ClientOption, error) {
	option, err := rueidis.ParseURL(s.RedisURL)
	// An @ that ended no user or password is what is left of a misread one.
	if err != nil || strings.Contains(s.RedisURL, "@") && option.Username+option.Password == "" && option.DialCtxFn == nil {
		// The parser's own words may quote the password.
		return option, errors.New("the Redis URL is not valid: write it as redis://user:password@host:6379/0 " +
			"(rediss:// for TLS), with special characters in the password percent-encoded")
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
