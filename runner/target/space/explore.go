package space

import (
	"context"
	"net"

	"locklab/runner/history"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/mysql"
	"locklab/runner/target/postgres"
	"locklab/runner/target/redis"
)

// Scratch is an explorer's hold on a space that the run's own process has made, and will drop.
type Scratch struct {
	Database target.Scratch
	Keys     *redis.Scratch // nil unless the layout uses Redis

	settings spec.Settings
}

// OpenScratch connects.
func OpenScratch(ctx context.Context, servers target.Servers, name target.Name, layout target.Layout, settings spec.Settings) (_ *Scratch, err error) {
	s := &Scratch{settings: settings}
	layout.Holds = settings.Hold > 0
	if settings.Database == spec.MySQL {
		s.Database, err = mysql.OpenScratch(ctx, servers.MySQLURL, name, layout)
	} else {
		s.Database, err = postgres.OpenScratch(ctx, servers.PostgresURL, name, layout)
	}
	if err == nil && layout.Redis {
		s.Keys, err = redis.OpenScratch((&redis.Admin{URL: servers.RedisURL}).Space(name, layout, settings))
	}
	return s, err
}

// Renew seeds the space afresh, with so much of each item.
func (s *Scratch) Renew(ctx context.Context, stock int) error {
	s.settings.Stock = stock
	if err := s.Database.Renew(ctx, s.settings); err != nil || s.Keys == nil {
		return err
	}
	return s.Keys.Renew(ctx, stock)
}

// Keep notes the space as it is now, and reports whether Restore can bring that back.
func (s *Scratch) Keep(ctx context.Context) (bool, error) {
	if s.Keys != nil {
		if err := s.Keys.Keep(ctx); err != nil {
			return false, err
		}
	}
	return s.Database.Keep(ctx)
}

// Restore brings it back.
func (s *Scratch) Restore(ctx context.Context) error {
	if s.Keys != nil {
		if _, err := s.Keys.Restore(ctx); err != nil {
			return err
		}
	}
	return s.Database.Restore(ctx)
}

// Snapshot reads the stock and the ledger of a built-in layout.
func (s *Scratch) Snapshot(ctx context.Context) (history.Snapshot, error) {
	snapshot := history.Snapshot{Stock: make([]int64, s.settings.Items)}
	err := s.Database.Read(ctx, &snapshot)
	if err == nil && s.Keys != nil {
		err = s.Keys.ReadStock(ctx, snapshot.Stock)
	}
	return snapshot, err
}

// Relay returns a function that relays one connection to a database under test.
func Relay(servers target.Servers, d spec.Database) (func(client net.Conn, hold func(*target.Held)), error) {
	if d == spec.MySQL {
		return mysql.NewRelay(servers.MySQLURL)
	}
	return postgres.NewRelay(servers.PostgresURL)
}
