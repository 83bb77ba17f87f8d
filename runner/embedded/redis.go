package embedded

import (
	"context"
	"net"
)

type redis struct {
	files    layout
	children *processGroup
}

func (r redis) launch(ctx context.Context) (*process, error) {
	program, err := findRedis(ctx)
	if err != nil {
		return nil, err
	}
	cmd := r.children.command(ctx, program,
		"--port", "0",
		"--unixsocket", r.files.redisSocket(),
		"--tcp-backlog", "4096", // a full queue refuses a unix socket's callers instead of delaying them
		"--dir", r.files.socketDir(),
		"--save", "",
		"--appendonly", "no",
		"--loglevel", "warning",
	)
	// It has nothing to save, and would take up to 100 ms to notice a gentler signal.
	cmd.Cancel = func() error { return cmd.Process.Kill() }
	return r.children.start(cmd, "redis.log")
}

func (r redis) ping(ctx context.Context) error {
	// Redis has nothing to load, so it serves as soon as it listens.
	conn, err := new(net.Dialer).DialContext(ctx, "unix", r.files.redisSocket())
	if err != nil {
		return err
	}
	return conn.Close()
}
