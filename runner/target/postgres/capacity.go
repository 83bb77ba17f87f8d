package postgres

import (
	"context"
	"fmt"

	"locklab/runner/target"
)

// limits gives the tightest limit; $1 begins the names of the runs that do not count.
//
// Another run counts as what its claim announces, as its pool may be closed just now or
// about to grow. The headroom is a tenth of the limit, and at most 50, except under
// the limit of a role that only locklab is using.
const limits = `
	WITH backends AS (
		SELECT datname, usename, application_name,
			substring(application_name FROM '^locklab_[0-9a-f]+') AS run,
			substring(application_name FROM '^locklab_[0-9a-f]+_claim_([0-9]{1,6})$')::int AS announced
		FROM pg_stat_activity
		WHERE datname IS NOT NULL AND usename IS NOT NULL AND NOT starts_with(application_name, $1)
	), others AS (
		SELECT datname, usename, greatest(count(*), max(announced)) AS n, bool_or(application_name NOT LIKE 'locklab%') AS strangers
		FROM backends GROUP BY datname, usename, run
	), me AS (
		SELECT rolsuper, rolconnlimit FROM pg_roles WHERE rolname = session_user
	), limits (name, allowed, reserved, used, shared) AS (
		SELECT 'max_connections', current_setting('max_connections')::int,
			(SELECT sum(setting::int) FROM pg_settings WHERE name LIKE '%reserved_connections'), (SELECT sum(n) FROM others), true
		UNION ALL
		SELECT 'the role''s connection limit', rolconnlimit, 0, (SELECT sum(n) FROM others WHERE usename = session_user),
			EXISTS (SELECT FROM others WHERE usename = session_user AND strangers)
		FROM me WHERE rolconnlimit >= 0 AND NOT rolsuper
		UNION ALL
		SELECT 'the database''s connection limit', datconnlimit, 0, (SELECT sum(n) FROM others WHERE datname = current_database()), true
		FROM pg_database, me WHERE datname = current_database() AND datconnlimit >= 0 AND NOT rolsuper
	), room AS (
		SELECT name, allowed, reserved, coalesce(used, 0)::int AS used,
			CASE WHEN shared THEN least((allowed + 9) / 10, 50) ELSE 0 END AS headroom
		FROM limits
	)
	SELECT name, allowed, reserved, used, headroom,
		CASE WHEN has_database_privilege(current_database(), 'CREATE') THEN ''
		ELSE format('GRANT CREATE ON DATABASE %I TO %I', current_database(), current_user) END
	FROM room ORDER BY allowed - reserved - used - headroom LIMIT 1`

// Capacity implements [target.Admin].
func (a *Admin) Capacity(ctx context.Context, queue string) (target.Capacity, error) {
	c := target.Capacity{Pooler: a.session.pooler}
	var grant string
	if err := a.query(ctx, limits, []any{queue}, []any{&c.Limit, &c.Allowed, &c.Reserved, &c.InUse, &c.Headroom, &grant}, nil); err != nil {
		return c, fmt.Errorf("ask Postgres for its limits: %w", err)
	}
	if grant != "" {
		return c, fmt.Errorf("each trial makes a schema of its own, and this role may not; ask for: %s", grant)
	}
	return c, nil
}
