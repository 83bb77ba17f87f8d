package batch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// MySQL cannot write two tables in one statement, so a sale is several, sent together. It has no arrays,
// so lists go as JSON. A sale reads only the rows that it locks, so no isolation level changes what it does.
// The tables' unique keys find the orders that were sold before.
const (
	// demandTable has a row for each item: the units wanted, and the most stock at which the refusals are right.
	demandTable = `JSON_TABLE(?, '$[*]' COLUMNS (item int PATH '$[0]', wanted bigint PATH '$[1]', ceiling bigint PATH '$[2]')) d`

	// MySQL refuses to lock a JSON_TABLE. MariaDB has no OF, and takes this for a comment.
	forUpdate = `FOR UPDATE /*!80001 OF s */`

	takeOne = `
		UPDATE {stock} s SET stock = stock - ? WHERE {item} = ?{own} AND stock BETWEEN ? AND ?;
		SET @sold = ROW_COUNT() > 0;
		INSERT INTO {schema}orders ("key", line, request, buyer, item, quantity)
		SELECT k, 0, r, b, ?, q FROM JSON_TABLE(?, '$[*]' COLUMNS (
			k bigint PATH '$[0]', r int PATH '$[1]', b int PATH '$[2]', q int PATH '$[3]'
		)) o WHERE @sold`

	andOwn = `, COALESCE((SELECT stock FROM {stock} s WHERE item = ?{own}), 0) AS own`

	// The items come sorted, and STRAIGHT_JOIN locks them in that order.
	takeMany = `
		SELECT COUNT(*) = ? INTO @sold FROM ` + demandTable + `
		STRAIGHT_JOIN {stock} s FORCE INDEX (PRIMARY) ON {item} = d.item{own} WHERE stock BETWEEN wanted AND ceiling ` + forUpdate + `;
		UPDATE ` + demandTable + `
		STRAIGHT_JOIN {stock} s FORCE INDEX (PRIMARY) ON {item} = d.item{own} SET stock = stock - wanted WHERE @sold;` + insertLines

	// gather takes from all the shares of each item, and spreads what is left evenly over them.
	gather = `
		SELECT JSON_ARRAYAGG(JSON_ARRAY(item, rest, shares, lowest)) INTO @rests FROM (
			SELECT d.item, SUM(stock) - wanted AS rest, COUNT(*) AS shares, MIN(share) AS lowest FROM ` + demandTable + `
			STRAIGHT_JOIN {stock} s FORCE INDEX (PRIMARY) ON s.item = d.item
			GROUP BY d.item, wanted, ceiling HAVING SUM(stock) BETWEEN wanted AND ceiling ` + forUpdate + `
		) enough;
		SET @sold = JSON_LENGTH(@rests) <=> ?;
		UPDATE JSON_TABLE(@rests, '$[*]' COLUMNS (
			item int PATH '$[0]', rest bigint PATH '$[1]', shares int PATH '$[2]', lowest int PATH '$[3]'
		)) d STRAIGHT_JOIN {stock} s FORCE INDEX (PRIMARY) ON s.item = d.item
		SET stock = rest DIV shares + IF(share = lowest, rest MOD shares, 0) WHERE @sold;` + insertLines

	insertLines = `
		INSERT INTO {schema}orders ("key", line, request, buyer, item, quantity)
		SELECT k, l, r, b, i, q FROM JSON_TABLE(?, '$[*]' COLUMNS (
			k bigint PATH '$[0]', r int PATH '$[1]', b int PATH '$[2]', q int PATH '$[3]', i int PATH '$[4]', l int PATH '$[5]'
		)) o WHERE @sold`

	// look reads the stock and the earlier orders as of one moment. Outside a transaction it locks nothing, even at SERIALIZABLE.
	look = `
		SELECT (
			SELECT JSON_ARRAYAGG(JSON_ARRAY(n, (SELECT SUM(stock) FROM {stock} s WHERE {item} = d.item)))
			FROM JSON_TABLE(?, '$[*]' COLUMNS (n FOR ORDINALITY, item int PATH '$[0]')) d
		) AS stock, COUNT(*) AS found, COALESCE(JSON_ARRAYAGG(JSON_ARRAY("key", request, buyer, item, quantity)), '[]') AS earlier FROM (
			SELECT o.* FROM JSON_TABLE(?, '$[*]' COLUMNS (k bigint PATH '$')) w
			STRAIGHT_JOIN {schema}orders o FORCE INDEX (PRIMARY) ON o."key" = k{buyers}
		) e`

	lookByBuyer = `
			UNION ALL
			SELECT o.* FROM JSON_TABLE(?, '$[*]' COLUMNS (b int PATH '$[2]', i int PATH '$[4]')) w
			STRAIGHT_JOIN {schema}orders o ON buyer = b AND item = i`
)

// mysql sells in one round trip while nobody is refused, and otherwise looks first.
type mysql struct {
	sharded                    bool
	one, many, gather, lookSQL string

	due     bool // a look, before the next sale
	wary    bool // the last look answered somebody, so the next batch begins with one
	tooFew  bool // the last sale found too little
	scratch []byte
}

func newMySQL(o Options) *mysql {
	schema, table, item, own, ownLeft, buyers := "", "items", "s.id", "", "", ""
	if o.Schema != "" {
		schema = "`" + strings.ReplaceAll(o.Schema, "`", "``") + "`."
	}
	if o.Sharded {
		table, item, own, ownLeft = "shares", "s.item", fmt.Sprint(" AND share = ", o.Share), andOwn
	}
	if o.OnePerBuyer {
		buyers = lookByBuyer
	}
	fill := strings.NewReplacer("{schema}", schema, "{stock}", schema+table, "{item}", item, "{own}", own, `"`, "`").Replace
	sale := func(statements, more string) string {
		if statements += ";\n\t\tSELECT @sold AS sold" + more; o.Work == nil {
			statements = "\n\t\tSTART TRANSACTION;" + statements + ";\n\t\tCOMMIT"
		}
		return fill(statements)
	}
	return &mysql{
		sharded: o.Sharded, one: sale(takeOne, ownLeft), many: sale(takeMany, ""), gather: sale(gather, ""),
		lookSQL: fill(strings.Replace(look, "{buyers}", buyers, 1)),
	}
}

func (k *mysql) look(ctx context.Context, c Conn, p *plan) (bool, error) {
	// No unique key would tell that a refused order was sold before.
	if unchecked := len(p.otherKeys) > 0 && len(p.stock) == 0; !k.due && !unchecked {
		return false, nil
	}
	keys, _ := json.Marshal(append(append([]int64{}, p.keys...), p.otherKeys...)) // numbers cannot fail
	args := []any{k.demand(p), string(keys)}
	if p.onePerBuyer {
		args = append(args, k.lines(p))
	}
	var stockJSON, earlierJSON string
	var found int
	if err := c.QueryRow(ctx, k.lookSQL, args...).Scan(&stockJSON, &found, &earlierJSON); err != nil {
		return true, err
	}
	var numbered [][2]*int64
	var earlier [][]int64
	if json.Unmarshal([]byte(stockJSON), &numbered) != nil || len(numbered) != len(p.items) ||
		json.Unmarshal([]byte(earlierJSON), &earlier) != nil || len(earlier) != found {
		return true, errors.New("the list of stock or of earlier orders is cut off: raise group_concat_max_len")
	}
	stock := make([]*int64, len(p.items))
	for _, pair := range numbered {
		stock[*pair[0]-1] = pair[1]
	}
	open := len(p.open)
	p.learn(stock, earlier)
	k.wary, k.due = len(p.open) < open, len(p.open) == 0
	return true, nil
}

func (k *mysql) take(ctx context.Context, c Conn, p *plan) (sold bool, err error) {
	switch {
	case k.sharded && (k.tooFew || p.short):
		err = c.QueryRow(ctx, k.gather, k.demand(p), len(p.items), k.lines(p)).Scan(&sold)
	case len(p.items) > 1:
		demand := k.demand(p)
		err = c.QueryRow(ctx, k.many, len(p.items), demand, demand, k.lines(p)).Scan(&sold)
	default:
		orders := k.list(len(p.rows), func(b []byte, i int) []byte {
			return appendNumbers(b, p.keys[i], int64(p.requests[i]), int64(p.buyers[i]), int64(p.quantities[i]))
		})
		var own int64
		args, into := []any{p.wanted[0], p.items[0], p.wanted[0], p.ceilings[0], p.items[0], orders}, []any{&sold}
		if k.sharded {
			args, into = append(args, p.items[0]), append(into, &own)
		}
		if err = c.QueryRow(ctx, k.one, args...).Scan(into...); err == nil && !sold && p.cutTo(own) {
			return false, nil
		}
	}
	k.tooFew, k.due = !sold && err == nil, !sold || k.wary
	return sold, err
}

func (*mysql) state(err error) string { return mysqlState(err) }

func (k *mysql) demand(p *plan) string {
	return k.list(len(p.items), func(b []byte, i int) []byte { return appendNumbers(b, int64(p.items[i]), p.wanted[i], p.ceilings[i]) })
}

// lines numbers each order's rows from 0, so that any two orders with one key collide on the primary key.
func (k *mysql) lines(p *plan) string {
	return k.list(len(p.rows), func(b []byte, i int) []byte {
		r, line := p.rows[i], int64(0)
		for _, other := range r.order.Lines {
			if other.Item < r.Item {
				line++
			}
		}
		return appendNumbers(b, r.order.Key, int64(r.order.Request), int64(r.order.Buyer), int64(r.Quantity), int64(r.Item), line)
	})
}

// list writes a JSON array of n elements.
func (k *mysql) list(n int, element func(b []byte, i int) []byte) string {
	k.scratch = appendArray(k.scratch[:0], n, element)
	return string(k.scratch)
}

func appendNumbers(b []byte, numbers ...int64) []byte {
	return appendArray(b, len(numbers), func(b []byte, i int) []byte { return strconv.AppendInt(b, numbers[i], 10) })
}

func appendArray(b []byte, n int, element func(b []byte, i int) []byte) []byte {
	b = append(b, '[')
	for i := range n {
		if i > 0 {
			b = append(b, ',')
		}
		b = element(b, i)
	}
	return append(b, ']')
}
