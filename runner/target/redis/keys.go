package redis

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"locklab/runner/load"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/target"
)

// keysPerCall keeps any one command short on a server that others use.
const keysPerCall = 2000

// What a Redis loss needs is made ready under these names: a second seeding, and a list of the keys to lose.
const (
	spare  = "spare:"
	toLose = "doomed"
)

// made is the set of the names that a user's own strategy has given to its keys.
const made = "locklab:made"

// Enter adds names to that set.
func Enter(client rueidis.Client, name target.Name, names []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for some := range slices.Chunk(names, keysPerCall) {
		if err := client.Do(ctx, client.B().Sadd().Key(name.Key(made)).Member(some...).Build()).Error(); err != nil {
			return fmt.Errorf("note the strategy's keys in Redis: %w", err)
		}
	}
	return nil
}

// inventory is all that it takes to name a space's keys.
type inventory struct {
	target.Keys
	Items  int `json:"items"`
	Buyers int `json:"buyers"`
}

// numbered passes the keys of buyers, and of the items that are wanted, to send, a few at a time.
func (v inventory) numbered(name target.Name, wanted func(item int) bool, send func(keys []string) error) error {
	var keys []string
	for i, kind := range slices.Concat(v.PerItem, v.PerBuyer) {
		prefix, ofItems, count := name.Key(kind+":"), i < len(v.PerItem), v.Buyers
		if ofItems {
			count = v.Items
		}
		for n := range count {
			if !ofItems || wanted(n) {
				keys = append(keys, prefix+strconv.Itoa(n))
			}
			if len(keys) == keysPerCall || len(keys) > 0 && n == count-1 {
				if err := send(keys); err != nil {
					return err
				}
				keys = keys[:0]
			}
		}
	}
	return nil
}

func prefixed(prefix string, names []string) (keys []string) {
	for _, name := range names {
		keys = append(keys, prefix+name)
	}
	return keys
}

// Space is a trial's keys.
type Space struct {
	admin  *Admin
	name   target.Name
	layout target.Layout
	stock  int
	inventory

	hungUp <-chan error // the end of the subscription that shows the space's owner to be alive
}

// Space names a trial's keys, and makes none yet.
func (a *Admin) Space(name target.Name, layout target.Layout, s spec.Settings) *Space {
	return &Space{admin: a, name: name, layout: layout, stock: s.Stock, inventory: inventory{layout.Keys, s.Items, s.Requests}}
}

func (s *Space) seed(ctx context.Context, prefix string) error {
	if s.layout.RedisSeed == "" {
		return nil
	}
	keys, args := prefixed(s.name.Key(prefix), s.Single), []string{strconv.Itoa(s.Items), strconv.Itoa(s.stock)}
	if err := rueidis.NewLuaScriptNoSha(s.layout.RedisSeed).Exec(ctx, s.admin.client, keys, args).Error(); !rueidis.IsRedisNil(err) {
		return err
	}
	return nil
}

// Setup is what seeding sends.
func (s *Space) Setup() []record.Message {
	if s.layout.RedisSeed == "" {
		return nil
	}
	values := ScriptValues(s.Single, []string{strconv.Itoa(s.Items), strconv.Itoa(s.stock)})
	return []record.Message{{To: Name, Text: target.Dedent(s.layout.RedisSeed), Values: values}}
}

// ScriptValues labels a script's keys and arguments as the script sees them.
func ScriptValues(keys, args []string) (values []string) {
	for i, key := range keys {
		values = append(values, fmt.Sprintf("KEYS[%d] = %s", i+1, key))
	}
	for i, arg := range args {
		values = append(values, fmt.Sprintf("ARGV[%d] = %s", i+1, arg))
	}
	return values
}

// ReadStock reads the stock of each item from the layout's hash, if it has one. It fails
// once other locklabs may have taken the space's owner for dead and removed its keys.
func (s *Space) ReadStock(ctx context.Context, stock []int64) error {
	select {
	case err := <-s.hungUp:
		return Failure(err)
	default:
	}
	if s.layout.StockHash == "" {
		return nil
	}
	client := s.admin.client
	left, err := client.Do(ctx, client.B().Hgetall().Key(s.name.Key(s.layout.StockHash)).Build()).AsIntMap()
	if err != nil {
		return fmt.Errorf("read the stock: %w", Failure(err))
	}
	for item := range stock {
		units, found := left[strconv.Itoa(item)]
		if !found {
			return fmt.Errorf("the stock of item %d is gone from Redis: it restarted or evicted the key", item)
		}
		stock[item] = units
	}
	return nil
}

// PrepareLoss does the work of Rewind beforehand. What is left to do does
// not grow with the items on sale, only with those that are asked for.
func (s *Space) PrepareLoss(ctx context.Context, traffic load.Traffic) error {
	if s.layout.Own {
		if err := copyMade.Exec(ctx, s.admin.client, []string{s.name.Key(""), s.name.Key(made), s.name.Key(spare)}, nil).Error(); err != nil {
			return fmt.Errorf("redis_loss copies a file's keys, which takes Redis 6.2 or later: %w", err)
		}
		return nil
	}
	asked := make([]bool, s.Items)
	for arrival := range traffic.Each {
		for _, item := range arrival.Items {
			asked[item] = true
		}
	}
	client := s.admin.client
	err := s.seed(ctx, spare)
	if err == nil {
		err = s.numbered(s.name, func(item int) bool { return asked[item] }, func(keys []string) error {
			return client.Do(ctx, client.B().Rpush().Key(s.name.Key(toLose)).Element(keys...).Build()).Error()
		})
	}
	if err != nil {
		return fmt.Errorf("prepare the loss of the trial's keys in Redis: %w", err)
	}
	return nil
}

var copyMade = rueidis.NewLuaScriptNoSha(`
	for _, name in ipairs(redis.call('SMEMBERS', KEYS[2])) do redis.call('COPY', KEYS[1] .. name, KEYS[3] .. name) end
	return 1`)

var rewind = rueidis.NewLuaScriptNoSha(`
	local prefix, toLose, spare = KEYS[1], KEYS[2], KEYS[3]
	while true do
		local keys = redis.call('LRANGE', toLose, 0, 1999)
		if #keys == 0 then break end
		redis.call('UNLINK', unpack(keys))
		redis.call('LTRIM', toLose, #keys, -1)
	end
	for _, name in ipairs(#ARGV > 0 and ARGV or redis.call('SMEMBERS', KEYS[4])) do
		redis.call('UNLINK', prefix .. name)
		if redis.call('EXISTS', spare .. name) == 1 then redis.call('RENAME', spare .. name, prefix .. name) end
	end
	return 1`)

// Rewind puts a space's keys back as they were seeded, in one step. It uses up what PrepareLoss made.
func Rewind(ctx context.Context, client rueidis.Client, name target.Name, layout target.Layout) error {
	keys := []string{name.Key(""), name.Key(toLose), name.Key(spare), name.Key(made)}
	if err := rewind.Exec(ctx, client, keys, layout.Keys.Single).Error(); err != nil {
		return fmt.Errorf("rewind the trial's keys in Redis: %w", err)
	}
	return nil
}
