package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"locklab/runner/record"
	"locklab/runner/strategy"
	"locklab/runner/strategy/script"
)

// onSameTables is all of a strategy file but its buy, on the tables that the built-in strategies and pgbench get.
const onSameTables = `
def setup(sale):
    db.exec(%q)
    db.exec(%q)
    db.exec("INSERT INTO items (id, stock) VALUES (0, $1)", sale.stock)

def orders():
    return db.query("SELECT request, buyer, item, quantity FROM orders")

def stock():
    return db.query("SELECT stock FROM items")
`

const rowLock = `
def buy(order):
    db.exec("BEGIN")
    left = db.value(%q, order.item)
    if left < order.quantity:
        db.exec("ROLLBACK")
        return SOLD_OUT
    db.exec(%q, order.item, left - order.quantity)
    db.exec(%q, order.key, order.request, order.buyer, order.item, order.quantity)
    db.exec("COMMIT")
    return SOLD
`

const guardedUpdate = `
def buy(order):
    taken = db.exec(%q, order.key, order.request, order.buyer, order.item, order.quantity)
    return SOLD if taken else SOLD_OUT
`

// files is harness for strategy files, which take their statements from the strategies, as pgbench does.
func (b *bench) files(ctx context.Context) error {
	heading("Strategy files, with 50 clients sending the same statements")
	for _, f := range []struct {
		name, strategy, buy string
		statements          []string // a part of each
	}{
		{"row-lock", "pessimistic", rowLock, []string{"FOR UPDATE", "SET stock", "VALUES"}},
		{"guarded-update", "atomic", guardedUpdate, []string{"WITH"}},
	} {
		var statements []any
		for _, part := range slices.Concat([]string{"CREATE TABLE items", "CREATE TABLE orders"}, f.statements) {
			statements = append(statements, statement(f.strategy, part))
		}
		file, err := b.writeFile(f.name, fmt.Sprintf(onSameTables+f.buy, statements...))
		if err != nil {
			return err
		}
		if err := b.sameStatements(ctx, file, f.strategy); err != nil {
			return err
		}
	}
	return nil
}

// writeFile saves a strategy file, and returns the name by which to race it.
func (b *bench) writeFile(name, source string) (string, error) {
	name += script.Extension
	return name, os.WriteFile(filepath.Join(b.dir, name), []byte(source), 0o600)
}

// statement is the first that a strategy sends with this part in it, in a sale or else before it. Whatever
// is measured beside the strategy takes its statements from here, so that the two cannot drift apart.
func statement(id, part string) string {
	said := strategy.Find(id).Conversation()
	return statementAmong(slices.Concat(said.Sale, said.Setup), part)
}

func statementAmong(said []record.Message, part string) string {
	for _, m := range said {
		if strings.Contains(m.Text, part) {
			return m.Text
		}
	}
	return ""
}
