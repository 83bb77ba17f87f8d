package probe

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"locklab/runner/history"
	"locklab/runner/target"
	"locklab/runner/target/redis"
)

// Reply is what Redis answered. After a failure it is empty.
type Reply struct {
	rueidis.RedisMessage
	app *App
}

// Int is the reply as a number. Nil ends the run, since a key of the trial is gone.
func (r Reply) Int() int {
	if r.IsNil() {
		r.app.Must(redis.Failure(rueidis.Nil))
	}
	n, _ := r.AsInt64()
	return int(n)
}

// Text is the reply as text, or "" for nil.
func (r Reply) Text() string {
	if !r.IsString() {
		return ""
	}
	text, _ := r.ToString()
	return text
}

// Redis sends a command. Its words may be text, numbers, lists of text or items, and durations, which go as milliseconds.
func (t *Task) Redis(words ...any) Reply {
	name, _ := words[0].(string)
	return t.command(name, words, func(words []string) rueidis.RedisResult {
		command := t.RedisClient.B().Arbitrary(words[0]).Args(words[1:]...)
		if words[0] == "XREADGROUP" { // on a connection of its own, since it may block
			return t.RedisClient.Do(t.ctx, command.Blocking().SetSlot(t.prefix))
		}
		return t.RedisClient.Do(t.ctx, command.Build().SetSlot(t.prefix))
	})
}

// The scripts that this process knows.
var (
	scriptsByText cache[*rueidis.Lua]
	scriptsBySHA  cache[*source]
)

func shaOf(script string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(script))) }

func learnScript(text string) *source {
	if known := scriptsBySHA.get(shaOf(text)); known != nil {
		return known
	}
	return scriptsBySHA.put(shaOf(text), newSource(redis.Name, target.Dedent(text)))
}

func luaFor(script string) *rueidis.Lua {
	if lua := scriptsByText.get(script); lua != nil {
		return lua
	}
	learnScript(script)
	return scriptsByText.put(script, rueidis.NewLuaScript(script))
}

// Eval runs a script. It is never sent twice: a repeat could sell twice.
func (t *Task) Eval(script string, keys []string, args ...any) Reply {
	return t.command(script, args, func(args []string) rueidis.RedisResult { return luaFor(script).Exec(t.ctx, t.RedisClient, keys, args) })
}

// Mention adds to the conversation's setup a script that a sale seldom sends, after a note that says when it does.
func (a *App) Mention(note, script string) {
	a.setup.Note(note)
	a.setup.said(message{sent: sent{learnScript(script), []byte("0" + separator)}})
}

// command is a step of its own, unless it is part of taking or releasing a lock.
func (t *Task) command(text string, args []any, send func(words []string) rueidis.RedisResult) Reply {
	if t.err != nil || !t.turn(Step{Text: text, Redis: true, Losable: true}) {
		return Reply{}
	}
	defer t.replied()
	if !t.locking {
		t.await(forRedis)
	}
	t.words = appendWords(t.words[:0], args)
	message, err := send(t.words).ToMessage()
	if err != nil && !rueidis.IsRedisNil(err) {
		t.err = redis.Failure(err)
		return Reply{}
	}
	if !t.locking {
		var done step
		if len(args) > 0 && (args[0] == "HGET" || args[0] == "HINCRBY") && !message.IsNil() {
			if done = t.withLast(did(history.OpRead, itemAmong(args))); args[0] == "HINCRBY" {
				done.Kind = history.OpTake
			}
			done.Value, _ = message.AsInt64()
		}
		t.lap(history.PhaseQuery, done)
	}
	return Reply{message, t.App}
}

func appendWords(words []string, args []any) []string {
	for _, arg := range args {
		switch v := arg.(type) {
		case string:
			words = append(words, v)
		case []string:
			words = append(words, v...)
		case int:
			words = append(words, strconv.Itoa(v))
		case int64:
			words = append(words, strconv.FormatInt(v, 10))
		case Item:
			words = append(words, strconv.Itoa(int(v)))
		case []Item:
			for _, item := range v {
				words = append(words, strconv.Itoa(int(item)))
			}
		case time.Duration: // rounded up: to Redis, zero often means for ever
			words = append(words, strconv.FormatInt((v+time.Millisecond-1).Milliseconds(), 10))
		default:
			panic("probe: an argument for Redis has a type that cannot be sent")
		}
	}
	return words
}

// Took follows a script that has taken stock of some items. Its reply may be lost here.
func (r *Request) Took(items ...Item) {
	for _, item := range items {
		r.instant(r.withLast(did(history.OpTake, item)), r.mark)
	}
	r.mayLoseReply()
}

// GaveBack follows a script that has returned the stock.
func (r *Request) GaveBack() {
	if r.err == nil { // or it was never sent
		r.instant(r.withLast(did(history.OpGiveBack, history.Nobody)), r.mark)
	}
}

// RedisOption is how this instance reaches Redis, added latency included.
func (a *App) RedisOption() rueidis.ClientOption {
	option, err := redis.Option(a.network.redisURL, func(conn net.Conn) net.Conn { return a.network.redisDelay.wrap(quiet(conn)) })
	a.Must(err)
	return option
}

// ConnectRedis makes a client whose commands pass through the probe.
func (a *App) ConnectRedis(option rueidis.ClientOption) rueidis.Client {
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
	client, err := redis.Connect(option)
	a.Must(err)
	return &redisClient{client, a}
}

// failWhen fails the run if a connection that is listened to ends before the trial does.
// No command would fail: the waiters would only miss their news, and the strategy be blamed.
func (a *App) failWhen(ended <-chan error) {
	a.beside(func() error {
		select {
		case err := <-ended:
			return redis.Failure(err)
		case <-a.ctx.Done():
			return nil
		}
	})
}

type redisClient struct {
	rueidis.Client
	app *App
}

func (c *redisClient) Do(ctx context.Context, cmd rueidis.Completed) rueidis.RedisResult {
	return c.app.do(ctx, c.Client, cmd)
}

var unknownSHA = strings.Repeat("0", 2*sha1.Size)

// do is the way of every command to Redis, a library's too.
func (a *App) do(ctx context.Context, client rueidis.CommandClient, cmd rueidis.Completed) rueidis.RedisResult {
	from, words := plainCommand, cmd.Commands()
	switch words[0] {
	case "EVAL":
		from, words = learnScript(words[1]), words[2:]
	case "EVALSHA":
		if from = scriptsBySHA.get(words[1]); from == nil {
			// A library shows its script only to a Redis that lacks it, so once in each process it is told so.
			words[1] = unknownSHA
		}
		words = words[2:]
	case "SUBSCRIBE", "UNSUBSCRIBE":
		from = subscription
	}
	t, _ := ctx.Value(taskKey{}).(*Task)
	var said sent
	if t != nil {
		said = t.sayingToRedis(from, words) // now, since the client reuses the words
	}

	result := client.Do(ctx, cmd)
	err := result.Error()
	if reply, answered := rueidis.IsRedisErr(err); answered && reply.IsNoScript() {
		return result // it comes again with its text
	}
	if t == nil || !t.uncounted {
		a.redisCommands.Add(1)
	}
	if t != nil {
		t.saidToRedis(said, result)
	}
	// The run ends here and now: to its caller, a lock library makes an error look like a busy lock.
	expected := err == nil || rueidis.IsRedisNil(err) || ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded)
	if !expected && a.ctx.Err() == nil && (t == nil || !t.reconnects) && !a.design.Layout.Own {
		a.Must(redis.Failure(err))
	}
	return result
}

// Listener is a connection for subscriptions. On a cluster it goes to the node
// that has the trial's keys, as PUBLISH counts only that node's subscribers.
type Listener struct{ client rueidis.DedicatedClient }

// Listen opens a listener and subscribes it to channels. onMessage must not block.
func (a *App) Listen(onMessage func(channel, message string), channels ...string) Listener {
	client, release := a.RedisClient.Dedicate()
	a.OnClose(release)
	a.failWhen(client.SetPubSubHooks(rueidis.PubSubHooks{OnMessage: func(m rueidis.PubSubMessage) { onMessage(m.Channel, m.Message) }}))
	a.do(a.ctx, client, client.B().Exists().Key(a.prefix).Build()) // a command with a key opens the connection, to the right node
	l := Listener{client}
	for _, channel := range channels {
		l.Subscribe(a.setup, channel)
	}
	return l
}

// Subscribe returns once Redis has confirmed.
func (l Listener) Subscribe(t *Task, channel string) {
	t.do(t.ctx, l.client, l.client.B().Subscribe().Channel(channel).Build())
}

// Unsubscribe ends a subscription.
func (l Listener) Unsubscribe(t *Task, channel string) {
	t.do(t.ctx, l.client, l.client.B().Unsubscribe().Channel(channel).Build())
}
