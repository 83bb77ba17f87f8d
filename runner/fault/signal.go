package fault

import (
	"os"
	"os/signal"
	"syscall"
)

// Freeze stops this whole process until another sends it SIGCONT.
func Freeze() {
	// A signal to oneself may land a little after Kill returns; the caller must
	// not get its write out in that time.
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // a process may always signal itself
	<-continued
}

// Die kills this process as kill -9 does.
func Die() {
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL) // as in Freeze
	select {}
}
