package words

import "cmp"

var sqlStates = map[string]string{
	"40001": "serialisation failure", "40P01": "deadlock", "55P03": "lock not available", "57014": "cancelled",
	"25P02": "transaction already failed", "23505": "unique violation", "53300": "too many connections",
}

// SQLState is like "40P01 (deadlock)".
func SQLState(code string) string { return code + " (" + cmp.Or(sqlStates[code], "SQLSTATE") + ")" }
