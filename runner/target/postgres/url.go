package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"locklab/runner/target"
)

const connectTimeout = 10 * time.Second

var (
	postgresURL = regexp.MustCompile(`^postgres(ql)?://`)
	keywords    = regexp.MustCompile(`^(\s*[a-z_.]+\s*=\s*('(\\.|[^'\\])*'|(\\.|[^\s\\])*)(\s+|$))+$`)
	namesServer = regexp.MustCompile(`(^|\s)(host|port|dbname|database|user|service)\s*=`)
)

// ParseURL reads a URL or libpq's keywords, so that no error, now or on connecting, quotes the password.
// Connections that are made from it refuse a Postgres older than the major version least.
func ParseURL(address string, least int) (*pgxpool.Config, error) {
	const form = "postgres://user:password@host:5432/database"
	if address != "" && !postgresURL.MatchString(address) && (!keywords.MatchString(address) || !namesServer.MatchString(address)) {
		return nil, target.Misspelt(address, form)
	}
	config, err := pgxpool.ParseConfig(address)
	if err != nil || misread(config.ConnConfig) {
		return nil, fmt.Errorf("%w, and check its options and certificate files", target.Misspelt(address, form))
	}
	if _, given := config.ConnConfig.RuntimeParams["hostaddr"]; given {
		return nil, errors.New("hostaddr is not supported: give the address as host")
	}
	config.ConnConfig.AfterConnect = refuseOlderThan(least)
	return config, nil
}

// misread reports whether an unescaped character or a foreign separator has
// pushed the password into a part of the address that errors quote.
func misread(config *pgx.ConnConfig) bool {
	hosts := []string{config.Host}
	for _, fallback := range config.Fallbacks {
		hosts = append(hosts, fallback.Host)
	}
	parts := slices.AppendSeq([]string{config.Database}, maps.Keys(config.RuntimeParams))
	parts = append(parts, slices.DeleteFunc(slices.Clone(hosts), filepath.IsAbs)...)
	names := strings.Join(append(hosts, config.Database, config.User), " ")
	return strings.Contains(strings.Join(parts, ""), "@") || runOn.MatchString(names)
}

// runOn finds, within one name, a whole URL or the settings that were meant to follow the name.
var runOn = regexp.MustCompile(`://|[;,&\s]\w+=`)

// TooOld is the error of connecting to a Postgres that has been reached, and will not do.
type TooOld struct {
	major string
	least int
}

func (e TooOld) Error() string {
	return fmt.Sprintf("it is Postgres %s, and locklab needs %d or later", e.major, e.least)
}

func refuseOlderThan(least int) pgconn.AfterConnectFunc {
	return func(_ context.Context, conn *pgconn.PgConn) error {
		if version := conn.ParameterStatus("server_version"); version != "" && !target.Version(version).AtLeast(least) {
			major, _, _ := strings.Cut(version, ".")
			return TooOld{major, least}
		}
		return nil
	}
}

// Config parses the URL and names the connections that are made from it.
func Config(url, application string) (*pgxpool.Config, error) {
	config, err := ParseURL(url, target.LeastPostgres)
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
