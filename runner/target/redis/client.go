// Package redis holds what is particular to Redis as a server under test.
package redis

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/redis/rueidis"

	"locklab/runner/target"
	"locklab/runner/words"
)

// Name is what a conversation calls the server.
const Name = "Redis"

var scheme = regexp.MustCompile(`(?i)^((redis|valkey)s?|unix)://`)

func misread(address string) bool {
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

// Option parses the URL. Each connection is passed through wrap, if there is one.
func Option(address string, wrap func(net.Conn) net.Conn) (rueidis.ClientOption, error) {
	option, err := rueidis.ParseURL(address)
	if err != nil || !scheme.MatchString(address) || misread(address) {
		return option, fmt.Errorf("the Redis URL is not valid: %w",
			target.Misspelt(address, "redis://user:password@host:6379/0 (rediss:// for TLS) or unix:///path/to/socket"))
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

// Connect makes a client.
func Connect(option rueidis.ClientOption) (rueidis.Client, error) {
	client, err := rueidis.NewClient(option)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Redis: %w", err)
	}
	return client, nil
}

// Greeting is what a Redis says of itself.
type Greeting struct {
	Server  string // Redis or Valkey
	Version target.Version
	Cluster bool
}

// Greet sends HELLO, which any user may. Redis 6.0 wants a protocol with it, so it names the one in use.
func Greet(ctx context.Context, client rueidis.Client, option rueidis.ClientOption) (Greeting, error) {
	protocol := int64(3)
	if option.AlwaysRESP2 {
		protocol = 2
	}
	hello, err := client.Do(ctx, client.B().Hello().Protover(protocol).Build()).AsMap()
	said := func(key string) string {
		value := hello[key]
		text, _ := value.ToString()
		return text
	}
	return Greeting{words.Capital(said("server")), target.Version(said("version")), said("mode") == "cluster"}, err
}

// Failure says what an error from Redis means for the trial.
func Failure(err error) error {
	switch _, answered := rueidis.IsRedisErr(err); {
	case rueidis.IsRedisNil(err), answered && missingKey.MatchString(err.Error()):
		return fmt.Errorf("a key of the trial is gone from Redis, which may have restarted or evicted it: %w", err)
	// A blocked reader is told UNBLOCKED when its stream is replaced, and has only to ask again.
	case answered && !strings.HasPrefix(err.Error(), "UNBLOCKED"):
		return fmt.Errorf("a command failed in Redis: %w", err)
	}
	return fmt.Errorf("%w to Redis: %w", target.ErrLost, err)
}

// missingKey matches the errors of a script that read no stock, and of a reader whose stream has gone.
var missingKey = regexp.MustCompile(`compare nil|NOGROUP`)
