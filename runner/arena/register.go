package arena

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/rueidis"
)

// register is a hash in Redis with an entry for each arena that has keys there.
// It leads any later locklab to them, whichever Postgres that one uses.
const register = "locklab:trials"

// alive is the channel to which an arena's owner listens for as long as it lives.
const alive = "alive"

// longestChores is more than a trial can take beyond its timeout.
const longestChores = time.Hour

type entry struct {
	inventory

	// Until is set if the owner may not subscribe. It is taken to be alive until then.
	Until time.Time `json:"until,omitzero"`
}

// enrol comes before the arena's first key.
func (a *Arena) enrol(ctx context.Context, client rueidis.Client) error {
	conn, _ := client.Dedicate()
	a.site.hangUp = sync.OnceFunc(conn.Close)
	a.hungUp = conn.SetPubSubHooks(rueidis.PubSubHooks{OnMessage: func(rueidis.PubSubMessage) {}})
	e := entry{inventory: a.inventory()}
	err := conn.Do(ctx, conn.B().Subscribe().Channel(a.Name.Key(alive)).Build()).Error()
	if refused(err) {
		e.Until, a.hungUp = time.Now().Add(a.settings.Timeout+longestChores), nil
	} else if err != nil {
		return err
	}
	text, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return client.Do(ctx, client.B().Hset().Key(register).FieldValue().FieldValue(string(a.Name), string(text)).Build()).Error()
}

func (a *Arena) inventory() inventory {
	return inventory{a.layout.Keys, a.settings.Items, a.settings.Requests}
}

// stillEnrolled fails once other locklabs may have taken the arena for dead and removed its keys.
func (a *Arena) stillEnrolled() error {
	select {
	case err := <-a.hungUp:
		return fmt.Errorf("lost the connection to Redis: %w", err)
	default:
		return nil
	}
}

// strikeOff removes an arena's keys, and then the entry that leads to them.
func strikeOff(ctx context.Context, client rueidis.Client, name Name, v inventory) error {
	if err := dropKeys(ctx, client, name, v); err != nil {
		return err
	}
	return client.Do(ctx, client.B().Hdel().Key(register).Field(string(name)).Build()).Error()
}

// TidyRedis removes the keys of every arena whose owner has died.
func (s *Site) TidyRedis(ctx context.Context) error {
	return s.strikeOffIf(ctx, func(name Name, e entry) (bool, error) {
		if !e.Until.IsZero() {
			return time.Now().After(e.Until), nil
		}
		// A cluster's nodes count only their own subscribers.
		for _, node := range s.redis.Nodes() {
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

func (s *Site) strikeOffIf(ctx context.Context, dead func(Name, entry) (bool, error)) error {
	client, err := s.redisClient()
	if err != nil {
		return err
	}
	entries, err := client.Do(ctx, client.B().Hgetall().Key(register).Build()).AsStrMap()
	failures := []error{err}
	for name, text := range entries {
		var e entry
		if !schemaName.MatchString(name) || json.Unmarshal([]byte(text), &e) != nil {
			continue // not of this release's making
		}
		gone, err := dead(Name(name), e)
		if gone {
			err = strikeOff(ctx, client, Name(name), e.inventory)
		}
		failures = append(failures, err)
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("clean up in Redis: %w", err)
	}
	return nil
}

// unregistered covers the keys of the first release, which kept no register. Its locks run out by themselves.
var unregistered = inventory{
	Keys:  Keys{Single: []string{"stock", "claims", "orders"}, PerItem: []string{"queue", "token"}},
	Items: 100_000,
}
