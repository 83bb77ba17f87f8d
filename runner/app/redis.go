package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"

	"locklab/runner/arena"
	"locklab/runner/history"
)

// settlePoll is how often an instance asks whether deferred writes are left.
const settlePoll = 2 * time.Millisecond

// RedisOption is how this instance reaches Redis, added latency included.
func (a *App) RedisOption() (rueidis.ClientOption, error) {
	return a.links.wiring.Servers.RedisOption(func(conn net.Conn) net.Conn { return a.links.redisDelay.Wrap(quiet(conn)) })
}

// ConnectRedis makes a client whose commands count towards the cost of the sale.
func (a *App) ConnectRedis(option rueidis.ClientOption) (rueidis.Client, error) {
	if invalidated := option.OnInvalidations; invalidated != nil {
		ended := make(chan error, 1)
		a.failWhen(ended)
		option.OnInvalidations = func(keys []rueidis.RedisMessage) {
			if keys == nil {
				select {
				case ended <- errors.New("the one that tracks keys was closed, or Redis was flushed"):
				default:
				}
			}
			invalidated(keys)
		}
	}
	client, err := arena.ConnectRedis(option)
	if err != nil {
		return nil, err
	}
	return &watchedClient{client, &a.redis}, nil
}

// failWhen fails the run if a connection that is listened to ends before the trial does.
// No command would fail: the waiters would only miss their news, and the strategy be blamed.
func (a *App) failWhen(ended <-chan error) {
	a.Background(func(ctx context.Context, _ *Task) error {
		select {
		case err := <-ended:
			return RedisFailure(err)
		case <-ctx.Done():
			return nil
		}
	})
}

// redisWatch is what is seen of the commands that pass, a library's too.
type redisWatch struct {
	commands atomic.Int64
	// trouble is the first real error. To its caller, a lock library makes one look like a busy lock.
	trouble atomic.Pointer[error]
}

type watchedClient struct {
	rueidis.Client
	watch *redisWatch
}

type uncountedKey struct{}

// uncounted marks commands as locklab's own, not the application's.
func uncounted(ctx context.Context) context.Context {
	return context.WithValue(ctx, uncountedKey{}, true)
}

func (c *watchedClient) Do(ctx context.Context, cmd rueidis.Completed) rueidis.RedisResult {
	if ctx.Value(uncountedKey{}) == nil {
		c.watch.commands.Add(1)
	}
	result := c.Client.Do(ctx, cmd)
	if err := result.Error(); err != nil && !expected(ctx, err) {
		trouble := RedisFailure(err)
		c.watch.trouble.CompareAndSwap(nil, &trouble)
	}
	return result
}

func expected(ctx context.Context, err error) bool {
	reply, answered := rueidis.IsRedisErr(err)
	return rueidis.IsRedisNil(err) || answered && reply.IsNoScript() || ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded)
}

// Script is Lua that is loaded before the clock starts.
type Script struct {
	lua *rueidis.Lua
	app *App
}

// Lua declares a script. It is never sent twice: a repeat could sell twice.
func (a *App) Lua(source string) *Script {
	a.OnOpen(func(ctx context.Context) error {
		for _, node := range a.Redis.Nodes() {
			if err := node.Do(ctx, node.B().ScriptLoad().Script(source).Build()).Error(); err != nil {
				return fmt.Errorf("load the strategy's scripts into Redis: %w", err)
			}
		}
		return nil
	})
	return &Script{rueidis.NewLuaScript(source), a}
}

// Int runs a script that returns a number.
func (s *Script) Int(keys []string, args ...string) (int64, error) {
	n, err := s.lua.Exec(context.Background(), s.app.Redis, keys, args).AsInt64()
	return n, RedisFailure(err)
}

// Ints runs a script that returns a list of numbers.
func (s *Script) Ints(keys []string, args ...string) ([]int64, error) {
	numbers, err := s.lua.Exec(context.Background(), s.app.Redis, keys, args).AsIntSlice()
	return numbers, RedisFailure(err)
}

// Entries runs a script that returns entries of a stream.
func (s *Script) Entries(keys []string, args ...string) ([]rueidis.XRangeEntry, error) {
	entries, err := s.lua.Exec(context.Background(), s.app.Redis, keys, args).AsXRange()
	return entries, RedisFailure(err)
}

// Bool runs a script that returns 1 or 0.
func (s *Script) Bool(keys []string, args ...string) (bool, error) {
	n, err := s.Int(keys, args...)
	return n == 1, err
}

// Run runs a script that takes or returns stock, as a step of its own, and returns its text.
func (t *Task) Run(s *Script, keys []string, args ...string) (string, error) {
	t.await(forRedis)
	reply, err := s.lua.Exec(context.Background(), t.app.Redis, keys, args).ToString()
	t.lap(history.PhaseQuery, history.Op{})
	return reply, RedisFailure(err)
}

// Do sends a command that returns a number, as a step of its own.
func (t *Task) Do(cmd rueidis.Completed) (int64, error) {
	t.await(forRedis)
	n, err := t.app.Redis.Do(context.Background(), cmd).AsInt64()
	t.lap(history.PhaseQuery, history.Op{})
	return n, RedisFailure(err)
}

// RedisFailure says which server an error came from. It passes nil through.
func RedisFailure(err error) error {
	if err == nil {
		return nil
	}
	switch _, answered := rueidis.IsRedisErr(err); {
	case rueidis.IsRedisNil(err), answered && missingKey.MatchString(err.Error()):
		return fmt.Errorf("a key of the trial is gone from Redis, which may have restarted or evicted it: %w", err)
	case answered:
		return fmt.Errorf("a command failed in Redis: %w", err)
	}
	return fmt.Errorf("lost the connection to Redis: %w", err)
}

// missingKey matches the errors of a script that read no stock, and of a reader whose stream has gone.
var missingKey = regexp.MustCompile(`compare nil|NOGROUP`)

// Listener is a connection for subscriptions. On a cluster it goes to the node
// that has the trial's keys, as PUBLISH counts only that node's subscribers.
type Listener struct {
	app    *App
	client rueidis.DedicatedClient
}

// Listen opens a listener and subscribes it to channels. onMessage must not block.
func (a *App) Listen(onMessage func(channel, message string), channels ...string) *Listener {
	client, release := a.Redis.Dedicate()
	a.OnClose(release)
	a.failWhen(client.SetPubSubHooks(rueidis.PubSubHooks{OnMessage: func(m rueidis.PubSubMessage) { onMessage(m.Channel, m.Message) }}))
	l := &Listener{a, client}
	a.OnOpen(func(ctx context.Context) error {
		// A command with a key opens the connection, to the right node.
		err := RedisFailure(client.Do(ctx, client.B().Exists().Key(a.Key("")).Build()).Error())
		for _, channel := range channels {
			if err == nil {
				err = l.Subscribe(channel)
			}
		}
		return err
	})
	return l
}

// Subscribe returns once Redis has confirmed.
func (l *Listener) Subscribe(channel string) error {
	return l.do(l.client.B().Subscribe().Channel(channel).Build())
}

// Unsubscribe ends a subscription.
func (l *Listener) Unsubscribe(channel string) error {
	return l.do(l.client.B().Unsubscribe().Channel(channel).Build())
}

func (l *Listener) do(cmd rueidis.Completed) error {
	l.app.redis.commands.Add(1)
	return RedisFailure(l.client.Do(context.Background(), cmd).Error())
}
