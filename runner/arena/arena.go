package arena

import (
	"context"
	"fmt"
	"hash/crc32"
	"strings"

	"locklab/runner/spec"
)

// Name names an arena: it is the schema's name, and gives the key prefix.
type Name string

// redisMark ends the name of an arena that has keys. Whoever finds its schema knows to look for them.
const redisMark = "_r"

// SQL points a statement that is written against the schema "sale" at the arena's own.
func (n Name) SQL(text string) string { return strings.ReplaceAll(text, "sale.", string(n)+".") }

// Key names a Redis key or channel. The braces keep an arena in one slot of a cluster.
func (n Name) Key(name string) string {
	return "locklab:{" + strings.TrimPrefix(string(n), "locklab_") + "}:" + name
}

// LockSpace sets the arena's advisory locks apart, which are otherwise shared by the whole database.
func (n Name) LockSpace() int32 { return int32(crc32.ChecksumIEEE([]byte(n)) >> 1) }

// UsesRedis reports whether the arena may have keys.
func (n Name) UsesRedis() bool { return strings.HasSuffix(string(n), redisMark) }

// Layout is what a strategy needs beyond the tables sale.items and sale.orders.
type Layout struct {
	// Tables returns SQL to run once those two are seeded.
	Tables func(spec.Settings) string

	// NoBuyerConstraint leaves one_per_buyer to the strategy alone.
	NoBuyerConstraint bool

	Redis     bool
	Keys      Keys
	RedisSeed string // Lua that may use the variables prefix, items and stock

	// Where the stock lives, if not in sale.items: a query for rows of
	// (item, units left), or a Redis hash of the same.
	StockQuery, StockHash string
}

// Arena is the ground of one trial.
type Arena struct {
	Name     Name
	site     *Site
	layout   Layout
	settings spec.Settings
	hungUp   <-chan error // the end of the subscription that shows the arena's owner to be alive
}

// The ledger has no foreign key and the stock no CHECK: either would hide a
// bug. An order's key is the application's, and a resend may repeat it.
// Autovacuum is off because it would visit some trials and not others.
const tables = `
	CREATE TABLE sale.items (
		id      int PRIMARY KEY,
		stock   int NOT NULL,
		version bigint NOT NULL DEFAULT 0
	) WITH (autovacuum_enabled = false);
	CREATE TABLE sale.orders (
		key      bigint NOT NULL,
		request  int NOT NULL,
		buyer    int NOT NULL,
		item     int NOT NULL,
		quantity int NOT NULL,
		PRIMARY KEY (key, item)
	) WITH (autovacuum_enabled = false);
	INSERT INTO sale.items (id, stock) SELECT generate_series(0, %d - 1), %d;`

// Create seeds a fresh arena.
func (s *Site) Create(ctx context.Context, layout Layout, settings spec.Settings) (*Arena, error) {
	if err := s.stakeClaim(ctx); err != nil {
		return nil, err
	}
	s.arenas++
	name := Name(fmt.Sprintf("%s_%d", s.name, s.arenas))
	if layout.Redis {
		name += redisMark
	}
	a := &Arena{Name: name, site: s, layout: layout, settings: settings}
	if err := a.seed(ctx); err != nil {
		_ = a.Drop(ctx) // if this fails too, Tidy comes by later
		return nil, err
	}
	return a, nil
}

func (a *Arena) seed(ctx context.Context) error {
	sql := fmt.Sprintf("CREATE SCHEMA %s;"+tables, a.Name, a.settings.Items, a.settings.Stock)
	if a.settings.OnePerBuyer && !a.layout.NoBuyerConstraint {
		sql += `ALTER TABLE sale.orders ADD UNIQUE (buyer, item);`
	}
	if a.layout.Tables != nil {
		sql += a.layout.Tables(a.settings)
	}
	if err := a.site.exec(ctx, a.Name.SQL(sql)); err != nil {
		return fmt.Errorf("seed the trial's schema in Postgres: %w", err)
	}
	if !a.layout.Redis {
		return nil
	}
	client, err := a.site.redisClient()
	if err != nil {
		return err
	}
	if err = a.enrol(ctx, client); err == nil {
		err = a.seedKeys(ctx, client, "")
	}
	if err != nil {
		return fmt.Errorf("seed the trial's keys in Redis: %w", err)
	}
	return nil
}

// Drop removes the arena, even after ctx has ended.
func (a *Arena) Drop(ctx context.Context) error {
	ctx, cancel := afterwards(ctx)
	defer cancel()
	defer a.site.hangUp()
	_ = a.site.exec(ctx, "SELECT") // a connection that was cut off shows it only when used, and is then replaced
	if a.layout.Redis {
		if err := a.site.dropKeys(ctx, a.Name, a.inventory()); err != nil {
			return err
		}
	}
	return a.site.dropSchema(ctx, a.site.name, a.Name)
}

func (s *Site) dropKeys(ctx context.Context, name Name, v inventory) error {
	client, err := s.redisClient()
	if err == nil {
		err = strikeOff(ctx, client, name, v)
	}
	if err != nil {
		return fmt.Errorf("clean up in Redis: %w", err)
	}
	return nil
}

func (s *Site) dropSchema(ctx context.Context, site string, name Name) error {
	err := s.evict(ctx, site)
	if err == nil {
		err = s.exec(ctx, fmt.Sprintf("DROP SCHEMA IF EXISTS %s CASCADE", name))
	}
	if err != nil {
		return fmt.Errorf("clean up in Postgres: %w", err)
	}
	return nil
}
