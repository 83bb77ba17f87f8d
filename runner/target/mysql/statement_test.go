package mysql

import (
	"fmt"
	"testing"

	"locklab/runner/history"
)

func TestAStatementGetsMySQLsSpellingAndItsValues(t *testing.T) {
	for _, c := range []struct {
		sql  string
		own  bool
		args []any
		want string
		kind history.OpKind
	}{
		{`UPDATE items SET stock = $2 WHERE id = $1`, false, []any{7, 3}, `UPDATE items SET stock = 3 WHERE id = 7 []`, history.OpWrite},
		{`SELECT 1 FROM orders WHERE key = $1 FOR SHARE`, false, []any{1}, "SELECT 1 FROM orders WHERE `key` = 1 LOCK IN SHARE MODE []", history.OpCheck},
		{`BEGIN ISOLATION LEVEL SERIALIZABLE`, false, nil, `SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; BEGIN []`, history.OpBegin},
		{"UPDATE `t` SET `n` = ? WHERE a$1 = '\\'?' # why?", true, []any{2}, "UPDATE `t` SET `n` = 2 WHERE a$1 = '\\'?' # why? []", history.OpWrite},
		{`INSERT INTO t VALUES ?`, true, []any{[]any{[]any{1, "it's"}, []any{2, nil}}}, `INSERT INTO t VALUES (1, ?), (2, ?) [it's <nil>]`, history.OpOrder},
		{`SELECT GET_LOCK(?, 1) /* ? */`, true, []any{"a"}, `SELECT GET_LOCK(?, 1) /* ? */ [a]`, history.OpLock},
		{"DELETE FROM t WHERE a = '; -- b'; -- why\n/* c */", true, nil, `DELETE FROM t WHERE a = '; -- b' []`, history.OpTake},
		{`DO 0; /*!40101 SET a = b */;`, true, nil, `DO 0; /*!40101 SET a = b */ []`, ""},
		{`DELETE FROM t WHERE id IN (?)`, true, []any{[]any{}}, `DELETE FROM t WHERE id IN (NULL) []`, history.OpTake},
	} {
		s := new(Pool).Parse(c.sql, c.own)
		sql, rest, err := bind(&s, c.args)
		if got := fmt.Sprint(sql, " ", rest); err != nil || got != c.want || s.Kind != c.kind {
			t.Errorf("%s: %s, a %s, %v", c.sql, got, s.Kind, err)
		}
		if _, _, err := bind(&s, append(c.args, 0)); err == nil {
			t.Errorf("%s took an argument too many", c.sql)
		}
	}
}

func TestWhatWouldOutliveOrLeaveTheTrialIsForbidden(t *testing.T) {
	for sql, forbidden := range map[string]bool{
		"/* dump */ USE shop;": true, "DO 0;USE`shop`": true, "USE shop -- c\n;": true, "/*!40000 USE shop */": true, `USE "shop"`: true,
		"-- why\nXA START 'a'": true, "DO 1; xa prepare 'a'": true,
		"CREATE TABLE t (n int) COMMENT 'stock; use sparingly;'": false, "SELECT n FROM t\nUSE INDEX(PRIMARY)\n": false, `DO 'it\'s; XA START'`: false,
	} {
		if s := new(Pool).Parse(sql, true); (s.Forbidden != nil) != forbidden {
			t.Errorf("%s: %v", sql, s.Forbidden)
		}
	}
}
