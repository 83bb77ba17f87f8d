// Package spec declares the settings of an experiment, and reads and checks
// them the same way whether they come from the form, flags, TOML or JSON.
package spec

import (
	"slices"
	"strconv"
	"time"
)

// Settings are the resolved values for one point of an experiment.
//
// A field is the whole declaration of a setting: its tags give the form field,
// flag, file key, API key, validation and documentation. The order of the
// fields goes into stored fingerprints, so those that were released keep theirs.
type Settings struct {
	Stock    int     `key:"stock" group:"basics" default:"100" min:"0" max:"100000000" label:"Stock" help:"Units on sale, per item."`
	Requests int     `key:"requests" group:"basics" default:"1000" min:"1" max:"20000000" label:"Requests" help:"Purchases tried in each trial."`
	Workers  int     `key:"workers" group:"basics" default:"50" min:"1" max:"10000" label:"Workers" help:"Requests served at once, over all instances."`
	PoolSize int     `key:"pool_size" group:"basics" default:"60" min:"1" max:"10000" label:"Pool size" help:"Database connections, over all instances."`
	Backoff  Backoff `key:"backoff" group:"basics" default:"full_jitter" choices:"none,fixed,exponential,full_jitter,equal_jitter,decorrelated" label:"Backoff" help:"How long a request sleeps before it tries again."`

	BackoffBase time.Duration `key:"backoff_base" group:"retry" default:"2ms" min:"0" max:"1m" label:"Backoff base" help:"The first sleep, which the growing policies double."`
	BackoffCap  time.Duration `key:"backoff_cap" group:"retry" default:"100ms" min:"0" max:"1m" label:"Backoff cap" help:"The longest sleep of the growing policies."`
	MaxAttempts int           `key:"max_attempts" group:"retry" default:"100" min:"1" max:"1000000" label:"Max attempts" help:"Tries before a request gives up; 1 means no retry."`

	Instances       int           `key:"instances" group:"application" default:"1" min:"1" max:"16" label:"Instances" help:"Application servers, each a real process; they split the workers and the pool."`
	Work            time.Duration `key:"work" group:"application" default:"0" min:"0" max:"1m" label:"Work" help:"Time spent between read and write, or before the commit where there is no read."`
	PostgresLatency time.Duration `key:"postgres_latency" group:"application" default:"0" min:"0" max:"1s" label:"Postgres latency" help:"Added to every round trip to Postgres."`
	MySQLLatency    time.Duration `key:"mysql_latency" group:"application" default:"0" min:"0" max:"1s" label:"MySQL latency" help:"Added to every round trip to MySQL."`
	RedisLatency    time.Duration `key:"redis_latency" group:"application" default:"0" min:"0" max:"1s" label:"Redis latency" help:"Added to every round trip to Redis."`
	BystanderRate   float64       `key:"bystander_rate" group:"application" default:"0" min:"0" max:"10000" label:"Bystander rate" help:"Unrelated queries a second that share the buyers' pool."`

	LockWait  time.Duration `key:"lock_wait" group:"locks" default:"5s" min:"1ms" max:"1h" label:"Lock wait" help:"The longest that a request waits in all, for locks and pool connections."`
	Lease     time.Duration `key:"lease" group:"locks" default:"3s" min:"10ms" max:"1h" label:"Lease" help:"How long a Redis lock lives unless it is renewed."`
	Watchdog  bool          `key:"watchdog" group:"locks" default:"false" label:"Watchdog" help:"Renew a held Redis lock every third of its lease."`
	Poll      time.Duration `key:"poll" group:"locks" default:"10ms" min:"10us" max:"1m" label:"Poll" help:"The sleep between tries at a spin lock."`
	LockOrder LockOrder     `key:"lock_order" group:"locks" default:"sorted" choices:"sorted,as_requested" label:"Lock order" help:"The order in which the items of a basket are locked."`
	Shards    int           `key:"shards" group:"locks" default:"8" min:"1" max:"1024" label:"Shards" help:"Rows over which the sharded strategy splits an item's stock."`

	DeadlockTimeout time.Duration `key:"deadlock_timeout" group:"locks" default:"0" min:"0" max:"1m" label:"Deadlock timeout" help:"How long Postgres waits before it looks for a deadlock, where the role may set it; 0 keeps the server's."`

	Items            int     `key:"items" group:"sale" default:"1" min:"1" max:"100000" label:"Items" help:"Different things on sale, each with its own stock."`
	Skew             float64 `key:"skew" group:"sale" default:"0" min:"0" max:"5" label:"Skew" help:"Zipf exponent of the items' popularity: 0 is even, 1 has a clear favourite."`
	Quantity         int     `key:"quantity" group:"sale" default:"1" min:"1" max:"10000" label:"Quantity" help:"Units of each item that a request asks for, all or nothing."`
	Basket           int     `key:"basket" group:"sale" default:"1" min:"1" max:"16" label:"Basket" help:"Different items in one request, all or nothing."`
	OnePerBuyer      bool    `key:"one_per_buyer" group:"sale" default:"false" label:"One per buyer" help:"Refuse a buyer's second purchase as a duplicate."`
	DoubleClickShare float64 `key:"double_click_share" group:"sale" default:"0" min:"0" max:"1" label:"Double clicks" help:"The share of buyers who send their request twice; both count as requests."`
	RequestKey       bool    `key:"request_key" group:"sale" default:"true" label:"Request key" help:"A resent request carries its first key, so it finds its order instead of buying again."`
	Resends          int     `key:"resends" group:"sale" default:"0" min:"0" max:"15" label:"Resends" help:"How often a buyer who got no answer asks again."`

	Rate    float64 `key:"rate" group:"arrivals" default:"0" min:"0" max:"10000000" label:"Rate" help:"Requests a second; 0 makes them all due at once, as when a sale opens."`
	Arrival Arrival `key:"arrival" group:"arrivals" default:"poisson" choices:"poisson,even" label:"Arrival" help:"How requests are spaced, at a rate or within a stage."`

	StallShare     float64       `key:"stall_share" group:"faults" default:"0" min:"0" max:"1" label:"Stall share" help:"The share of holders that are slow between their read and their write."`
	Stall          time.Duration `key:"stall" group:"faults" default:"500ms" min:"0" max:"10m" label:"Stall" help:"How long such a holder is slow."`
	LostReplyShare float64       `key:"lost_reply_share" group:"faults" default:"0" min:"0" max:"1" label:"Lost replies" help:"The share of commits and selling scripts that are carried out and never answered."`
	Freeze         time.Duration `key:"freeze" group:"faults" default:"0" min:"0" max:"10m" label:"Freeze" help:"Stop one instance for this long, between a read and a write. Needs two instances."`
	KillInstance   bool          `key:"kill_instance" group:"faults" default:"false" label:"Kill an instance" help:"Kill one instance between a read and a write. Needs two instances."`
	RedisLoss      bool          `key:"redis_loss" group:"faults" default:"false" label:"Redis loss" help:"The trial's Redis keys fall back to the start of the sale, as after failover to a lagging replica."`
	FaultAt        float64       `key:"fault_at" group:"faults" default:"0.5" min:"0" max:"1" label:"Fault at" help:"The share of what the requests can buy that is sold before a freeze, kill or Redis loss."`

	Repeats int           `key:"repeats" group:"method" default:"6" min:"1" max:"100" label:"Repeats" help:"Trials per strategy; a 95% interval needs 6."`
	Warmup  bool          `key:"warmup" group:"method" default:"true" label:"Warm-up" help:"Run each strategy briefly first, uncounted."`
	Seed    int           `key:"seed" group:"method" default:"1" min:"0" max:"9007199254740991" label:"Seed" help:"Decides who asks for what and when; every strategy gets the same requests."`
	Timeout time.Duration `key:"timeout" group:"method" default:"60s" min:"10ms" max:"6h" label:"Timeout" help:"A trial that goes on for this long after its last request was due ends as stalled."`
	Witness bool          `key:"witness" group:"method" default:"true" label:"Witness" help:"Record the steps of requests, to show the ones that prove a finding."`

	MustSurvive      HazardSet     `key:"must_survive" group:"marks" default:"all" label:"Must survive" help:"A strategy that is known to break under one of these is not recommended, however fast it is. With none, only speed counts."`
	MaxErrorShare    float64       `key:"max_error_share" group:"marks" default:"1%" min:"0" max:"1" label:"Max error share" help:"The share of requests that may time out, give up or fail. Those that an injected fault swallowed do not count."`
	RequireP95       time.Duration `key:"require_p95" group:"marks" default:"0" min:"0" max:"1h" label:"Required p95" help:"The response time within which 95% of the requests must have a proper answer; 0 sets none."`
	RequireP99       time.Duration `key:"require_p99" group:"marks" default:"0" min:"0" max:"1h" label:"Required p99" help:"The response time within which 99% of the requests must have a proper answer; 0 sets none."`
	RequireSalesPerS float64       `key:"require_sales_per_s" group:"marks" default:"0" min:"0" max:"100000000" label:"Required sales/s" help:"The fewest sales a second, counted once they are durable; 0 sets none."`

	FindLimit bool `key:"find_limit" group:"method" default:"false" label:"Find the limit" help:"Search for the highest rate that holds and meets the required p95 or p99, with stock that does not run out."`

	Database      Database      `key:"database" group:"database" default:"postgres" choices:"postgres,mysql" label:"Database" help:"The database under test; mysql covers MariaDB."`
	Isolation     Isolation     `key:"isolation" group:"database" default:"usual" choices:"usual,read_committed,repeatable_read,serializable" label:"Isolation" help:"The level of each transaction that names none. The usual one is read_committed on Postgres and repeatable_read on MySQL, whatever the server's default."`
	CommitLatency time.Duration `key:"commit_latency" group:"database" default:"0" min:"0" max:"1s" label:"Commit latency" help:"Added to every commit that wrote something, with its locks held, as by a slower disk or a synchronous replica."`

	Hold         time.Duration `key:"hold" group:"holds" default:"0" min:"0" max:"10m" label:"Hold" help:"Above 0, a purchase is a hold that expires after this long unless it is paid."`
	PayShare     float64       `key:"pay_share" group:"holds" default:"0.7" min:"0" max:"1" label:"Pay share" help:"The share of holders who pay in good time. Those who neither pay nor cancel leave."`
	LatePayShare float64       `key:"late_pay_share" group:"holds" default:"0" min:"0" max:"1" label:"Late pay share" help:"The share of holders who pay just as the hold expires."`
	CancelShare  float64       `key:"cancel_share" group:"holds" default:"0" min:"0" max:"1" label:"Cancel share" help:"The share of holders who cancel, or whose payment fails."`
	RepeatShare  float64       `key:"repeat_share" group:"holds" default:"0" min:"0" max:"1" label:"Repeat share" help:"The share of payments, cancellations and expiries that are delivered twice at once."`

	ReadsPerBuy  float64       `key:"reads_per_buy" group:"arrivals" default:"0" min:"0" max:"1000" label:"Reads per buy" help:"Reads of the remaining stock for each purchase tried, through the buyers' pool."`
	Stages       Stages        `key:"stages" group:"arrivals" default:"none" label:"Stages" help:"Lengths and rates a second, such as 1s@2500, 9s@280; 10s@100-4000 ramps and 2s@0 pauses. They decide requests and rate."`
	SoldOutCache time.Duration `key:"sold_out_cache" group:"application" default:"0" min:"0" max:"1h" label:"Sold-out cache" help:"How long an instance remembers that an item is sold out, and says so without asking."`

	Hosts int `key:"hosts" group:"application" default:"0" min:"0" max:"16" label:"Hosts" help:"Agents over which the instances are spread; 0 is this machine."`
}

// Backoff is a policy for the sleep between attempts.
type Backoff string

// The backoff policies.
const (
	BackoffNone         Backoff = "none"
	BackoffFixed        Backoff = "fixed"
	BackoffExponential  Backoff = "exponential"
	BackoffFullJitter   Backoff = "full_jitter"
	BackoffEqualJitter  Backoff = "equal_jitter"
	BackoffDecorrelated Backoff = "decorrelated"
)

// LockOrder is the order in which a basket's items are locked.
type LockOrder string

// The lock orders.
const (
	LockSorted      LockOrder = "sorted"
	LockAsRequested LockOrder = "as_requested"
)

// Arrival is the spacing of requests at a given rate.
type Arrival string

// The spacings.
const (
	ArrivalPoisson Arrival = "poisson"
	ArrivalEven    Arrival = "even"
)

// Conditions returns the settings under which the sale runs, with those that only say how
// often to try it and how to judge it at their defaults. Results under equal conditions compare like for like.
func (s Settings) Conditions() Settings {
	s.Repeats, s.Warmup, s.Witness = defaults.Repeats, defaults.Warmup, defaults.Witness
	s.MustSurvive, s.MaxErrorShare, s.RequireSalesPerS = defaults.MustSurvive, defaults.MaxErrorShare, 0
	if !s.FindLimit {
		s.RequireP95, s.RequireP99 = 0, 0
	}
	return s
}

// LatencyMark is the time within which a percentile of the requests must have a proper answer.
type LatencyMark struct {
	Percentile int
	Within     time.Duration
}

// Name is "p99".
func (m LatencyMark) Name() string { return "p" + strconv.Itoa(m.Percentile) }

// LatencyMarks lists those that are set.
func (s Settings) LatencyMarks() []LatencyMark {
	return slices.DeleteFunc([]LatencyMark{{95, s.RequireP95}, {99, s.RequireP99}}, func(m LatencyMark) bool { return m.Within == 0 })
}

// Threads is how many cores each instance may keep busy. Together they take half of a
// machine's: the rest are for the servers, which an idle thread's spinning would slow down.
func (s Settings) Threads(cores int) int { return max(1, cores/2/s.Instances) }
