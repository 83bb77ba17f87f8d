package script

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"locklab/runner/history"
	"locklab/runner/probe"
)

// outside calls a function before or after the sale, where any error ends the run.
func (p *program) outside(t *probe.Task, function string, args ...starlark.Value) starlark.Value {
	const stepsForEach = 1000
	s := p.app.Settings
	c := p.newCaller(t)
	returned, err := c.call(function, maxSteps+stepsForEach*uint64(s.Requests*s.Basket+s.Items*(1+s.Stock)), args...)
	if err != nil {
		c.fail(err)
	}
	return returned
}

// SetUp makes and fills the file's tables and keys.
func (p *program) SetUp(t *probe.Task) {
	s := p.app.Settings
	items := make([]starlark.Value, s.Items)
	for i := range items {
		items[i] = starlark.MakeInt(i)
	}
	p.outside(t, "setup", starlarkstruct.FromStringDict(starlark.String("sale"), starlark.StringDict{
		"stock": starlark.MakeInt(s.Stock), "items": starlark.NewList(items), "one_per_buyer": starlark.Bool(s.OnePerBuyer),
		"hold_ms": starlark.MakeInt64(s.Hold.Milliseconds()),
	}))
}

// Read reads the orders and the stock.
func (p *program) Read(t *probe.Task) (books history.Books) {
	s := p.app.Settings
	for row := range p.rowsOf("orders", p.outside(t, "orders")) {
		row.refuseDoubt()
		books.Rows = append(books.Rows, history.Row{
			Buyer: row.number("buyer", needed), Request: row.number("request", history.Nobody),
			Item: row.number("item", history.Nobody), Quantity: row.number("quantity", 1), State: row.state(),
		})
	}
	if !p.globals.Has("stock") {
		return books
	}
	// An item may have several rows, or none: a count of rows has no group for what is sold out.
	books.Stock = make([]int64, s.Items)
	onlyItem := int32(needed)
	if s.Items == 1 {
		onlyItem = 0
	}
	for row := range p.rowsOf("stock", p.outside(t, "stock")) {
		item := row.number("item", onlyItem)
		if item < 0 || int(item) >= s.Items {
			p.blame("stock", "returned a row for item %d, and the sale's items are 0 to %d", item, s.Items-1)
		}
		books.Stock[item] += int64(row.number("stock", needed))
	}
	return books
}

// Sweep calls background, which stopped with the sale, and leaves a service a moment.
func (p *program) Sweep(t *probe.Task) {
	if p.globals.Has("background") {
		p.background(p.newCaller(t))
	}
	time.Sleep(20 * time.Millisecond)
}

// Check returns a sentence for each of the file's own rules that is broken.
func (p *program) Check(t *probe.Task) (broken []string) {
	if !p.globals.Has("check") {
		return nil
	}
	switch returned := p.outside(t, "check").(type) {
	case starlark.NoneType:
	case starlark.String:
		if returned != "" {
			broken = append(broken, string(returned))
		}
	case starlark.Iterable:
		for value := range starlark.Elements(returned) {
			sentence, is := starlark.AsString(value)
			if !is {
				p.blame("check", "returned %s in its list, which must hold a sentence for each rule that is broken", brief(value))
			}
			broken = append(broken, sentence)
		}
	default:
		p.blame("check", "returned %s, and must return a list with a sentence for each rule that is broken", brief(returned))
	}
	return broken
}

// entry is a row or dict that one of the file's functions returned.
type entry struct {
	*program
	function string
	value    starlark.Mapping
}

func (p *program) rowsOf(function string, returned starlark.Value) func(yield func(entry) bool) {
	return func(yield func(entry) bool) {
		list, is := returned.(starlark.Iterable)
		if _, single := returned.(starlark.Mapping); single || !is {
			p.blame(function, "returned %s, and must return a list of rows or dicts", brief(returned))
		}
		for value := range starlark.Elements(list) {
			row, is := value.(starlark.Mapping)
			if !is {
				p.blame(function, "returned %s in its list, which must hold rows or dicts", brief(value))
			}
			if !yield(entry{p, function, row}) {
				return
			}
		}
	}
}

// refuseDoubt ends the run for an order that could be read in two ways, one of which would give a wrong verdict.
func (e entry) refuseDoubt() {
	column := func(name string) (starlark.Value, bool) {
		value, found, _ := e.value.Get(starlark.String(name)) // a string is always a valid key
		return value, found
	}
	if _, found := column("quantity"); found {
		return
	}
	if e.app.Settings.Quantity > 1 {
		e.blame(e.function, "returned a row without quantity, which could stand for one unit or for %d; add that column", e.app.Settings.Quantity)
	}
	for _, name := range []string{"qty", "units"} {
		if units, found := column(name); found && text(units) != "1" {
			e.blame(e.function, "returned a row with %s and no quantity; name the column so, as in SELECT %[1]s AS quantity", name)
		}
	}
}

// state reads where an order stands. Without holds, every row counts as an order.
func (e entry) state() history.State {
	value, found, _ := e.value.Get(starlark.String("state")) // a string is always a valid key
	found = found && value != starlark.None
	state, known := states[strings.ToLower(strings.TrimSpace(text(cmp.Or[starlark.Value](value, starlark.None))))]
	switch holds := e.app.Settings.Hold > 0; {
	case holds && !found:
		e.blame(e.function, "returned a row without state: %s; under hold it must be %s", brief(e.value), stateWords)
	case holds && !known:
		e.blame(e.function, "returned a row whose state is %s; have it give %s, as with CASE", brief(value), stateWords)
	case !holds && found && (!known || state == history.Released):
		e.blame(e.function, "returned a row whose state is %s; every row counts as an order, so leave out those that are none, and that column", brief(value))
	case !holds:
		return history.Paid
	}
	return state
}

// states has only words that cannot be mistaken: a shop's "pending" or "confirmed" could be either of two.
var states = map[string]history.State{
	"held": history.Held, "paid": history.Paid, "released": history.Released,
	"expired": history.Released, "cancelled": history.Released, "canceled": history.Released, "failed": history.Released,
}

const stateWords = "held, paid, or one of released, expired, cancelled and failed"

// needed stands for the default of a column that has none.
const needed = math.MinInt32

// number reads a column. Redis and many services give numbers as text.
func (e entry) number(column string, absent int32) int32 {
	value, found, _ := e.value.Get(starlark.String(column)) // a string is always a valid key
	switch {
	case !found && absent == needed:
		e.blame(e.function, "returned a row without %[1]s: %s; name the column so, as in SELECT … AS %[1]s", column, brief(e.value))
	case !found, value == starlark.None && absent != needed:
		return absent
	}
	if whole, is := value.(starlark.Int); is {
		if n, err := starlark.AsInt32(whole); err == nil {
			return int32(n)
		}
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(text(value)), 64)
	if err != nil || n != float64(int32(n)) {
		e.blame(e.function, "returned %s as a row's %s, which must be the whole number that locklab gave", brief(value), column)
	}
	return int32(n)
}
