package arena

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/redis/rueidis"

	"locklab/runner/words"
)

// The oldest major versions that locklab works with.
const (
	LeastPostgres      = 13
	LeastStorePostgres = 14 // the queue's session sets idle_session_timeout
	LeastRedis         = 6
)

// Version is a server's release, as it writes it: 7.0.15, or 18beta1.
type Version string

var number = regexp.MustCompile(`\d+`)

// AtLeast compares the version with a major number and as many more as are given.
func (v Version) AtLeast(least ...int) bool {
	var numbers []int
	for _, digits := range number.FindAllString(string(v), len(least)) {
		n, _ := strconv.Atoi(digits) // too long a number gives the largest
		numbers = append(numbers, n)
	}
	return slices.Compare(numbers, least) >= 0
}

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
		if version := conn.ParameterStatus("server_version"); version != "" && !Version(version).AtLeast(least) {
			return TooOld{number.FindString(version), least}
		}
		return nil
	}
}

// Greeting is what a Redis says of itself.
type Greeting struct {
	Server  string // Redis or Valkey
	Version Version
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
	return Greeting{words.Capital(said("server")), Version(said("version")), said("mode") == "cluster"}, err
}
