package probe

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"locklab/runner/history"
	"locklab/runner/target"
	"locklab/runner/target/http"
	"locklab/runner/target/redis"
)

// This file has what a user's own strategy needs beyond the built-in ones' calls. Nothing
// says which of its tables or keys is the stock, so its steps claim no more than they show.

// RetryOn adds to the codes of the design.
func (a *App) RetryOn(code string) { a.design.RetryOn = append(slices.Clip(a.design.RetryOn), code) }

// Unanswered reports whether a step may have been carried out though no reply came.
func Unanswered(err error) bool {
	return errors.Is(err, errReplyLost) || errors.Is(err, target.ErrNoReply)
}

// Waited reports whether an attempt was ended for using up lock_wait.
func Waited(err error) bool {
	return errors.Is(err, errPoolWait) || target.Overran(err) || target.RefusalOf(err).Reason == history.Locked
}

// Sleep pauses, which counts as the application's work.
func (t *Task) Sleep(d time.Duration) {
	t.await(forWork)
	t.polling = true
	t.pause(d)
	t.lap(history.PhaseWork, step{})
}

// ownStep gives a step the item of a request that has only one. Unless it is a lock, a read
// or a write of one number, or the end of a transaction, it is told by its verb and its reply.
func (t *Task) ownStep(s step, verb string) step {
	s.Item = int32(t.onlyItem)
	switch {
	case s.Kind == history.OpCommit, s.Kind == history.OpRollback:
		return s
	case t.handling: // what it reads and writes is mostly a state
		s.Kind, s.Value = history.OpSent, history.NoValue
	case s.Kind == history.OpLock, s.Kind == history.OpCheck:
		return s
	case s.Kind == history.OpRead, s.Kind == history.OpLockRead:
	case s.Kind != history.OpWrite || s.Value == history.NoValue:
		s.Kind, s.Value = history.OpSent, history.NoValue
	}
	if s.Value == history.NoValue {
		t.locked(func() { s.Note, s.reply = verb, t.lastReply })
	}
	return s
}

// ownStatement is ownStep for SQL. Which of a row's columns is the stock shows only when one of them is written back.
func (t *Task) ownStatement(done step, s *statement, alone bool, into []any) step {
	if done.Kind == history.OpLockRead && s.Verb == "UPDATE" {
		done.Kind = history.OpSent
	} else if done.Kind == history.OpLockRead && alone { // its lock has ended with it
		done.Kind = history.OpRead
	}
	if done.Kind == history.OpRead || done.Kind == history.OpLockRead {
		if rows := target.RowsIn(into); rows != nil && len(rows.Columns) > 1 {
			done.Value, t.wideRead = history.NoValue, t.mark
			t.wideRow.Columns, t.wideRow.Values = slices.Clone(rows.Columns), slices.Clone(rows.Values[:len(rows.Columns)])
		}
	}
	if column := slices.IndexFunc(t.wideRow.Columns, func(name string) bool { return strings.EqualFold(name, s.Column) }); column >= 0 {
		t.locked(func() {
			if read := slices.IndexFunc(t.steps, func(r step) bool { return r.Start == t.wideRead && r.Kind != history.OpConnect }); read >= 0 {
				t.steps[read].Value = number(t.wideRow.Values[column])
			}
		})
	}
	return t.ownStep(done, s.Verb)
}

var (
	// These would take the connection that all workers share, or outlive the call.
	refusedCommand  = regexp.MustCompile(`^(.*SUBSCRIBE|MONITOR|SELECT|RESET|QUIT|HELLO|AUTH|EVAL.*)$`)
	ownConnection   = regexp.MustCompile(`^(WATCH|MULTI|WAIT.*|XREAD.*|B[LRZ].*(POP|MOVE).*)$`)
	keylessCommand  = regexp.MustCompile(`^(PUBLISH|PING|ECHO|WAIT|INFO|CONFIG|CLIENT|SCRIPT|FUNCTION|DEBUG|MODULE|ACL|KEYS|SCAN|REPLICAOF|SLAVEOF)$`)
	readingCommands = []string{
		"GET", "MGET", "EXISTS", "TTL", "PTTL", "HGET", "HMGET", "HGETALL", "HEXISTS", "HLEN", "LLEN", "LRANGE", "LINDEX",
		"SCARD", "SISMEMBER", "SMEMBERS", "ZCARD", "ZSCORE", "ZRANK", "ZRANGE", "ZCOUNT", "XLEN", "XRANGE", "WATCH", "UNWATCH", "MULTI", "DISCARD",
	}
	commandKinds cache[*commandKind]
)

type commandKind struct{ refused, alone, reads, keyless bool }

func kindOf(name string) *commandKind {
	if kind := commandKinds.get(name); kind != nil {
		return kind
	}
	upper := strings.ToUpper(name)
	return commandKinds.put(name, &commandKind{
		refusedCommand.MatchString(upper), ownConnection.MatchString(upper), slices.Contains(readingCommands, upper), keylessCommand.MatchString(upper),
	})
}

// WritesKey reports whether a command may change a key that it names.
func WritesKey(name string) bool {
	kind := kindOf(name)
	return !kind.reads && !kind.keyless && !kind.refused
}

// Command sends a user's command, and returns the reply as nil, a number, text, or a list or map of those.
func (t *Task) Command(words []string) any {
	name := strings.ToUpper(words[0])
	kind := kindOf(name)
	if words[0] = name; kind.refused {
		t.Fail(fmt.Errorf("redis.call cannot send %s, which needs a connection to itself; a script goes through redis.eval", name))
		return nil
	}
	if t.noteKeys(words[1:]); kind.alone && t.dedicated == nil {
		t.dedicated, t.undedicate = t.RedisClient.Dedicate()
	}
	return t.ownCommand(words, !kind.reads, func() rueidis.RedisResult {
		command := t.RedisClient.B().Arbitrary(name).Args(words[1:]...).Build().SetSlot(t.prefix)
		if t.dedicated != nil {
			return t.do(t.ctx, t.dedicated, command)
		}
		return t.RedisClient.Do(t.ctx, command)
	})
}

// Script runs a user's script, and returns the reply as Command does.
func (t *Task) Script(script string, keys, args []string) any {
	t.noteKeys(keys)
	lua := luaFor(script)
	if t.staged {
		lua = watchedLua(script)
	}
	return t.ownCommand([]string{"EVAL", script}, true, func() rueidis.RedisResult { return lua.Exec(t.ctx, t.RedisClient, keys, args) })
}

// noteKeys enters the keys that a file has made by adding to one from redis.key.
func (a *App) noteKeys(words []string) {
	for _, word := range words {
		if name, own := strings.CutPrefix(word, a.prefix); own {
			a.OwnKey(name)
		}
	}
}

var watchedScripts cache[*rueidis.Lua]

// watchedLua is a script that also enters the keys which it makes up. A schedule must not inherit those.
func watchedLua(script string) *rueidis.Lua {
	if lua := watchedScripts.get(script); lua != nil {
		return lua
	}
	watched := redis.EnteringKeys(script)
	scriptsBySHA.put(shaOf(watched), learnScript(script))
	return watchedScripts.put(script, rueidis.NewLuaScript(watched))
}

func (t *Task) ownCommand(words []string, writes bool, send func() rueidis.RedisResult) any {
	if t.director != nil && !t.turn(commandStep(words)) {
		return nil
	}
	defer t.replied()
	t.await(forRedis)
	reply, err := send().ToAny()
	if err != nil && !rueidis.IsRedisNil(err) {
		t.Fail(redis.Failure(err))
		return nil
	}
	done := t.withLast(did(history.OpSent, history.Nobody))
	switch name := words[0]; {
	case name == "GET", name == "HGET":
		done.Kind, done.Value = history.OpRead, number(reply)
	case name == "SET" && len(words) == 3 && reply == "OK", name == "HSET" && len(words) == 4 && reply != "QUEUED":
		done.Kind, done.Value = history.OpWrite, number(words[len(words)-1])
	}
	done = t.ownStep(done, words[0])
	t.lap(history.PhaseQuery, done)
	if writes && reply != "QUEUED" {
		t.committed(done.Kind == history.OpWrite, 0)
	}
	return reply
}

// number is a value as a whole number, or history.NoValue.
func number(value any) int64 {
	switch v := value.(type) {
	case int:
		return int64(v)
	case int64:
		return v
	case string:
		if n, err := strconv.ParseInt(v, 10, 64); err == nil {
			return n
		}
	}
	return history.NoValue
}

// ReleaseRedis gives back the connection that WATCH, MULTI or a blocking command took.
func (t *Task) ReleaseRedis() {
	if t.dedicated == nil {
		return
	}
	// Whichever does not apply is refused, and the next borrower must inherit neither.
	t.dedicated.DoMulti(context.Background(), t.dedicated.B().Discard().Build(), t.dedicated.B().Unwatch().Build())
	t.undedicate()
	t.dedicated = nil
}

// madeKeys are the names that a user's strategy has asked for. They are entered in Redis
// beside the sale, so that its keys can be removed without a search, even after a crash.
type madeKeys struct {
	mu      sync.Mutex
	known   map[string]bool
	pending []string
}

const enterKeysEvery = 50 * time.Millisecond

// OwnKey is RedisKey for a name that no layout has declared.
func (a *App) OwnKey(name string) string {
	a.made.mu.Lock()
	fresh := !a.made.known[name]
	if fresh {
		a.made.known[name], a.made.pending = true, append(a.made.pending, name)
	}
	a.made.mu.Unlock()
	if fresh && (a.Settings.RedisLoss || a.staged) { // neither may miss a key that has just been made
		a.Must(a.enterKeys())
	}
	return a.prefix + name
}

func (a *App) enterKeys() error {
	a.made.mu.Lock()
	names := a.made.pending
	a.made.pending = nil
	a.made.mu.Unlock()
	if len(names) == 0 {
		return nil
	}
	return redis.Enter(a.RedisClient.(*redisClient).Client, a.space, names)
}

func (a *App) keepEnteringKeys() error {
	for ticks := time.Tick(enterKeysEvery); ; {
		select {
		case <-a.ctx.Done():
			return nil
		case <-ticks:
			if err := a.enterKeys(); err != nil {
				return err
			}
		}
	}
}

var httpCall = &source{to: http.Name}

// HTTP calls a service, and waits for its answer for as long as lock_wait.
func (t *Task) HTTP(call http.Call) http.Reply {
	if t.director != nil {
		return t.relayedCall(call)
	}
	t.await(forService)
	reply, err := t.network.http.Send(call, t.Settings.LockWait)
	t.saidToService(call, reply, err)
	t.lap(history.PhaseQuery, t.ownStep(t.withLast(did(history.OpSent, history.Nobody)), call.Method))
	t.effects = true
	t.Fail(err)
	return reply
}
