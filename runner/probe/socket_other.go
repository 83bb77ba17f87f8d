//go:build !linux

package probe

import "net"

// quiet does nothing here: only Linux lets a program make raw system calls.
func quiet(conn net.Conn) net.Conn { return conn }
