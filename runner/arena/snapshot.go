package arena

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"

	"locklab/runner/history"
)

// Snapshot reads the stock and the ledger; expected is about how many rows that has.
func (a *Arena) Snapshot(ctx context.Context, expected int) (history.Snapshot, error) {
	snapshot := history.Snapshot{Stock: make([]int64, a.settings.Items), Orders: make([]history.Order, 0, expected)}
	conn, err := a.site.conn(ctx)
	if err != nil {
		return snapshot, err
	}
	err = pgx.BeginFunc(ctx, conn, func(pgx.Tx) error {
		// A dead instance's last statement may still be on its way to a commit.
		// Every sale writes the ledger, so this waits for it and keeps later ones out.
		if _, err := conn.Exec(ctx, a.Name.SQL(`SET LOCAL lock_timeout = '30s'; LOCK sale.orders IN SHARE MODE`)); err != nil {
			return err
		}
		if err := a.readStock(ctx, conn, snapshot.Stock); err != nil {
			return err
		}
		snapshot.Orders, err = a.readOrders(ctx, conn, snapshot.Orders)
		return err
	})
	if err != nil {
		return snapshot, fmt.Errorf("read the stock and the ledger: %w", err)
	}
	return snapshot, a.stillEnrolled()
}

func (a *Arena) readStock(ctx context.Context, conn *pgx.Conn, stock []int64) error {
	if a.layout.StockHash != "" {
		return a.readStockHash(ctx, stock)
	}
	rows, _ := conn.Query(ctx, a.Name.SQL(cmp.Or(a.layout.StockQuery, `SELECT id, stock FROM sale.items`)))
	var item, left int64
	_, err := pgx.ForEachRow(rows, []any{&item, &left}, func() error {
		stock[item] = left
		return nil
	})
	return err
}

func (a *Arena) readStockHash(ctx context.Context, stock []int64) error {
	client, err := a.site.redisClient()
	if err != nil {
		return err
	}
	left, err := client.Do(ctx, client.B().Hgetall().Key(a.Name.Key(a.layout.StockHash)).Build()).AsIntMap()
	if err != nil {
		return fmt.Errorf("from Redis: %w", err)
	}
	for item := range stock {
		units, found := left[strconv.Itoa(item)]
		if !found {
			return fmt.Errorf("the stock of item %d is gone from Redis: it restarted or evicted the key", item)
		}
		stock[item] = units
	}
	return nil
}

// readOrders decodes binary rows itself: there may be millions, and a user is waiting.
func (a *Arena) readOrders(ctx context.Context, conn *pgx.Conn, orders []history.Order) ([]history.Order, error) {
	rows := conn.PgConn().ExecParams(ctx, a.Name.SQL(`SELECT request, item, quantity FROM sale.orders`),
		nil, nil, nil, []int16{pgx.BinaryFormatCode})
	for rows.NextRow() {
		row := rows.Values()
		column := func(i int) int32 { return int32(binary.BigEndian.Uint32(row[i])) }
		orders = append(orders, history.Order{Request: column(0), Item: column(1), Quantity: column(2)})
	}
	_, err := rows.Close()
	return orders, err
}

// Blockers maps each of the site's backends that waits for a lock to one that is in its way.
func (s *Site) Blockers(ctx context.Context) (map[int64]int64, error) {
	conn, err := s.lookout(ctx)
	if err != nil {
		return nil, err
	}
	rows, _ := conn.Query(ctx, `
		SELECT pid, coalesce((pg_blocking_pids(pid))[1], 0) FROM pg_stat_activity
		WHERE application_name = $1 AND wait_event_type = 'Lock'`, pgx.QueryExecModeSimpleProtocol, s.name)
	blockers := map[int64]int64{}
	var waiter, blocker int64
	_, err = pgx.ForEachRow(rows, []any{&waiter, &blocker}, func() error {
		blockers[waiter] = blocker
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("ask Postgres who waits for whom: %w", err)
	}
	return blockers, nil
}
