package arena

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"locklab/runner/load"
)

// keysPerCall keeps any one command short on a server that others use.
const keysPerCall = 2000

// Keys declares every Redis key that a strategy, or its library, can make. To
// search for them instead would walk all the keys of the server's other users.
type Keys struct {
	Single []string `json:"single,omitempty"`
	// These are followed by a colon and the number of an item, or of a buyer.
	PerItem  []string `json:"per_item,omitempty"`
	PerBuyer []string `json:"per_buyer,omitempty"`
}

// inventory is all that it takes to name an arena's keys.
type inventory struct {
	Keys
	Items  int `json:"items"`
	Buyers int `json:"buyers"`
}

// What a Redis loss needs is made ready under these names: a second seeding, and a list of the keys to lose.
const (
	spare  = "spare:"
	doomed = "doomed"
)

// all yields the names of the keys, without the arena's prefix.
func (v inventory) all(yield func(string) bool) {
	for _, name := range v.Single {
		if !yield(name) || !yield(spare+name) {
			return
		}
	}
	if yield(doomed) {
		v.numbered(below(v.Items), below(v.Buyers))(yield)
	}
}

func (k Keys) numbered(items, buyers iter.Seq[int]) iter.Seq[string] {
	return func(yield func(string) bool) {
		each := func(names []string, numbers iter.Seq[int]) bool {
			for _, name := range names {
				for n := range numbers {
					if !yield(name + ":" + strconv.Itoa(n)) {
						return false
					}
				}
			}
			return true
		}
		_ = each(k.PerItem, items) && each(k.PerBuyer, buyers)
	}
}

func below(limit int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := 0; n < limit && yield(n); {
			n++
		}
	}
}

// inBatches passes the arena's keys of the given names to send, a few at a time.
func (n Name) inBatches(names iter.Seq[string], send func(keys []string) error) error {
	prefix, keys := n.Key(""), make([]string, 0, keysPerCall)
	for name := range names {
		if keys = append(keys, prefix+name); len(keys) == keysPerCall {
			if err := send(keys); err != nil {
				return err
			}
			keys = keys[:0]
		}
	}
	if len(keys) == 0 {
		return nil
	}
	return send(keys)
}

func dropKeys(ctx context.Context, client rueidis.Client, name Name, v inventory) error {
	return name.inBatches(v.all, func(keys []string) error {
		return client.Do(ctx, client.B().Unlink().Key(keys...).Build()).Error()
	})
}

func (a *Arena) seedKeys(ctx context.Context, client rueidis.Client, prefix string) error {
	script := rueidis.NewLuaScriptNoSha(`
		local prefix, items, stock = KEYS[1], tonumber(ARGV[1]), ARGV[2]
		` + a.layout.RedisSeed + `
		return 1`)
	args := []string{strconv.Itoa(a.settings.Items), strconv.Itoa(a.settings.Stock)}
	return script.Exec(ctx, client, []string{a.Name.Key(prefix)}, args).Error()
}

// PrepareLoss does the work of Rewind beforehand, if the trial is to have one. What
// is left to do does not grow with the items on sale, only with those that are asked for.
func (a *Arena) PrepareLoss(ctx context.Context, traffic load.Traffic) error {
	if !a.layout.Redis || !a.settings.RedisLoss {
		return nil
	}
	asked := make([]bool, a.settings.Items)
	var items []int
	for arrival := range traffic.Each {
		for _, item := range arrival.Items {
			if !asked[item] {
				asked[item], items = true, append(items, int(item))
			}
		}
	}
	client := a.site.redis
	list := func(keys []string) error {
		return client.Do(ctx, client.B().Rpush().Key(a.Name.Key(doomed)).Element(keys...).Build()).Error()
	}
	err := a.seedKeys(ctx, client, spare)
	if err == nil {
		err = a.Name.inBatches(a.layout.Keys.numbered(slices.Values(items), below(traffic.Requests)), list)
	}
	if err != nil {
		return fmt.Errorf("prepare the loss of the trial's keys in Redis: %w", err)
	}
	return nil
}

var rewind = rueidis.NewLuaScriptNoSha(`
	local prefix, doomed, spare = KEYS[1], KEYS[2], KEYS[3]
	while true do
		local keys = redis.call('LRANGE', doomed, 0, 1999)
		if #keys == 0 then break end
		redis.call('UNLINK', unpack(keys))
		redis.call('LTRIM', doomed, #keys, -1)
	end
	for _, name in ipairs(ARGV) do
		redis.call('UNLINK', prefix .. name)
		if redis.call('EXISTS', spare .. name) == 1 then redis.call('RENAME', spare .. name, prefix .. name) end
	end
	return 1`)

// Rewind puts an arena's keys back as they were seeded, in one step. It uses up what PrepareLoss made.
func Rewind(ctx context.Context, client rueidis.Client, name Name, layout Layout) error {
	keys := []string{name.Key(""), name.Key(doomed), name.Key(spare)}
	if err := rewind.Exec(ctx, client, keys, layout.Keys.Single).Error(); err != nil {
		return fmt.Errorf("rewind the trial's keys in Redis: %w", err)
	}
	return nil
}
