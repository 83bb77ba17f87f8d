//go:build !linux

package instance

import "syscall"

// childAttributes keep the terminal's Ctrl-C from a child. Its own process group
// also ends it if the parent dies while it is frozen: a stopped, orphaned group gets SIGHUP.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
