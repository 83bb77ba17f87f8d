package embedded

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// roleIsReady lets a start that finds all in place write nothing, as it must on a full disk.
// Any role may give itself settings, which would otherwise carry over to later runs.
const roleIsReady = `
	SELECT coalesce(array_agg(setting) = '{log_min_messages=panic}', false)
	FROM pg_db_role_setting, unnest(setconfig) AS setting WHERE setrole = to_regrole('` + trialRole + `')`

// makeRole gives the role nothing but room in the trials' database. The store is in another, which it cannot enter.
//
// Its sessions log nothing, since even RAISE LOG would show its values. It may make a schema that is named
// after the superuser, and on Postgres 14 write to public, so neither may be on the superuser's search path.
const makeRole = `DO $$ BEGIN
	LOCK pg_authid IN SHARE ROW EXCLUSIVE MODE; -- other processes may be starting too
	IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = '` + trialRole + `') THEN
		CREATE ROLE ` + trialRole + ` LOGIN;
	END IF;
	REVOKE ALL ON DATABASE ` + storeDatabase + `, template1 FROM PUBLIC;
	REVOKE CREATE ON SCHEMA public FROM PUBLIC;
	GRANT CREATE ON DATABASE ` + trialDatabase + ` TO ` + trialRole + `;
	IF current_setting('server_version_num')::int >= 150000 THEN
		EXECUTE 'GRANT SET ON PARAMETER deadlock_timeout TO ` + trialRole + `';
	END IF;
	ALTER ROLE ` + superuser + ` IN DATABASE ` + trialDatabase + ` SET search_path = public;
	DELETE FROM pg_db_role_setting WHERE setrole = (SELECT oid FROM pg_roles WHERE rolname = '` + trialRole + `');
	ALTER ROLE ` + trialRole + ` SET log_min_messages = panic;
END $$`

// handOverLeftovers lets the role drop the schemas of an earlier release, which ran
// trials as the superuser. While such a run is connected, they may still be in use.
const handOverLeftovers = `DO $$ DECLARE leftover name; BEGIN
	FOR leftover IN
		SELECT nspname FROM pg_namespace WHERE nspname LIKE 'locklab\_%' AND nspowner = to_regrole('` + superuser + `')
		AND NOT EXISTS (
			SELECT FROM pg_stat_activity
			WHERE datname = current_database() AND usename = session_user AND application_name LIKE 'locklab\_%')
		FOR UPDATE SKIP LOCKED
	LOOP
		EXECUTE format('ALTER SCHEMA %I OWNER TO ` + trialRole + `', leftover);
	END LOOP;
END $$`

// provideRole is the work of each process and not of the manager, which may be that of an earlier release.
func provideRole(ctx context.Context, files layout) error {
	conn, err := pgx.Connect(ctx, files.postgresURL(superuser, trialDatabase)+
		"&search_path=pg_catalog&lock_timeout=30s&default_transaction_isolation=read%20committed&default_query_exec_mode=simple_protocol")
	if err != nil {
		return fmt.Errorf("reach the embedded Postgres: %w", err)
	}
	defer conn.Close(ctx)
	var ready bool
	err = conn.QueryRow(ctx, roleIsReady).Scan(&ready)
	var statements []string
	if !ready {
		// When a backend is killed, the postmaster logs its statement as a detail.
		statements = []string{`ALTER SYSTEM SET log_error_verbosity = terse`, `SELECT pg_reload_conf()`, makeRole}
	}
	for _, statement := range append(statements, handOverLeftovers) {
		if err == nil {
			_, err = conn.Exec(ctx, statement)
		}
	}
	if err != nil {
		return fmt.Errorf("set up the role %s in the embedded Postgres: %w", trialRole, err)
	}
	return nil
}
