package arena

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/rueidis"
)

// The drivers take much that is no address of theirs, and then connect to their default
// server. Their errors quote the text, in which they cannot find the password to hide it.
// So only the forms below reach them, and no error here repeats any of the text.
var (
	postgresURL = regexp.MustCompile(`^postgres(ql)?://`)
	keywords    = regexp.MustCompile(`^(\s*[a-z_.]+\s*=\s*('(\\.|[^'\\])*'|(\\.|[^\s\\])*)(\s+|$))+$`)
	namesServer = regexp.MustCompile(`(^|\s)(host|port|dbname|database|user|service)\s*=`)
	redisURL    = regexp.MustCompile(`(?i)^((redis|valkey)s?|unix)://`)
)

// mistakes are the usual ways in which an address comes over from another program's settings.
var mistakes = []struct {
	pattern *regexp.Regexp
	fix     string
}{
	{regexp.MustCompile("^[\"'`]"), "leave out the quotes, and "},
	{regexp.MustCompile(`(?i)^(jdbc|r2dbc):`), "leave out jdbc: or r2dbc: and the options of Java's driver, and "},
	{regexp.MustCompile(`^\w+\+\w+://`), "leave out the + and the driver's name, and "},
	{regexp.MustCompile(`^[\w. ]+=\W?[\w:]+://`), "leave out the name before the first =, and "},
}

func misspelt(address, form string) error {
	var fix string
	for _, m := range mistakes {
		if m.pattern.MatchString(address) {
			fix = m.fix
		}
	}
	return fmt.Errorf("%swrite it as %s, with special characters in the password percent-encoded", fix, form)
}

// ParsePostgresURL reads a URL or libpq's keywords, so that no error, now or on connecting, quotes the password.
// Connections that are made from it refuse a Postgres older than the major version least.
func ParsePostgresURL(address string, least int) (*pgxpool.Config, error) {
	const form = "postgres://user:password@host:5432/database"
	if address != "" && !postgresURL.MatchString(address) && (!keywords.MatchString(address) || !namesServer.MatchString(address)) {
		return nil, misspelt(address, form)
	}
	config, err := pgxpool.ParseConfig(address)
	if err != nil || misread(config.ConnConfig) {
		return nil, fmt.Errorf("%w, and check its options and certificate files", misspelt(address, form))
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

func parseRedisURL(address string) (rueidis.ClientOption, error) {
	option, err := rueidis.ParseURL(address)
	if err != nil || !redisURL.MatchString(address) || misreadRedis(address) {
		return option, fmt.Errorf("the Redis URL is not valid: %w",
			misspelt(address, "redis://user:password@host:6379/0 (rediss:// for TLS) or unix:///path/to/socket"))
	}
	return option, nil
}

func misreadRedis(address string) bool {
	u, err := url.Parse(address)
	switch {
	case err != nil:
		return true
	case u.Scheme == "unix":
		return u.Host != "" || u.Path == ""
	}
	// An @ that ended no user or password is what is left of a misread one.
	return u.Host == "" || strings.ContainsAny(u.Host, ",;=") || u.User == nil && strings.Contains(address, "@")
}
