package target

import (
	"crypto/tls"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// The oldest major versions that locklab works with.
const (
	LeastPostgres      = 13
	LeastStorePostgres = 14 // the queue's session sets idle_session_timeout
	LeastMySQL         = 8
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

// Misspelt says how to write an address. The drivers take much that is no address of theirs, and
// then connect to their default server. Their errors quote the text, in which they cannot find the
// password to hide it. So only known forms reach them, and this error repeats none of the text.
func Misspelt(address, form string) error {
	var fix string
	for _, m := range mistakes {
		if m.pattern.MatchString(address) {
			fix = m.fix
		}
	}
	return fmt.Errorf("%swrite it as %s, with special characters in the password percent-encoded", fix, form)
}

// Transport names the kind of a connection.
func Transport(conn net.Conn) string {
	switch conn.(type) {
	case *tls.Conn:
		return "TLS"
	case *net.UnixConn:
		return "unix socket"
	default:
		return "TCP"
	}
}

// MedianMS times a step a few times.
func MedianMS(step func() error) (float64, error) {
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
