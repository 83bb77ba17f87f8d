// Package space gives each trial a schema and a key prefix of its own on the
// servers under test, which it seeds, reads back and removes.
package space

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"locklab/runner/history"
	"locklab/runner/load"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/mysql"
	"locklab/runner/target/postgres"
	"locklab/runner/target/redis"
)

// Owner is one run's own connections to the servers. Its spaces carry its name.
type Owner struct {
	Name      string // also names its instances' connections
	Servers   target.Servers
	Databases map[spec.Database]target.Admin // those that it has connected to
	Redis     *redis.Admin

	queue  string // begins the name of every owner in the same queue
	spaces int
}

// runMark ends an owner's name. It lets whoever knows a run find its connections, and tells nobody else the run's id.
func runMark(run string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(run))) }

// Connect connects to some databases on behalf of a run, or else to Postgres. Redis is left until something needs it.
func Connect(ctx context.Context, servers target.Servers, run string, databases ...spec.Database) (*Owner, error) {
	queue := fmt.Sprintf("locklab_%.4x", sha256.Sum256([]byte(servers.Queue)))
	o := &Owner{Name: queue + runMark(run), Servers: servers, Databases: map[spec.Database]target.Admin{}, Redis: &redis.Admin{URL: servers.RedisURL}, queue: queue}
	if len(databases) == 0 {
		databases = []spec.Database{spec.Postgres}
	}
	for _, d := range databases {
		var err error
		if d == spec.MySQL {
			o.Databases[d], err = mysql.Connect(ctx, servers.MySQLURL, o.Name)
		} else {
			o.Databases[d], err = postgres.Connect(ctx, servers.PostgresURL, o.Name)
		}
		if err != nil {
			o.Close(ctx)
			return nil, err
		}
	}
	return o, nil
}

// afterwards bounds work that goes on after a run's context has ended.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
}

// Close disconnects.
func (o *Owner) Close(ctx context.Context) {
	ctx, cancel := afterwards(ctx)
	defer cancel()
	for _, db := range o.Databases {
		db.Close(ctx)
	}
	o.Redis.Close()
}

// Capacity is what a database has room for. Runs in the same queue take turns, and do not count.
func (o *Owner) Capacity(ctx context.Context, d spec.Database) (target.Capacity, error) {
	return o.Databases[d].Capacity(ctx, o.queue)
}

// CutOff ends the database connections of another process's run, on which its
// instances give up. Its claim stays, so its space is still its own to remove.
func (o *Owner) CutOff(ctx context.Context, run string) (err error) {
	for _, db := range o.Databases {
		err = errors.Join(err, db.CutOff(ctx, runMark(run)))
	}
	return err
}

// Tidy removes from a database the spaces of owners that died. A live one holds its claim and is left alone.
func (o *Owner) Tidy(ctx context.Context, d spec.Database) error {
	names, err := o.Databases[d].Schemas(ctx)
	for _, name := range names {
		err = errors.Join(err, o.dropIfDead(ctx, o.Databases[d], name))
	}
	return err
}

func (o *Owner) dropIfDead(ctx context.Context, db target.Admin, name target.Name) error {
	owner, registered := name.Owner()
	if owner == "" {
		return nil
	}
	if dead, err := db.Dead(ctx, owner); err != nil || !dead {
		return err
	}
	switch {
	case !strings.HasSuffix(string(name), target.RedisMark):
	case o.Redis.URL != "":
		if err := o.Redis.DropDead(ctx, name, registered); err != nil {
			return err
		}
	case !registered: // only its schema can lead a later run to its keys
		return nil
	}
	return db.DropSchema(ctx, name)
}

// Space is one trial's schema and keys.
type Space struct {
	Name     target.Name
	Setup    []record.Message // what made and filled them
	Database target.Admin

	layout   target.Layout
	settings spec.Settings
	keys     *redis.Space // nil unless the layout uses Redis
}

// longestOverrun is more than a trial can take beyond its timeout.
const longestOverrun = time.Hour

// Create seeds a fresh space.
func (o *Owner) Create(ctx context.Context, layout target.Layout, settings spec.Settings) (_ *Space, err error) {
	db := o.Databases[settings.Database]
	if err := db.Claim(ctx, 0); err != nil {
		return nil, err
	}
	o.spaces++
	layout.Holds = settings.Hold > 0
	s := &Space{Name: target.Name(fmt.Sprintf("%s_%d", o.Name, o.spaces)), Database: db, layout: layout, settings: settings}
	if layout.Redis {
		s.Name += target.RedisMark
		s.keys = o.Redis.Space(s.Name, layout, settings)
	}
	if s.Setup, err = db.CreateSchema(ctx, s.Name, layout, settings); err == nil && layout.Redis {
		s.Setup = append(s.Setup, s.keys.Setup()...)
		err = s.keys.Create(ctx, settings.Hold+settings.Timeout+longestOverrun)
	}
	if err != nil {
		_ = s.Drop(ctx) // if this fails too, Tidy comes by later
		return nil, err
	}
	return s, nil
}

// PrepareLoss keeps the keys as they are now, if Redis is to fall back to that.
func (s *Space) PrepareLoss(ctx context.Context, traffic load.Traffic) error {
	if s.keys == nil || !s.settings.RedisLoss {
		return nil
	}
	return s.keys.PrepareLoss(ctx, traffic)
}

// Snapshot reads the stock and the ledger; expected is about how many rows that has.
func (s *Space) Snapshot(ctx context.Context, expected int) (history.Snapshot, error) {
	snapshot := history.Snapshot{Stock: make([]int64, s.settings.Items), Orders: make([]history.Order, 0, expected)}
	err := s.Database.Read(ctx, s.Name, s.layout, &snapshot)
	if err == nil && s.keys != nil {
		err = s.keys.ReadStock(ctx, snapshot.Stock)
	}
	return snapshot, err
}

// Drop removes the space, even after ctx has ended.
func (s *Space) Drop(ctx context.Context) error {
	ctx, cancel := afterwards(ctx)
	defer cancel()
	if s.keys != nil {
		if err := s.keys.Drop(ctx); err != nil {
			return err
		}
	}
	return s.Database.DropSchema(ctx, s.Name)
}
