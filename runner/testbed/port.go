package testbed

import (
	"errors"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
)

// FreePort returns a port on 127.0.0.1 at which a server may listen, and which the system gives to nobody else until the test ends.
//
// A socket holds it without listening. A listener that is closed again would not do: the port could be handed
// out anew, and a process that another test is just starting keeps the listener open for a moment.
func FreePort(tb testing.TB) string {
	tb.Helper()
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		tb.Fatal(err)
	}
	unix.CloseOnExec(fd)
	tb.Cleanup(func() { _ = unix.Close(fd) })
	err = errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, unnamed := unix.Getsockname(fd)
	if err = errors.Join(err, unnamed); err != nil {
		tb.Fatal(err)
	}
	return strconv.Itoa(bound.(*unix.SockaddrInet4).Port)
}
