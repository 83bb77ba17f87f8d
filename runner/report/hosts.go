package report

import (
	"fmt"
	"slices"
	"strings"

	"locklab/runner/record"
	"locklab/runner/words"
)

// clockShare is how much of the median response the hosts' clocks may differ by before that is worth a warning.
const clockShare = 0.5

func describeMachine(m record.Machine) string {
	return joined(", ", m.CPU, when(m.Cores > 0, words.Plural(m.Cores, "core")), m.Platform)
}

// hostFacts has two lines for each agent that ran instances.
func hostFacts(hosts []record.Host) (facts Facts) {
	for i, h := range hosts {
		var busiest float64
		for _, cores := range h.CPUCores {
			busiest = max(busiest, cores)
		}
		host := fmt.Sprint("Host ", i+1)
		facts = append(facts,
			Fact{Name: host, Value: joined(", ", h.Name, describeMachine(h.Machine), when(busiest > 0, "up to "+words.Percent(busiest/float64(max(1, h.Cores)))+" busy"))},
			Fact{Name: host + " clock", Value: when(h.ClockErrorMS > 0, when(h.ClockOffMS > h.ClockErrorMS, "off by "+words.MS(h.ClockOffMS)+", corrected to ")+
				"within "+words.MS(h.ClockErrorMS)+" of the store's")},
		)
	}
	return facts
}

// hostMachines is what a comparison holds against each other. Names stay out, as an agent gets a new one with each start.
func hostMachines(e record.Environment) string {
	var machines []string
	for _, h := range e.Hosts {
		machines = append(machines, describeMachine(h.Machine))
	}
	slices.Sort(machines)
	return joined(" and on ", slices.Compact(machines)...)
}

// starvedHost names the busiest of a result's hosts, if that was short of CPU.
func starvedHost(run *record.Run, i int) (share float64, text string) {
	for _, h := range run.Environment.Hosts {
		if busy := h.CPUCores[i] / float64(max(1, h.Cores)); busy >= starvedShare && busy > share {
			share, text = busy, "A host was short of CPU: for %s, "+strings.ReplaceAll(h.Name+" was "+words.Percent(busy), "%", "%%")+" busy, so it may have set the pace."
		}
	}
	return share, text
}

// loneHost names the host that had all of a result's errors, since a strategy's own would fall on every host.
func loneHost(run *record.Run, i int) (float64, string) {
	at := run.Results[i].ShownTrial().LoneHost
	if at == 0 || at > len(run.Environment.Hosts) {
		return 0, ""
	}
	return 1, "For %s, every request without a proper answer was on the agent " + strings.ReplaceAll(run.Environment.Hosts[at-1].Name, "%", "%%") +
		". Check its way to the servers before you blame the strategy."
}

// looseClocks is for times that are told across instances. A request's own are by one clock.
func looseClocks(run *record.Run, i int) (float64, string) {
	hosts := run.Environment.Hosts[:min(run.SettingsOf(i).Hosts, len(run.Environment.Hosts))]
	var worst float64
	for _, h := range hosts {
		worst = max(worst, h.ClockErrorMS)
	}
	if worst <= max(lateMS, clockShare*run.Results[i].Summary.ResponseP50MS.Median) {
		return 0, ""
	}
	return worst, "The hosts' clocks are known only to within " + words.MS(worst) + " of the store's. For %s that blurs the order of " +
		"steps on different instances, who came first, and the length of the sale."
}
