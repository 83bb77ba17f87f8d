package strategy

import (
	"slices"

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
)

// A strategy's BreaksUnder is what happens on Postgres at READ COMMITTED. MySQL does the same at that level
// and at REPEATABLE READ. At the other levels a database ends one of two colliding transactions: Postgres
// with error 40001, and MySQL, whose plain reads then take shared locks, as a deadlock's victim.

// Exceptions say where something else breaks a strategy. The first that applies counts.
type Exceptions = []record.Exception

var (
	strictPostgres       = record.Exception{Database: spec.Postgres, Levels: []spec.Isolation{spec.RepeatableRead, spec.Serializable}}
	serializablePostgres = record.Exception{Database: spec.Postgres, Levels: []spec.Isolation{spec.Serializable}}
	serializableMySQL    = record.Exception{Database: spec.MySQL, Levels: []spec.Isolation{spec.Serializable}}
	anyMySQL             = record.Exception{Database: spec.MySQL, Levels: spec.Levels}
)

var (
	// locksFirst is for one that waits for the row before it reads, and has no retry.
	locksFirst = Exceptions{failsBuyers(strictPostgres, spec.Contention)}
	// readsFirst is for one that reads without a lock, and has no retry.
	readsFirst = Exceptions{failsBuyers(strictPostgres, spec.Contention), failsBuyers(serializableMySQL, spec.Contention)}
	// neverCollides is for one whose buyers stay out of each other's way. Postgres's SERIALIZABLE
	// tracks reads by page or by table, so it may still refuse the buyer of another item.
	neverCollides = Exceptions{mayFailBuyers(serializablePostgres)}
	// leased is for a lock with a lease: once there are two holders, the stricter levels fail the buyer of one.
	leased = slices.Concat(neverCollides, Exceptions{failsBuyers(strictPostgres, leaseHazards...), failsBuyers(serializableMySQL, leaseHazards...)})
)

// failsBuyers says that under some hazards buyers get an error, which leaves stock unsold.
func failsBuyers(where record.Exception, hazards ...spec.Hazard) record.Exception {
	return breaks(where, audit.Unsold, hazards...)
}

// mayFailBuyers is the same where a race decides. With no hazard, it is under contention.
func mayFailBuyers(where record.Exception, hazards ...spec.Hazard) record.Exception {
	if len(hazards) == 0 {
		hazards = []spec.Hazard{spec.Contention}
	}
	where = failsBuyers(where, hazards...)
	where.BreaksUnder, where.MayBreakUnder = nil, where.BreaksUnder
	return where
}

func breaks(where record.Exception, harm audit.Finding, hazards ...spec.Hazard) record.Exception {
	where.BreaksUnder, where.Harms = hazards, map[spec.Hazard]audit.Finding{}
	for _, h := range hazards {
		where.Harms[h] = harm
	}
	return where
}
