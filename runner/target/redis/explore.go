package redis

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/rueidis"
)

// A key that expires within longestLease is a lease. In a schedule no time passes, so each is given heldLease to live, which marks it too.
const (
	longestLease = 10 * time.Minute
	heldLease    = 47*time.Minute + 13*time.Second
)

// tend does one thing to all of a space's keys, and returns how many are leases afterwards.
var tend = rueidis.NewLuaScript(`
	local prefix, made, kept = KEYS[1], KEYS[2], KEYS[3]
	local task, longest, held = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
	local keys, leases = {unpack(ARGV, 4)}, 0
	for _, name in ipairs(redis.call('SMEMBERS', made)) do keys[#keys + 1] = prefix .. name end
	if task == 'keep' then redis.call('DEL', kept) end
	for _, key in ipairs(keys) do
		if task == 'clear' or task == 'restore' then redis.call('DEL', key) end
		local dump = task == 'restore' and redis.call('HGET', kept, key)
		if dump then redis.call('RESTORE', key, redis.call('HGET', kept, key .. ' ttl'), dump) end
		local ttl = redis.call('PTTL', key)
		if ttl >= 0 and ttl <= longest then
			ttl = held
			redis.call('PEXPIRE', key, held)
		end
		if ttl <= held and ttl > held - 120000 then
			if task == 'end' then redis.call('DEL', key) else leases = leases + 1 end
		end
		if task == 'keep' and ttl ~= -2 then redis.call('HSET', kept, key, redis.call('DUMP', key), key .. ' ttl', math.max(ttl, 0)) end
	end
	return leases`)

// Scratch is an explorer's hold on the keys of a space that another process owns.
type Scratch struct {
	*Space
	declared []string
}

// OpenScratch connects.
func OpenScratch(s *Space) (*Scratch, error) {
	scratch := &Scratch{Space: s, declared: prefixed(s.name.Key(""), s.Single)}
	_ = s.numbered(s.name, func(int) bool { return true }, func(keys []string) error { // which fails only if this does
		scratch.declared = append(scratch.declared, keys...)
		return nil
	})
	_, err := s.admin.connected()
	return scratch, err
}

func (s *Scratch) tend(ctx context.Context, task string) (leases bool, err error) {
	args := append([]string{task, strconv.FormatInt(longestLease.Milliseconds(), 10), strconv.FormatInt(heldLease.Milliseconds(), 10)}, s.declared...)
	n, err := tend.Exec(ctx, s.admin.client, []string{s.name.Key(""), s.name.Key(made), s.name.Key(toLose)}, args).AsInt64()
	if err != nil {
		return false, fmt.Errorf("look after the keys of a schedule: %w", Failure(err))
	}
	return n > 0, nil
}

// Renew replaces the keys with those that a trial starts with.
func (s *Scratch) Renew(ctx context.Context, stock int) error {
	if _, err := s.tend(ctx, "clear"); err != nil {
		return err
	}
	s.stock = stock
	return s.seed(ctx, "")
}

// Keep notes the keys as they are now.
func (s *Scratch) Keep(ctx context.Context) error {
	_, err := s.tend(ctx, "keep")
	return err
}

// Restore brings those back, and reports whether any is a lease.
func (s *Scratch) Restore(ctx context.Context) (bool, error) { return s.tend(ctx, "restore") }

// HoldLeases keeps every lease from running out by itself, and reports whether there is one.
func (s *Scratch) HoldLeases(ctx context.Context) (bool, error) { return s.tend(ctx, "hold") }

// EndLeases has them all run out.
func (s *Scratch) EndLeases(ctx context.Context) error {
	_, err := s.tend(ctx, "end")
	return err
}
