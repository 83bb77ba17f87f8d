package strategy

var _ = register(Strategy{
	ID: "atomic", Name: "Guarded update", Family: OneStatement, Colour: "#009E73", Default: true,
	Summary: "One statement takes the stock if there is enough; no read comes first.",
	How: "UPDATE … WHERE stock >= quantity checks and subtracts under the row's lock, and on Postgres the same statement " +
		"inserts the order. With one item and no work before the commit, the lock is then never held across a round trip. " +
		"On MySQL the insert is a second statement of the same transaction.",
	Promise:    "Sells exactly the stock, on any number of instances.",
	When:       "The first thing to try, whenever the rule fits in a WHERE clause.",
	Breaks:     "It slows down rather than going wrong: sales of one item still commit one at a time.",
	Exceptions: locksFirst,

	Buy:     guardedSale,
	Release: releaseToRow,
})
