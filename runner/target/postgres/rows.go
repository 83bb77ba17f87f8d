package postgres

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"locklab/runner/target"
)

// anyRows lets pgx scan into a [target.Rows].
type anyRows target.Rows

// ScanRow appends a row.
func (r *anyRows) ScanRow(rows pgx.Rows) error {
	if len(r.Values) == 0 {
		for _, column := range rows.FieldDescriptions() {
			r.Columns = append(r.Columns, column.Name)
		}
	}
	values, err := rows.Values()
	for _, value := range values {
		r.Values = append(r.Values, plain(value))
	}
	return err
}

func plain(value any) any {
	switch v := value.(type) {
	case nil, bool, int64, string:
		return v
	case float64: // as which JSON has its whole numbers too
		if v == float64(int64(v)) {
			return int64(v)
		}
		return v
	case float32:
		return plain(float64(v))
	case pgtype.Numeric: // as which a sum comes
		if n, err := v.Int64Value(); err == nil {
			return n.Int64
		}
		text, _ := v.Value()
		n, _ := strconv.ParseFloat(fmt.Sprint(text), 64) // NaN and the infinities are spelt as Go spells them
		return n
	case []byte:
		return string(v)
	case [16]byte:
		return pgtype.UUID{Bytes: v, Valid: true}.String()
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case []any:
		for i := range v {
			v[i] = plain(v[i])
		}
		return v
	case map[string]any:
		for key := range v {
			v[key] = plain(v[key])
		}
		return v
	case driver.Valuer:
		text, _ := v.Value()
		return fmt.Sprint(text)
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	}
	return fmt.Sprint(value)
}
