package history

import "time"

// OpKind names one step of a request.
type OpKind string

// The steps, with what Op.Value means for each.
const (
	OpConnect   OpKind = "connect"    // took a pool connection; the backend's process id
	OpBegin     OpKind = "begin"      // began a transaction, which no timeline shows
	OpLock      OpKind = "lock"       // waited for a lock and got it at End
	OpRead      OpKind = "read"       // the stock that it read
	OpLockRead  OpKind = "lock_read"  // lock and read in one statement; the stock that it read
	OpCheck     OpKind = "check"      // looked for an earlier order; how many it found
	OpWork      OpKind = "work"       // the application's own work
	OpStall     OpKind = "stall"      // slow between its read and its write
	OpFreeze    OpKind = "freeze"     // its whole instance stood still
	OpKill      OpKind = "kill"       // its instance died here
	OpRedisLoss OpKind = "redis_loss" // Redis fell back to an earlier state here
	OpWrite     OpKind = "write"      // the stock that it wrote
	OpTake      OpKind = "take"       // the server took stock for it in one step; the stock left, or NoValue
	OpOrder     OpKind = "order"      // inserted its ledger rows
	OpCommit    OpKind = "commit"     // its transaction, or its share of a batch, committed
	OpRollback  OpKind = "rollback"   // it gave its transaction up
	OpUnlock    OpKind = "unlock"     // released a lock held outside the transaction
	OpLeaseEnd  OpKind = "lease_end"  // its lease ran out while it believed that it held the lock
	OpLockLost  OpKind = "lock_lost"  // went to release its lock and found it no longer its own
	OpGiveBack  OpKind = "give_back"  // returned stock to Redis
	OpConflict  OpKind = "conflict"   // the attempt lost a race
	OpBackoff   OpKind = "backoff"    // slept before another attempt
	OpReplyLost OpKind = "reply_lost" // the server carried out the step before, and no reply came
	OpResend    OpKind = "resend"     // the buyer asked again
	OpTimeout   OpKind = "timeout"    // gave up waiting; Note says for what
	OpUnchanged OpKind = "unchanged"  // a guarded write that found too little stock
	OpSent      OpKind = "sent"       // a step whose meaning only the user knows; Note is its verb and its reply
	OpError     OpKind = "error"      // a statement failed; Note is the SQLSTATE, or MySQL's error number
)

// NoValue stands in an Op that saw no figure.
const NoValue = -1 << 62

// Op is one step of a request, the raw material of a witness.
type Op struct {
	Start, End time.Duration
	Value      int64 // or NoValue
	Kind       OpKind
	Note       string
	Statement  string // what it sent, with its values
	Request    int32
	Item       int32  // or Nobody
	Reason     Reason // of an OpError
}
