package target

import (
	"testing"

	"locklab/runner/history"
)

func TestAStatementsMeaningIsReadFromItsForm(t *testing.T) {
	for sql, want := range map[string]Statement{
		`SELECT stock, version FROM items WHERE id = $1`:                        {Kind: history.OpRead},
		`SELECT stock FROM items WHERE id = $1 FOR NO KEY UPDATE`:               {Kind: history.OpLockRead},
		`UPDATE items SET fence = $2 WHERE id = $1 RETURNING stock`:             {Kind: history.OpLockRead},
		`UPDATE items SET stock = $12, version = version + 1`:                   {Kind: history.OpWrite, Written: 12},
		"\n\tWITH w AS (UPDATE items SET stock = $6)\n\tINSERT INTO orders ...": {Kind: history.OpWrite, Written: 6},
		`WITH t AS (UPDATE items SET stock = stock - $5) INSERT INTO orders`:    {Kind: history.OpTake},
		`WITH t AS (DELETE FROM units) INSERT INTO orders`:                      {Kind: history.OpTake},
		`SELECT count(*) FROM orders WHERE buyer = $1`:                          {Kind: history.OpCheck},
		`SELECT count(*) FROM (SELECT FROM units) unsold`:                       {},
		`SELECT pg_advisory_xact_lock($1, $2)`:                                  {Kind: history.OpLock},
		`SELECT pg_advisory_unlock_all()`:                                       {},
	} {
		if got := Parse(sql); got.Kind != want.Kind || got.Written != want.Written {
			t.Errorf("%s: %+v", sql, got)
		}
	}
}

func TestAFunctionIsSeenHoweverItIsCalled(t *testing.T) {
	for sql, calls := range map[string]bool{
		"-- name: Sell :one\nSELECT sell($1)": true, `(SELECT sell($1))`: true, `SELECT*FROM sell($1)`: true, `SELECT 购买($1)`: true,
		`SELECT pg_sell($1)`: true, `SELECT '--', sell(';')`: true, `SET @sold = sell($1)`: true, `WITH r AS (SELECT sell($1)) TABLE r`: true,
		`SELECT count(*), 'sell(1)' FROM t WHERE id IN ($1) -- sell(1)`: false, `SELECT pg_try_advisory_lock($1)`: false,
	} {
		if s := Parse(sql); s.Calls() != calls || s.Several {
			t.Errorf("%s: %+v", sql, s)
		}
	}
}

func TestASlowCommitFindsTheCommitAmongComments(t *testing.T) {
	for _, sql := range []string{`DO 1; COMMIT -- done`, `DO 1; /* a; b */ COMMIT;`, "DO 1; -- now\nCOMMIT"} {
		if s := Parse(sql); !s.Ends() || s.Slowed(sql, "SLEEP") != "DO 1; SLEEP; COMMIT" {
			t.Errorf("%s became %s", sql, s.Slowed(sql, "SLEEP"))
		}
	}
}
