package instance

import "syscall"

// childAttributes keep the terminal's Ctrl-C from a child, and end it with the
// parent even while it is frozen and cannot notice that its input has closed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
