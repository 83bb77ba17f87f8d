package arena

import (
	"context"
	"crypto/sha256"
	"fmt"
)

// runMark ends a site's name. It lets whoever knows a run find its connections, and tells nobody else the run's id.
func runMark(run string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(run))) }

// CutOff ends the Postgres connections of another process's run, on which its
// instances give up. Its claim stays, so its arena is still its own to remove.
func (s *Site) CutOff(ctx context.Context, run string) error {
	return s.exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name LIKE 'locklab%' || $1 AND usename = session_user`, runMark(run))
}
