package spec

import "fmt"

// hostConflicts are the ways in which hosts does not go with the other settings.
func (s Settings) hostConflicts() (found []conflict) {
	if s.Hosts > s.Instances {
		found = append(found, conflict{[]string{"hosts", "instances"},
			fmt.Sprintf("%d hosts need instances = %d or more, not %d; each runs at least one", s.Hosts, s.Hosts, s.Instances)})
	}
	// These strike once, at a count of all instances' sales that only shared memory keeps up with.
	for _, fault := range []struct {
		key string
		set bool
	}{{"freeze", s.Freeze > 0}, {"kill_instance", s.KillInstance}, {"redis_loss", s.RedisLoss}} {
		if fault.set && s.Hosts > 1 {
			found = append(found, conflict{[]string{fault.key, "hosts"},
				"cannot be placed at fault_at across hosts, as a sale can be over before a message says how much is sold; set hosts to 0 or 1"})
		}
	}
	return found
}
