package measure

import "locklab/runner/history"

// loneHost finds the host, from 1, that had all the requests without a proper answer, if they are too many for chance.
func loneHost(h *history.Trial, hosts int) (lone int) {
	const fewest = 10
	n := 0
	for _, r := range h.Requests {
		if proper(r.Outcome) {
			continue
		}
		host := 1 + int(r.Instance)%hosts
		if n > 0 && host != lone {
			return 0
		}
		lone, n = host, n+1
	}
	if n < fewest {
		return 0
	}
	return lone
}
