package report

import (
	"slices"
	"strings"

	"locklab/runner/record"
	"locklab/runner/words"
)

// Fact is one labelled line of a description.
type Fact struct{ Name, Value string }

// Facts describes where a run was measured. It is empty for a run that never started.
func Facts(e record.Environment) []Fact {
	facts := []Fact{
		{"Machine", machine(e)},
		{"Postgres", describePostgres(e.Postgres)},
		{"Postgres round trip", measured(e.Postgres.RoundTripMS)},
		{"Postgres commit", measured(e.Postgres.CommitMS)},
		{"Postgres limits", postgresLimits(e.Postgres)},
		{"Redis", phrases(describeRedis(e.Redis), redisStorage(e.Redis))},
		{"Redis round trip", measured(e.Redis.RoundTripMS)},
		{"locklab", phrases(e.Locklab, e.Go)},
	}
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Value == "" })
}

func measured(ms float64) string { return when(ms > 0, words.MS(ms)) }

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// phrases joins those that are not empty.
func phrases(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), ", ")
}

func machine(e record.Environment) string {
	return phrases(e.CPU, when(e.Cores > 0, words.Plural(e.Cores, "core")), e.Platform)
}

func describePostgres(p record.Postgres) string {
	return when(p.Version != "", phrases(p.Version, p.Transport, when(p.Pooler, "through a pooler"),
		"fsync "+p.Fsync, "synchronous_commit "+p.SynchronousCommit))
}

func postgresLimits(p record.Postgres) string {
	return when(p.Version != "", phrases("max_connections "+words.Count(p.MaxConnections), "deadlock_timeout "+p.DeadlockTimeout))
}

func describeRedis(r record.Redis) string {
	return phrases(r.Version, r.Transport, when(r.Cluster, "cluster"))
}

func redisStorage(r record.Redis) string {
	if r.Persistence == "" {
		return when(r.AppendOnly, "append-only file")
	}
	return phrases("persistence "+r.Persistence, "eviction policy "+r.Eviction)
}

// comparableStorage is empty where too little is known to say that two servers differ.
func comparableStorage(r record.Redis) string {
	return when(r.Persistence != "" && !strings.Contains(redisStorage(r), record.Unknown), redisStorage(r))
}
