package words

var sqlStates = map[string]string{
	"40001": "serialisation failure", "40P01": "deadlock", "55P03": "lock not available", "57014": "cancelled",
	"25P02": "transaction already failed", "23505": "unique violation", "53300": "too many connections",

	"1213": "deadlock", "3058": "deadlock of named locks", "1205": "lock wait timeout", "3572": "lock not available",
	"1062": "duplicate entry", "1020": "record has changed", "1040": "too many connections",
}

// SQLState is like "40P01 (deadlock)". A code of four digits is MySQL's error number.
func SQLState(code string) string {
	if meaning, known := sqlStates[code]; known {
		return code + " (" + meaning + ")"
	}
	return code
}
