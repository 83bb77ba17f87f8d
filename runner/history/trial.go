package history

import "time"

// Trial is all that was recorded of one sale on fresh stock.
type Trial struct {
	Sale     Sale
	Requests []Request
	Baskets  []int32 // Sale.Basket item ids per request, in the order asked for
	Database string  // as a sentence calls it
	Snapshot Snapshot
	Elapsed  time.Duration // to the last answer, or to the cut-off of a stalled trial
	Stalled  bool          // cut off at its timeout

	// WriteBehind is set when buyers are answered before their orders are
	// written. Writes then lists the ledger's commits in time order.
	WriteBehind bool
	Writes      []Write

	// Ops holds the steps of a bounded number of requests: the earliest, and
	// those around each fault. They are ordered by request, then by time.
	Ops        []Op
	Faults     []Fault // in time order, at most MaxFaultMarks; Tally.Faults counts them all
	Waits      []Wait
	Bystanders []Bystander
	Tally      Tally

	Events []Event // what became of the holds, in order of their start

	// ClockError is how far apart two instances' clocks may be. It is 0 on one machine.
	ClockError time.Duration
}

// Sale is what was on offer and what each buyer asked for.
type Sale struct {
	Items       int // numbered from 0
	Stock       int // per item
	Quantity    int // units of each item in the basket
	Basket      int // distinct items per request
	OnePerBuyer bool
	Hold        time.Duration // above 0, a purchase only reserves, for this long
}

// Basket returns the items that a request asked for.
func (t *Trial) Basket(request int) []int32 {
	return t.Baskets[request*t.Sale.Basket : (request+1)*t.Sale.Basket]
}

// Snapshot is what the servers held once the sale had settled.
type Snapshot struct {
	Stock  []int64 // left per item, read from where the strategy keeps it; may be negative; nil if it keeps no count
	Orders []Order // in no particular order

	// Of a user's own strategy: what its check found, and what was amiss before the sale began.
	BrokenRules []string
	FalseStart  string
}

// Books is what a user's own strategy reads back.
type Books struct {
	Stock       []int64 // as in Snapshot
	Rows        []Row
	BrokenRules []string
}

// Row is one of a user's own ledger. Its request and its item may be Nobody.
type Row struct {
	Buyer, Request, Item, Quantity int32
	State                          State
}

// Order is one row of the ledger: one item of one purchase.
type Order struct {
	Request, Item, Quantity int32
	State                   State
}

// Write is one commit of deferred orders.
type Write struct {
	At        time.Duration
	Purchases int // newly written; redeliveries do not count
}

// Nobody stands where a request id is not known.
const Nobody = -1

// Wait says who was waiting for whom in a deadlock, or when a trial stalled.
type Wait struct {
	At       time.Duration
	Request  int32
	Holder   int32  // or Nobody
	For      string // such as "a Postgres lock" or "a pool connection"
	Deadlock bool   // an edge of a cycle that the database broke; the edges of one cycle share At
}

// FaultKind names an injected fault.
type FaultKind string

// The faults.
const (
	FaultStall     FaultKind = "stall"
	FaultFreeze    FaultKind = "freeze"
	FaultKill      FaultKind = "kill"
	FaultLostReply FaultKind = "lost_reply"
	FaultRedisLoss FaultKind = "redis_loss"
)

// MaxFaultMarks bounds the stalls and lost replies that an instance records one by one.
const MaxFaultMarks = 200

// Fault is one firing of an injected fault.
type Fault struct {
	Kind     FaultKind
	At, For  time.Duration // For is 0 for a fault that takes no time
	Request  int32         // the request that it hit
	Instance uint8
}
