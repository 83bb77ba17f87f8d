package runner

import (
	"locklab/runner/instance"
	"locklab/runner/target"
)

// newGroup makes the run's instances, none of which is started yet.
func (x *execution) newGroup(servers target.Servers) (*instance.Group, error) {
	return instance.NewGroup(x.pools, servers.RedisURL)
}
