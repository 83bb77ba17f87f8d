package redis

import (
	"context"

	"locklab/runner/target"
)

// Registered reports whether a space has its keys on this server, in this database.
func (a *Admin) Registered(ctx context.Context, name target.Name) (bool, error) {
	client, err := a.connected()
	if err != nil {
		return false, err
	}
	entries, err := client.Do(ctx, client.B().Hgetall().Key(register).Build()).AsStrMap() // which Tidy needs the right to send too
	return entries[string(name)] != "", err
}
