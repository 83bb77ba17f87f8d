package report

import (
	"cmp"
	"slices"
	"strings"

	"locklab/runner/record"
	"locklab/runner/words"
)

// Environment describes where a run was measured. It is empty for a run that never started.
func Environment(e record.Environment) Facts {
	facts := Facts{
		{Name: "Postgres", Value: describePostgres(e.Postgres)},
		{Name: "Postgres round trip", Value: measured(e.Postgres.RoundTripMS)},
		{Name: "Postgres commit", Value: measured(e.Postgres.CommitMS)},
		{Name: "Postgres limits", Value: postgresLimits(e.Postgres)},
		{Name: "MySQL", Value: describeMySQL(e.MySQL)},
		{Name: "MySQL round trip", Value: measured(e.MySQL.RoundTripMS)},
		{Name: "MySQL commit", Value: measured(e.MySQL.CommitMS)},
		{Name: "MySQL limits", Value: mysqlLimits(e.MySQL)},
		{Name: "Redis", Value: joined(", ", describeRedis(e.Redis), redisStorage(e.Redis))},
		{Name: "Redis round trip", Value: measured(e.Redis.RoundTripMS)},
		{Name: "locklab", Value: joined(", ", e.Locklab, e.Go)},
	}
	facts = slices.Concat(Facts{{Name: "Machine", Value: ownMachine(e)}}, hostFacts(e.Hosts), facts)
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Value == "" })
}

func measured(ms float64) string { return when(ms > 0, words.MS(ms)) }

func machine(e record.Environment) string {
	return joined(", with agents on ", ownMachine(e), hostMachines(e))
}

func ownMachine(e record.Environment) string {
	return describeMachine(record.Machine{Platform: e.Platform, CPU: e.CPU, Cores: e.Cores})
}

func describePostgres(p record.Postgres) string {
	return when(p.Version != "", joined(", ", p.Version, p.Transport, when(p.Pooler, "through a pooler"),
		"fsync "+p.Fsync, "synchronous_commit "+p.SynchronousCommit))
}

func postgresLimits(p record.Postgres) string {
	return when(p.Version != "", joined(", ", "max_connections "+words.Count(p.MaxConnections), "deadlock_timeout "+p.DeadlockTimeout))
}

func describeMySQL(m record.MySQL) string {
	return when(m.Version != "", joined(", ", m.Version, m.Transport, "innodb_flush_log_at_trx_commit "+m.FlushLog,
		cmp.Or(when(m.SyncBinlog != "", "sync_binlog "+m.SyncBinlog), "no binary log"),
		when(m.SnapshotIsolation == "ON", "innodb_snapshot_isolation ON for strategy files only")))
}

func mysqlLimits(m record.MySQL) string {
	return when(m.Version != "", joined(", ", "max_connections "+words.Count(m.MaxConnections), "innodb_deadlock_detect "+m.DeadlockDetect,
		when(m.MissingGrant != "", "who blocked whom is not shown without "+m.MissingGrant)))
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

// databaseOf names the database that some results share.
func (r Report) databaseOf(results []int) string {
	var found []string
	for _, i := range results {
		found = append(found, r.Run.SettingsOf(i).Database.Name())
	}
	if len(slices.Compact(found)) != 1 {
		return "Database"
	}
	return found[0]
}
