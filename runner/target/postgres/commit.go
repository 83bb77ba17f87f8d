package postgres

import (
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"locklab/runner/target"
)

// A slow commit is a sleep in the server, sent together with what commits. So it costs no round trip,
// and goes on whatever becomes of the instance. Only a transaction that has written has an id, and waits for the disk.
const (
	untimed = `SELECT set_config('statement_timeout', '0', true)`
	sleep   = `SELECT (extract(epoch FROM after - before) * 1e9)::bigint AS locklab_held
		FROM (SELECT clock_timestamp() AS before, pg_sleep(%s), clock_timestamp() AS after WHERE pg_current_xact_id_if_assigned() IS NOT NULL) sleep`
)

var sleepFor = fmt.Sprintf(sleep, "$1")

// sleepText is for a statement that goes as text.
func sleepText(hold time.Duration) string {
	return untimed + "; " + fmt.Sprintf(sleep, strconv.FormatFloat(hold.Seconds(), 'f', -1, 64))
}

// slows reports whether a statement may commit a write.
func (c *conn) slows(s *target.Statement) bool {
	status := c.Conn.Conn().PgConn().TxStatus()
	return s.Ends() && status != 'E' || status == 'I' && s.Autocommits()
}

// textReply reads the results of statements that went as one text.
func textReply(results []*pgconn.Result) (reply target.Reply) {
	for i, result := range results {
		if len(result.FieldDescriptions) != 1 || result.FieldDescriptions[0].Name != "locklab_held" {
			reply.Rows = int(result.CommandTag.RowsAffected())
			continue
		}
		if reply.Rows = 0; i > 1 { // the one before it is untimed
			reply.Rows = int(results[i-2].CommandTag.RowsAffected())
		}
		if reply.Slowed = len(result.Rows) > 0; reply.Slowed {
			held, _ := strconv.ParseInt(string(result.Rows[0][0]), 10, 64) // it is a bigint
			reply.Held = time.Duration(held)
		}
	}
	return reply
}
