package report

import (
	"slices"
	"strings"

	"locklab/runner/record"
	"locklab/runner/words"
)

// Environment describes where a run was measured. It is empty for a run that never started.
func Environment(e record.Environment) Facts {
	facts := Facts{
		{Name: "Machine", Value: machine(e)},
		{Name: "Postgres", Value: describePostgres(e.Postgres)},
		{Name: "Postgres round trip", Value: measured(e.Postgres.RoundTripMS)},
		{Name: "Postgres commit", Value: measured(e.Postgres.CommitMS)},
		{Name: "Postgres limits", Value: postgresLimits(e.Postgres)},
		{Name: "Redis", Value: joined(", ", describeRedis(e.Redis), redisStorage(e.Redis))},
		{Name: "Redis round trip", Value: measured(e.Redis.RoundTripMS)},
		{Name: "locklab", Value: joined(", ", e.Locklab, e.Go)},
	}
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Value == "" })
}

func measured(ms float64) string { return when(ms > 0, words.MS(ms)) }

func machine(e record.Environment) string {
	return joined(", ", e.CPU, when(e.Cores > 0, words.Plural(e.Cores, "core")), e.Platform)
}

func describePostgres(p record.Postgres) string {
	return when(p.Version != "", joined(", ", p.Version, p.Transport, when(p.Pooler, "through a pooler"),
		"fsync "+p.Fsync, "synchronous_commit "+p.SynchronousCommit))
}

func postgresLimits(p record.Postgres) string {
	return when(p.Version != "", joined(", ", "max_connections "+words.Count(p.MaxConnections), "deadlock_timeout "+p.DeadlockTimeout))
}

func describeRedis(r record.Redis) string {
	return joined(", ", r.Version, r.Transport, when(r.Cluster, "cluster"))
}

func redisStorage(r record.Redis) string {
	if r.Persistence == "" {
		return when(r.AppendOnly, "append-only file")
	}
	return joined(", ", "persistence "+r.Persistence, "eviction policy "+r.Eviction)
}

// comparableStorage is empty where too little is known to say that two servers differ.
func comparableStorage(r record.Redis) string {
	return when(r.Persistence != "" && !strings.Contains(redisStorage(r), record.Unknown), redisStorage(r))
}
