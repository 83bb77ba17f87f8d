package redis

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
	local prefix, made, spare = KEYS[1], KEYS[2], KEYS[3]
	local task, longest, held = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
	local names, leases = redis.call('SMEMBERS', made), 0
	for i = 4, #ARGV do names[#names + 1] = ARGV[i] end
	for _, name in ipairs(names) do
		local key, kept = prefix .. name, spare .. name
		if task == 'clear' or task == 'restore' then redis.call('DEL', key) end
		if task == 'restore' and redis.call('EXISTS', kept) == 1 then redis.call('COPY', kept, key) end
		local ttl = redis.call('PTTL', key)
		if ttl >= 0 and ttl <= longest then
			ttl = held
			redis.call('PEXPIRE', key, held)
		end
		if ttl <= held and ttl > held - 120000 then
			if task == 'end' then redis.call('DEL', key) else leases = leases + 1 end
		end
		if task == 'keep' then
			redis.call('DEL', kept)
			if ttl ~= -2 then redis.call('COPY', key, kept) end
		end
	end
	return leases`)

// Scratch is an explorer's hold on the keys of a space that another process owns.
type Scratch struct {
	*Space
	declared []string
}

// OpenScratch connects.
func OpenScratch(s *Space) (*Scratch, error) {
	scratch := &Scratch{Space: s, declared: slices.Clone(s.Single)}
	_ = s.numbered(s.name, func(int) bool { return true }, func(keys []string) error { // which fails only if this does
		for _, key := range keys {
			scratch.declared = append(scratch.declared, strings.TrimPrefix(key, s.name.Key("")))
		}
		return nil
	})
	_, err := s.admin.connected()
	return scratch, err
}

func (s *Scratch) tend(ctx context.Context, task string) (leases bool, err error) {
	args := append([]string{task, strconv.FormatInt(longestLease.Milliseconds(), 10), strconv.FormatInt(heldLease.Milliseconds(), 10)}, s.declared...)
	n, err := tend.Exec(ctx, s.admin.client, []string{s.name.Key(""), s.name.Key(made), s.name.Key(spare)}, args).AsInt64()
	if err != nil {
		return false, fmt.Errorf("look after the keys of a schedule, which takes Redis 6.2 or later: %w", Failure(err))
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

// entering stands in for the redis library, and enters each of a space's keys that it is given. It is one line, so that errors keep their line numbers.
const entering = `local redis = (function(real) ` +
	`local function watched(send) return function(...) for _, word in ipairs({...}) do ` +
	`local prefix, name = string.match(tostring(word), '^(locklab:{[%w_]+}:)(.+)$') ` +
	`if prefix then real.pcall('SADD', prefix .. '` + made + `', name) end end return send(...) end end ` +
	`return setmetatable({call = watched(real.call), pcall = watched(real.pcall)}, {__index = real}) end)(redis) `

// EnteringKeys returns a script that does the same, and notes the keys that it uses.
func EnteringKeys(script string) string {
	if flags, rest, _ := strings.Cut(script, "\n"); strings.HasPrefix(flags, "#!") {
		return flags + "\n" + entering + rest
	}
	return entering + script
}
