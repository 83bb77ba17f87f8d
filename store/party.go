package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"locklab/runner/instance"
	"locklab/runner/record"
)

const (
	// silentAfter is how long a party may go without a beat before the others take it
	// for gone. It is longer than the lease, so that by then its load has stopped.
	silentAfter = instance.Lease + 3*time.Second

	// partyPool is the connections for sending and for River's queries, which also keeps one to listen on.
	partyPool = 2
	// fetchAtOnce keeps a large report from holding up a beat.
	fetchAtOnce = 4

	partyLock = `hashtextextended('locklab party ' || id, 0)`
)

// absent is true of a party whose session has ended or fallen silent. By the store's clock alone.
var absent = fmt.Sprintf(`(seen < clock_timestamp() - interval '%d ms' OR pg_try_advisory_xact_lock_shared(%s))`, silentAfter.Milliseconds(), partyLock)

// party is an agent, or a run that uses agents, for as long as one session lasts. Nothing is tried
// again: any error ends the party and all of its links, so no message is lost unnoticed or comes twice.
type party struct {
	id   string
	ctx  context.Context // ends with the party
	end  context.CancelCauseFunc
	conn *pgx.Conn // holds its lock, beats and receives
	pool *pgxpool.Pool

	notified  bool // there may be messages
	attending sync.WaitGroup

	mu    sync.Mutex
	links map[address]*link // closed ones too, until their peer has gone
}

func (s *Store) newPartyPool(ctx context.Context) (*pgxpool.Pool, error) {
	config := s.pools.Copy()
	config.MaxConns, config.MinConns, config.MinIdleConns = partyPool, 0, 0
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheStatement // or bytes would travel as text, at twice the size
	config.ConnConfig.RuntimeParams["application_name"] = "locklab agents"
	config.AfterConnect = setUpParty
	return pgxpool.NewWithConfig(ctx, config)
}

func setUpParty(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, sessionSettings+"; SET synchronous_commit = off; SET default_transaction_isolation = 'read committed'")
	return err
}

// joinParties opens a session, for an agent or else for a run. The context bounds only that.
func (s *Store) joinParties(ctx context.Context, agent *record.Agent) (_ *party, err error) {
	p := &party{id: strings.ToLower(rand.Text()), links: map[address]*link{}}
	p.ctx, p.end = context.WithCancelCause(context.WithoutCancel(ctx))
	if p.pool, err = s.newPartyPool(p.ctx); err != nil {
		return nil, err
	}
	config := p.pool.Config().ConnConfig
	config.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) { p.notified = true }
	if p.conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		p.pool.Close()
		return nil, fmt.Errorf("connect to the store: %w", err)
	}
	var join pgx.Batch
	join.Queue("LISTEN locklab_" + p.id)
	join.Queue(`SELECT pg_advisory_lock(`+partyLock+`) FROM (SELECT $1::text AS id) own`, p.id)
	join.Queue(`INSERT INTO locklab.parties (id, agent) VALUES ($1, $2)`, p.id, agent)
	if err = setUpParty(ctx, p.conn); err == nil {
		err = p.conn.SendBatch(ctx, &join).Close()
	}
	if err != nil {
		p.leave()
		return nil, fmt.Errorf("join the store's agents: %w", err)
	}
	p.attending.Go(func() { p.lose(p.attend()) })
	return p, nil
}

// sweepJobs removes what River keeps for parties that have gone. Their messages went with them.
// It waits for no lock: a row that River is just writing goes with someone's next beat.
const sweepJobs = `
	WITH queues AS (DELETE FROM locklab.river_queue WHERE name IN (
		SELECT name FROM locklab.river_queue WHERE name NOT IN (SELECT id FROM locklab.parties) FOR UPDATE SKIP LOCKED))
	DELETE FROM locklab.river_job WHERE id IN (
		SELECT id FROM locklab.river_job
		WHERE queue NOT IN (SELECT id FROM locklab.parties) OR args->>'party' NOT IN (SELECT id FROM locklab.parties)
		FOR UPDATE SKIP LOCKED)`

func (p *party) lose(err error) {
	p.end(fmt.Errorf("%w: %w", instance.ErrStoreLost, err))
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.links {
		l.fail(context.Cause(p.ctx))
	}
}

func (p *party) leave() {
	p.lose(errors.New("its session is over"))
	p.attending.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var leave pgx.Batch
	leave.Queue(`DELETE FROM locklab.parties WHERE id = $1`, p.id)
	leave.Queue(sweepJobs)
	_ = p.pool.SendBatch(ctx, &leave).Close() // if the store is away, the next party to come does it
	_ = p.conn.Close(ctx)                     // the socket is closed whatever it returns
	go p.pool.Close()                         // which waits a long time for a store that does not answer
}

// attend beats and receives until the party ends.
func (p *party) attend() error {
	lapse := time.AfterFunc(instance.Lease, func() { p.lose(fmt.Errorf("no beat has reached it for %s", instance.Lease)) })
	defer lapse.Stop()
	for nextBeat := time.Now(); ; {
		var gone []string
		var err error
		if now := time.Now(); !now.Before(nextBeat) {
			if gone, err = p.beat(); err != nil {
				return err
			}
			nextBeat = now.Add(instance.RenewEvery)
			lapse.Reset(instance.Lease - time.Since(now))
		}
		if p.notified {
			if err := p.fetch(); err != nil {
				return err
			}
		}
		p.forget(gone) // after their last words
		if p.notified {
			continue
		}
		untilBeat, cancel := context.WithDeadline(p.ctx, nextBeat)
		err = p.conn.PgConn().WaitForNotification(untilBeat)
		if cancel(); p.ctx.Err() != nil || p.conn.IsClosed() {
			return err
		}
	}
}

// beat shows that the party is awake, clears away those that are not, and returns the peers that have gone.
func (p *party) beat() (gone []string, err error) {
	peers, open := p.peers()
	var beat pgx.Batch
	beat.Queue(`UPDATE locklab.parties SET seen = clock_timestamp(), links = $2 WHERE id = $1`, p.id, open).Exec(func(tag pgconn.CommandTag) error {
		if tag.RowsAffected() == 0 {
			return errors.New("it was silent for so long that it was taken for gone")
		}
		return nil
	})
	beat.Queue(`DELETE FROM locklab.parties WHERE id IN (SELECT id FROM locklab.parties WHERE id <> $1 AND `+absent+` FOR UPDATE SKIP LOCKED)`, p.id)
	beat.Queue(sweepJobs)
	beat.Queue(`SELECT ARRAY(SELECT unnest($1::text[]) EXCEPT SELECT id FROM locklab.parties)`, peers).
		QueryRow(func(row pgx.Row) error { return row.Scan(&gone) })
	err = p.conn.SendBatch(p.ctx, &beat).Close()
	return gone, err
}

// fetch hands the oldest messages to their links. Each link has one writer, so theirs are in order.
func (p *party) fetch() error {
	p.notified = false
	rows, _ := p.conn.Query(p.ctx, `
		WITH taken AS (
			DELETE FROM locklab.messages WHERE recipient = $1
			AND id = ANY (ARRAY(SELECT id FROM locklab.messages WHERE recipient = $1 ORDER BY id LIMIT $2)) RETURNING *
		) SELECT sender, link, body FROM taken ORDER BY id`, p.id, fetchAtOnce) // the rows carry its error
	var from address
	var body []byte
	tag, err := pgx.ForEachRow(rows, []any{&from.Party, &from.Link, &body}, func() error {
		p.link(from).deliver(body)
		return nil
	})
	p.notified = p.notified || tag.RowsAffected() == fetchAtOnce
	return err
}

// link makes it if it is new: a link's first message may come before its job does.
func (p *party) link(peer address) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.links[peer] == nil {
		p.links[peer] = newLink(p, peer)
	}
	return p.links[peer]
}

func (p *party) peers() (ids []string, open int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	seen := map[string]bool{}
	for peer, l := range p.links {
		if !seen[peer.Party] {
			ids, seen[peer.Party] = append(ids, peer.Party), true
		}
		if l.Err() == nil {
			open++
		}
	}
	return ids, open
}

func (p *party) forget(gone []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, id := range gone {
		for peer, l := range p.links {
			if peer.Party == id {
				l.fail(instance.ErrPeerLost)
				delete(p.links, peer)
			}
		}
	}
}
