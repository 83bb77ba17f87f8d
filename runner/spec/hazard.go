package spec

// Hazard is a circumstance that some strategies do not survive. The gauntlet
// has a point of the same name for each.
type Hazard string

// The hazards.
const (
	Contention Hazard = "contention"
	Instances  Hazard = "instances"
	Stall      Hazard = "stall"
	Freeze     Hazard = "freeze"
	Kill       Hazard = "kill"
	LostReply  Hazard = "lost-reply"
	RedisLoss  Hazard = "redis-loss"
)

// Hazards lists them all, in the gauntlet's order.
var Hazards = []Hazard{Contention, Instances, Stall, Freeze, Kill, LostReply, RedisLoss}

// Words describes the hazard so that it can follow "breaks under".
func (h Hazard) Words() string {
	words, known := map[Hazard]string{
		Contention: "plain contention",
		Instances:  "more than one instance",
		Stall:      "a stall past the lease",
		Freeze:     "a frozen instance",
		Kill:       "a killed instance",
		LostReply:  "a lost reply",
		RedisLoss:  "Redis losing writes",
	}[h]
	if !known {
		return string(h)
	}
	return words
}
