package probe

import (
	"io"
	"net"
	"syscall"
	"unsafe"
)

// quiet makes a socket's reads and writes bypass the scheduler's bookkeeping
// for system calls, which they do not need, since they never block. That
// bookkeeping wakes the runtime's monitor thread whenever the process has been
// idle, which under a contended lock is before every statement, and the thread
// then competes with the server under test for a core.
func quiet(conn net.Conn) net.Conn {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return conn
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return conn
	}
	return &quietSocket{conn, raw}
}

type quietSocket struct {
	net.Conn
	raw syscall.RawConn
}

func (s *quietSocket) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := transfer(s.raw.Read, syscall.SYS_READ, p)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (s *quietSocket) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = transfer(s.raw.Write, syscall.SYS_WRITE, p[written:])
		written += n
	}
	return written, err
}

// transfer makes one system call, once the network poller says that it can be made.
func transfer(whenReady func(func(fd uintptr) bool) error, call uintptr, p []byte) (int, error) {
	var n uintptr
	var errno syscall.Errno
	err := whenReady(func(fd uintptr) bool {
		for errno = syscall.EINTR; errno == syscall.EINTR; {
			n, _, errno = syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
		}
		return errno != syscall.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, errno
	}
	return int(n), nil
}
