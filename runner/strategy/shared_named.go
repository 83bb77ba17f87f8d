package strategy

import (
	"locklab/runner/probe"
	"locklab/runner/target/mysql"
)

// lockSession takes a named lock for each item, which lasts until the session lets go of it or ends.
func lockSession(r *probe.Request, session *probe.Conn) (locked bool) {
	for _, item := range r.Items {
		if !r.OnMySQL() {
			session.Exec(`SELECT pg_advisory_lock($1, $2)`, r.LockSpace(), item)
			continue
		}
		// GET_LOCK says no with a 0, and not with an error. lock_wait ends the wait before its own timeout does.
		if session.Value(`SELECT GET_LOCK(CONCAT('stock:', $1, ':', $2), $3) AS locked`, r.LockSpace(), item, mysql.Seconds(r.Settings.LockWait)+1) != 1 {
			return false
		}
	}
	return true
}

// unlockSession must follow whatever happens: the locks would go back to the pool with the connection.
func unlockSession(r *probe.Request, session *probe.Conn, note string) {
	err := r.Catch()
	session.IfBegun(`ROLLBACK`)
	if r.Note(note); r.OnMySQL() {
		session.Exec(`DO RELEASE_ALL_LOCKS()`)
	} else {
		session.Exec(`SELECT pg_advisory_unlock_all()`)
	}
	r.Fail(err)
}
