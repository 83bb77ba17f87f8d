package redis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"locklab/runner/target"
)

// register is a hash in Redis with an entry for each space that has keys there.
// It leads any later locklab to them, whichever Postgres that one uses.
const register = "locklab:trials"

// alive is the channel to which a space's owner listens for as long as it lives.
const alive = "alive"

type entry struct {
	inventory

	// Until is set if the owner may not subscribe. It is taken to be alive until then.
	Until time.Time `json:"until,omitzero"`
}

// Admin is a run's own connection. It connects when it is first needed.
type Admin struct {
	URL string

	client rueidis.Client
	hangUp func() // ends the latest space's subscription
}

func (a *Admin) connected() (rueidis.Client, error) {
	if a.client != nil {
		return a.client, nil
	}
	option, err := Option(a.URL, nil)
	if err == nil {
		a.client, err = Connect(option)
	}
	return a.client, err
}

// Close disconnects.
func (a *Admin) Close() {
	if a.hangUp != nil {
		a.hangUp()
	}
	if a.client != nil {
		a.client.Close()
	}
}

// Create enters the space in the register and seeds it. The trial will be over within lasts.
func (s *Space) Create(ctx context.Context, lasts time.Duration) error {
	client, err := s.admin.connected()
	if err != nil {
		return err
	}
	conn, _ := client.Dedicate()
	s.admin.hangUp = sync.OnceFunc(conn.Close)
	s.hungUp = conn.SetPubSubHooks(rueidis.PubSubHooks{OnMessage: func(rueidis.PubSubMessage) {}})
	e := entry{inventory: s.inventory}
	if err = conn.Do(ctx, conn.B().Subscribe().Channel(s.name.Key(alive)).Build()).Error(); refused(err) {
		e.Until, s.hungUp, err = time.Now().Add(lasts), nil, nil
	}
	if err == nil {
		text, _ := json.Marshal(e) // it holds only text, numbers and a time
		err = client.Do(ctx, client.B().Hset().Key(register).FieldValue().FieldValue(string(s.name), string(text)).Build()).Error()
	}
	if err == nil {
		err = s.seed(ctx, "")
	}
	if err != nil {
		return fmt.Errorf("seed the trial's keys in Redis: %w", err)
	}
	return nil
}

// Drop removes the space.
func (s *Space) Drop(ctx context.Context) error {
	if s.admin.hangUp != nil {
		defer s.admin.hangUp()
	}
	return s.admin.drop(ctx, s.name, s.inventory)
}

// drop removes a space's keys, and then the entry that leads to them.
func (a *Admin) drop(ctx context.Context, name target.Name, v inventory) error {
	client, err := a.connected()
	unlink := func(keys []string) error { return client.Do(ctx, client.B().Unlink().Key(keys...).Build()).Error() }
	if err == nil {
		err = unlink(slices.Concat(prefixed(name.Key(""), v.Single), prefixed(name.Key(spare), v.Single), []string{name.Key(toLose)}))
	}
	if err == nil {
		err = v.numbered(name, func(int) bool { return true }, unlink)
	}
	for names := []string{""}; err == nil && len(names) > 0; {
		if names, err = client.Do(ctx, client.B().Spop().Key(name.Key(made)).Count(keysPerCall/2).Build()).AsStrSlice(); len(names) > 0 {
			err = unlink(slices.Concat(prefixed(name.Key(""), names), prefixed(name.Key(spare), names)))
		}
	}
	if err == nil {
		err = client.Do(ctx, client.B().Hdel().Key(register).Field(string(name)).Build()).Error()
	}
	if err != nil {
		return fmt.Errorf("clean up in Redis: %w", err)
	}
	return nil
}

// Tidy removes the keys of every space whose owner has died.
func (a *Admin) Tidy(ctx context.Context) error {
	return a.dropIf(ctx, func(name target.Name, e entry) (bool, error) {
		if !e.Until.IsZero() {
			return time.Now().After(e.Until), nil
		}
		// A cluster's nodes count only their own subscribers.
		for _, node := range a.client.Nodes() {
			listeners, err := node.Do(ctx, node.B().PubsubNumsub().Channel(name.Key(alive)).Build()).AsIntMap()
			if refused(err) {
				return false, nil
			}
			if err != nil || listeners[name.Key(alive)] > 0 {
				return false, err
			}
		}
		return true, nil
	})
}

// DropDead removes the keys of a space whose owner is known to be dead. The first
// release kept no register: its keys are known by name, and its locks run out by themselves.
func (a *Admin) DropDead(ctx context.Context, name target.Name, registered bool) error {
	if registered {
		return a.dropIf(ctx, func(entered target.Name, _ entry) (bool, error) { return entered == name, nil })
	}
	keys := target.Keys{Single: []string{"stock", "claims", "orders"}, PerItem: []string{"queue", "token"}}
	return a.drop(ctx, name, inventory{Keys: keys, Items: 100_000})
}

func (a *Admin) dropIf(ctx context.Context, dead func(target.Name, entry) (bool, error)) error {
	client, err := a.connected()
	if err != nil {
		return err
	}
	entries, err := client.Do(ctx, client.B().Hgetall().Key(register).Build()).AsStrMap()
	if err != nil {
		return fmt.Errorf("clean up in Redis: %w", err)
	}
	var failures []error
	for text, value := range entries {
		var e entry
		name := target.Name(text)
		if owner, _ := name.Owner(); owner == "" || json.Unmarshal([]byte(value), &e) != nil {
			continue // not of this release's making
		}
		if gone, err := dead(name, e); err != nil {
			failures = append(failures, fmt.Errorf("clean up in Redis: %w", err))
		} else if gone {
			failures = append(failures, a.drop(ctx, name, e.inventory))
		}
	}
	return errors.Join(failures...)
}
