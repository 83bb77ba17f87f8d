package app

import (
	"context"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"

	"locklab/runner/arena"
	"locklab/runner/spec"
)

// Statement is SQL that is prepared on every connection before the clock starts.
type Statement struct {
	name, text string
}

// SQL declares a statement. It is written against the schema "sale", which stands for the trial's own.
func (a *App) SQL(text string) *Statement {
	s := &Statement{name: "s" + strconv.Itoa(len(a.statements)), text: a.arena.SQL(text)}
	if a.links.wiring.Pooler {
		s.name = s.text // pgx takes either
	}
	a.statements = append(a.statements, s)
	return s
}

// Statements returns the SQL that a design declares, so that another program can send the same.
func Statements(design Design, settings spec.Settings, name arena.Name) []string {
	a := &App{Settings: settings, arena: name, links: &Links{}}
	a.declareShared()
	design.Open(a)
	var texts []string
	for _, s := range a.statements {
		texts = append(texts, s.text)
	}
	return texts
}

func (a *App) declareShared() {
	a.insertOrder = a.SQL(`INSERT INTO sale.orders (key, request, buyer, item, quantity) VALUES ($1, $2, $3, $4, $5)`)
	if a.Settings.Resends > 0 {
		a.findOrder = a.SQL(`SELECT count(*) FROM sale.orders WHERE key = $1`)
	}
	if a.Settings.BystanderRate > 0 {
		a.bystander = a.SQL(`SELECT 1`)
	}
}

func (a *App) prepare(ctx context.Context, conn *pgx.Conn) error {
	if err := conn.DeallocateAll(ctx); err != nil {
		return err
	}
	for _, s := range a.statements {
		if _, err := conn.Prepare(ctx, s.name, s.text); err != nil {
			return fmt.Errorf("prepare the strategy's statements: %w", err)
		}
	}
	return nil
}
