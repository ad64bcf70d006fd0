package engine_test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
)

// These tests run in synctest bubbles, whose clock moves only when all are waiting.

// testSession is one session in a test of several.
type testSession struct {
	t       *testing.T
	session *engine.Session
	replies *reply.Builder
}

func newTestSession(t *testing.T, e *engine.Engine, client engine.Client) testSession {
	replies := new(reply.Builder)
	p := testSession{t, e.NewSession(replies, client), replies}
	t.Cleanup(p.session.Close)
	return p
}

// runCommands runs commands separated by semicolons, and returns the last reply.
func (p testSession) runCommands(commands string) (last string) {
	p.t.Helper()
	for command := range strings.SplitSeq(commands, ";") {
		require.Equal(p.t, engine.Replied, p.session.Do(strings.Fields(command)))
		last = p.replies.Take().String()
	}
	return last
}

// startBlockingCommand starts a command that must wait, and returns a channel for its reply.
func (p testSession) startBlockingCommand(ctx context.Context, command string) <-chan string {
	p.t.Helper()
	require.Equal(p.t, engine.MustWait, p.session.Do(strings.Fields(command)))
	response := make(chan string, 1)
	go func() {
		p.session.WaitUnblocked(ctx)
		response <- p.replies.Take().String()
	}()
	synctest.Wait()
	return response
}

func TestWatchInvalidation(t *testing.T) {
	for _, c := range []struct {
		before, concurrent string
		isInvalidated      bool
	}{
		{"SET k 1", "SET k 1", true},
		{"PING", "SET k 1; DEL k", true},
		{"SET k 1", "EXPIRE k 100", true},
		{"SET k 1", "RENAME k other", true},
		{"SET k 1", "FLUSHALL", true},
		{"SET k 1 PX 5", "PING", true},
		{"PING", "SELECT 1; SET k 1; SWAPDB 0 1", true},
		{"PING", "FLUSHALL", false},
		{"SET k 1", "GET k; SET other 1; SELECT 1; SET k 2", false},
		{"SET k 1 PXAT 1", "GET k", false},
		{"SADD k a", "SADD k a; SREM k b", false},
		{"ZADD k 1 a", "ZADD k 1 a", false},
	} {
		synctest.Test(t, func(t *testing.T) {
			e := engine.New(time.Now)
			watcher, other := newTestSession(t, e, engine.Client{}), newTestSession(t, e, engine.Client{})
			watcher.runCommands(c.before + "; WATCH k")
			other.runCommands(c.concurrent)
			time.Sleep(time.Second)
			e.Keyspace().SweepExpiredKeys()
			assert.Equal(t, c.isInvalidated, watcher.runCommands("MULTI; PING; EXEC") == "nil", "%s, then %s", c.before, c.concurrent)
			assert.Equal(t, "[+PONG]", watcher.runCommands("MULTI; PING; EXEC"), "EXEC ends the watch")
		})
	}
}

func TestMulti(t *testing.T) {
	p := newTestSession(t, engine.New(time.Now), engine.Client{})
	assert.Equal(t, "-EXECABORT Transaction discarded because of previous errors.", p.runCommands("MULTI; SET k v; GET; EXEC"))
	assert.Equal(t, "0", p.runCommands("EXISTS k"))
	assert.Equal(t, `[+OK -ERR value is not an integer or out of range +OK nil nil]`,
		p.runCommands("MULTI; SET k v; INCR k; SELECT 1; GET k; BLPOP l 0; EXEC"))
	assert.Equal(t, "-ERR EXEC without MULTI", p.runCommands("MULTI; SET k v; DISCARD; EXEC"))
}

func TestWaitersSeeOnlyCommittedWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := engine.New(time.Now)
		pusher := newTestSession(t, e, engine.Client{})
		mover := newTestSession(t, e, engine.Client{}).startBlockingCommand(t.Context(), "BLMOVE a b LEFT RIGHT 0")
		popper := newTestSession(t, e, engine.Client{}).startBlockingCommand(t.Context(), "BLPOP b b 0")
		timedOutReply := newTestSession(t, e, engine.Client{}).startBlockingCommand(t.Context(), "BLPOP a 2")

		pusher.runCommands("MULTI; RPUSH a taken-back; DEL a; EXEC; SET a wrong-type; DEL a")
		synctest.Wait()
		assert.Empty(t, mover)

		assert.Equal(t, "1", pusher.runCommands("RPUSH a job"))
		assert.Equal(t, "0", pusher.runCommands("EXISTS a b"), "both were served before the lock was let go")
		assert.Equal(t, `"job"`, <-mover)
		assert.Equal(t, `["b" "job"]`, <-popper)

		start := time.Now()
		assert.Equal(t, "nil", <-timedOutReply)
		assert.Equal(t, 2*time.Second, time.Since(start))
	})
}

func TestSwappingDatabasesWakesWaiters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := engine.New(time.Now)
		popper := newTestSession(t, e, engine.Client{}).startBlockingCommand(t.Context(), "BZPOPMIN z 0")
		newTestSession(t, e, engine.Client{DB: 3}).runCommands("ZADD z 1 a; SWAPDB 0 3")
		assert.Equal(t, `["z" "a" "1"]`, <-popper)
	})
}

func TestExpiredKeysAreSweptInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := engine.New(time.Now)
		go e.RunExpirySweeper(t.Context())
		p := newTestSession(t, e, engine.Client{})
		for i := range 20_000 {
			p.runCommands("SET k" + strconv.Itoa(i) + " v EX 10")
		}
		p.runCommands("SET kept v")
		time.Sleep(9 * time.Second)
		assert.Equal(t, "20001", p.runCommands("DBSIZE"))
		time.Sleep(2 * time.Second)
		assert.Equal(t, "1", p.runCommands("DBSIZE"))
	})
}

func TestScanReturnsEveryKeyPresentThroughout(t *testing.T) {
	const stableKeyCount, transientKeyCount = 200, 10_000
	e := engine.New(time.Now)
	p := newTestSession(t, e, engine.Client{})
	for i := range stableKeyCount {
		p.runCommands("SET stable" + strconv.Itoa(i) + " v")
	}
	seen, writes := map[string]bool{}, 0
	for cursor, done := "0", false; !done; done = cursor == "0" {
		p.session.Do([]string{"SCAN", cursor, "MATCH", "stable*"})
		page := p.replies.Take().Items
		for _, key := range page[1].Items {
			seen[key.Text] = true
		}
		cursor = page[0].Text
		for end := min(writes+200, 4*transientKeyCount); writes < end; writes++ {
			p.runCommands([]string{"INCR ", "DEL "}[writes/transientKeyCount%2] + strconv.Itoa(writes%transientKeyCount))
		}
	}
	assert.Len(t, seen, stableKeyCount)
	assert.Greater(t, writes, 2*transientKeyCount, "the table both grew and shrank")
	require.NoError(t, e.Keyspace().CheckInvariants())
}

func TestCommandsCannotAccessServiceKeys(t *testing.T) {
	const key = "tb:b:{arena}"
	e := engine.New(time.Now)
	e.Keyspace().RunServiceTx([]string{key}, func(tx *keyspace.Tx) { tx.SetString(key, "v", 0) })
	assert.Equal(t, "[]", newTestSession(t, e, engine.Client{}).runCommands("DEL "+key+"; FLUSHALL; KEYS *"))
	e.Keyspace().RunServiceTx([]string{key}, func(tx *keyspace.Tx) { assert.True(t, tx.Exists(key)) })
}

func TestAReadOnlySessionCannotWrite(t *testing.T) {
	p := newTestSession(t, engine.New(time.Now), engine.Client{ReadOnly: true})
	assert.Equal(t, "-READONLY 'set' may write, and this request only reads", p.runCommands("SET k v"))
	assert.Equal(t, "nil", p.runCommands("GET k"))
}

func TestPastExpiryDeletesKeyWithinTransaction(t *testing.T) {
	p := newTestSession(t, engine.New(time.Now), engine.Client{})
	assert.Equal(t, "[+OK nil]", p.runCommands("SET k a EX 100; MULTI; SET k b PXAT 1; GET k; EXEC"))
}
