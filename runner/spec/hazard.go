package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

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

var hazardWords = map[Hazard]struct{ noun, when string }{
	Contention: {"plain contention", "when buyers collide"},
	Instances:  {"more than one instance", "on more than one instance"},
	Stall:      {"a stall past the lease", "when a holder outlives its lease"},
	Freeze:     {"a frozen instance", "when an instance freezes"},
	Kill:       {"a killed instance", "when an instance dies"},
	LostReply:  {"a lost reply", "when a reply is lost"},
	RedisLoss:  {"Redis losing writes", "when Redis loses writes"},
}

// Words describes the hazard so that it can follow "breaks under".
func (h Hazard) Words() string { return cmp.Or(hazardWords[h].noun, string(h)) }

// When describes the hazard so that it can follow "oversells".
func (h Hazard) When() string { return cmp.Or(hazardWords[h].when, "under "+string(h)) }

// HazardSet is some of the hazards, in their canonical spelling: "all", "none" or
// "stall,kill". It is text so that Settings can be compared.
type HazardSet string

// The sets that have a name.
const (
	AllHazards HazardSet = "all"
	NoHazards  HazardSet = "none"
)

// Has reports whether the hazard is in the set.
func (s HazardSet) Has(h Hazard) bool { return slices.Contains(s.Names(), string(h)) }

// Names lists the hazards in the set.
func (s HazardSet) Names() []string {
	switch s {
	case AllHazards:
		return hazardNames()
	case NoHazards:
		return []string{}
	default:
		return SplitList(string(s))
	}
}

func hazardNames() []string {
	names := make([]string, len(Hazards))
	for i, h := range Hazards {
		names[i] = string(h)
	}
	return names
}

func parseHazards(text string) (string, error) {
	typed := SplitList(strings.Trim(text, "[]"))
	var chosen []string
	for _, name := range typed {
		name, err := choose(strings.Trim(name, `"'`), append(hazardNames(), string(AllHazards), string(NoHazards)), "hazard")
		if err != nil {
			return "", err
		}
		if name == string(NoHazards) && len(typed) > 1 {
			return "", fmt.Errorf("%s has none beside other names; keep one or the other", quote(text))
		}
		chosen = appendNew(chosen, HazardSet(name).Names()...)
	}
	if len(chosen) == len(Hazards) {
		return string(AllHazards), nil
	}
	inOrder := slices.DeleteFunc(hazardNames(), func(name string) bool { return !slices.Contains(chosen, name) })
	return cmp.Or(strings.Join(inOrder, ","), string(NoHazards)), nil
}

// SetsUp reports whether the settings make a hazard happen.
func (s Settings) SetsUp(h Hazard) bool {
	return map[Hazard]bool{
		Contention: s.Workers > 1, Instances: s.Instances > 1, Stall: s.StallShare > 0 && s.Stall > s.Lease, Freeze: s.Freeze > s.Lease,
		Kill: s.KillInstance, LostReply: s.LostReplyShare > 0, RedisLoss: s.RedisLoss,
	}[h]
}
