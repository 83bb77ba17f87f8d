package strategy

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"locklab/runner/audit"
	"locklab/runner/spec"
	"locklab/runner/strategy/script"
)

//go:embed files
var shipped embed.FS

// Example returns the strategy file that locklab new starts from: sql, mysql, holds, lua or http.
func Example(kind string) ([]byte, error) {
	return shipped.ReadFile("files/" + kind + script.Extension)
}

// registerFile registers a pitfall that is written as a user would write it. It panics on a bad file, which is part of the program.
func registerFile(s Strategy) struct{} { //nolint:unparam // a result lets the call stand at the top of a file
	dir, _ := fs.Sub(shipped, "files") // the name is valid
	f, err := script.Read(dir, s.ID+script.Extension)
	if err != nil {
		panic(fmt.Sprint("strategy: ", err))
	}
	s.Family, s.Summary = Pitfalls, strings.TrimSpace(f.Doc)
	return register(s.withFile(f))
}

var _ = registerFile(Strategy{
	ID: "stale-save", Name: "An editor saves the total", Colour: "#C8553D",
	How:         "An editor opens the product, adds units to the figure on the form and saves the total.",
	Promise:     "Keeps count only while nobody buys between the editor's read and its save.",
	When:        "Never, for a figure that sales change.",
	Breaks:      "The save overwrites every sale since the form was opened, and those units are sold again.",
	BreaksUnder: []spec.Hazard{spec.Contention}, Harms: map[spec.Hazard]audit.Finding{spec.Contention: audit.Drift},
})

var _ = registerFile(Strategy{
	ID: "save-difference", Name: "An editor saves the difference", Colour: "#3D8BB8",
	How:     "The save says how many to add, and the database adds them to the row as it is then.",
	Promise: "Keeps count, however long the form was open.",
	When:    "For every change to the stock that is no sale.",
	Breaks:  "A save that is sent twice adds twice.",
})

var _ = registerFile(Strategy{
	ID: "burnt-stock", Name: "DECR, then a unique buyer", Colour: "#C8553D",
	How:         "DECR takes a unit, and a unique constraint on the buyer refuses a second order.",
	Promise:     "Never oversells, and gives no buyer two orders.",
	When:        "Never, where buyers can click twice.",
	Breaks:      "A repeat click has taken its unit by the time that it is refused, and nobody gives that back.",
	BreaksUnder: []spec.Hazard{spec.Contention}, Harms: map[spec.Hazard]audit.Finding{spec.Contention: audit.Drift},
})

var _ = registerFile(Strategy{
	ID: "buyer-in-script", Name: "The buyer and the stock in one script", Colour: "#3D8BB8",
	How:         "The script refuses a buyer whom it has seen before it touches the stock.",
	Promise:     "A repeat click costs no stock.",
	When:        "When the stock is in Redis and each buyer may have one.",
	Breaks:      "As with any counter in Redis, a crash or a lost reply after the script leaves stock taken and no order.",
	BreaksUnder: []spec.Hazard{spec.Kill, spec.LostReply, spec.RedisLoss},
	Harms:       map[spec.Hazard]audit.Finding{spec.Kill: audit.Drift, spec.LostReply: audit.Drift},
})

var _ = registerFile(Strategy{
	ID: "late-payment", Name: "Pay by the id alone", Colour: "#C8553D",
	How:         "The sweeper expires a hold only if it is still held. The payment sets paid whatever the state is.",
	Promise:     "Keeps count only while nobody pays after their hold has expired.",
	When:        "Never, where holds expire.",
	Breaks:      "A payment that comes just after the expiry makes a paid order of one whose unit is back on sale.",
	BreaksUnder: []spec.Hazard{spec.Contention},
})

var _ = registerFile(Strategy{
	ID: "double-restock", Name: "Check the state, then restock", Colour: "#C8553D",
	How:         "A cancellation reads that the order is held, marks it cancelled and adds the unit to the stock.",
	Promise:     "Keeps count only while each order is cancelled by one request at a time.",
	When:        "Never: buyers click twice, and webhooks are sent twice.",
	Breaks:      "Two cancellations both read held, and both add the unit.",
	BreaksUnder: []spec.Hazard{spec.Contention},
})

var _ = registerFile(Strategy{
	ID: "never-released", Name: "Mark the failed payment", Colour: "#C8553D",
	How:         "A failed payment sets the order's state to failed. Only the sweeper returns units, and it looks only at held orders.",
	Promise:     "Never oversells.",
	When:        "Never, where a payment can fail.",
	Breaks:      "The unit of each failed payment stays off sale for good. No race is needed.",
	BreaksUnder: []spec.Hazard{spec.Contention}, Harms: map[spec.Hazard]audit.Finding{spec.Contention: audit.Drift},
})

var _ = registerFile(Strategy{
	ID: "guarded-state", Name: "A guarded change of state", Colour: "#3D8BB8",
	How:     "Every change has AND state = 'held'. A release returns the unit in the same transaction, if it changed a row.",
	Promise: "A hold is paid or released, once, in whatever order and however often its events come.",
	When:    "For every order that has a life after the purchase.",
	Breaks:  "A payment that comes too late is refused, so its money has to be returned.",
})

var _ = registerFile(Strategy{
	ID: "double-deduct", Name: "Check the state, then subtract", Colour: "#C8553D",
	How:         "The stock falls when an order is confirmed. A confirmation reads that the order is held, marks it paid and subtracts.",
	Promise:     "Keeps count only while each order is confirmed by one request at a time.",
	When:        "Never, where both the checkout and the payment's webhook confirm an order.",
	Breaks:      "Two confirmations both read held, and both subtract.",
	BreaksUnder: []spec.Hazard{spec.Contention}, Harms: map[spec.Hazard]audit.Finding{spec.Contention: audit.Drift},
})

var _ = registerFile(Strategy{
	ID: "deduct-once", Name: "Change the state, then subtract", Colour: "#3D8BB8",
	How:     "A confirmation changes the state with AND state = 'held', and subtracts only if that changed a row.",
	Promise: "An order takes its unit once, however many confirm it.",
	When:    "When the stock falls at the payment, and holds are counted beside it.",
	Breaks:  "Each purchase counts the holds under the item's lock, which slows down as they grow.",
})
