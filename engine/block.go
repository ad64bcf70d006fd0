package engine

import (
	"container/list"
	"context"
	"math"
	"slices"
	"time"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
)

// A blocking command that finds no data is run again by the transaction that writes
// one of its keys, before that transaction releases the lock. So waiters are served in
// FIFO order, and no other command can run in between.

// waiter is a session's blocked command.
type waiter struct {
	session *Session
	command *Command
	args    []string
	keys    []string
	kind    keyspace.Type
	timeout time.Duration

	queueElements map[keyspace.Key]*list.Element
	// done is closed once the reply has been written.
	done chan struct{}
	// clientCtx is canceled when the client disconnects, after which the command must not
	// pop anything.
	clientCtx context.Context
}

// waitQueue holds the waiters on one key, oldest first.
type waitQueue = list.List

// CanBlock reports whether the call may wait. It may not in a script or a MULTI block,
// where a blocking command returns immediately.
func (c *Call) CanBlock() bool { return !c.nested }

// Block is returned by a handler that found no data. The handler runs again when one
// of keys holds the given type; after timeout, unless that is 0, or at once if the
// call cannot block, the reply is a null array.
func (c *Call) Block(keys []string, kind keyspace.Type, timeout time.Duration) error {
	if c.CanBlock() {
		c.Session.blocked = &waiter{keys: keys, kind: kind, timeout: timeout}
	} else {
		c.NullArray()
	}
	return nil
}

// parseTimeout reads the seconds that a blocking command may wait.
func parseTimeout(c *Call, arg string) (time.Duration, error) {
	seconds, ok := number.ParseFloat(arg)
	switch millis := math.Ceil(seconds * 1000); {
	case !ok:
		return 0, reply.Error("ERR timeout is not a float or out of range")
	case millis < 0:
		return 0, reply.Error("ERR timeout is negative")
	case millis > float64(math.MaxInt64-c.Tx.Now()):
		return 0, reply.Error("ERR timeout is out of range")
	case millis > float64(math.MaxInt64/time.Millisecond):
		return 0, nil // A timeout that overflows a Duration means no timeout.
	default:
		return time.Duration(millis) * time.Millisecond, nil
	}
}

// parseTimeoutIfBlocking parses the timeout at index if the command is the blocking
// variant of a shared handler, and otherwise returns 0.
func parseTimeoutIfBlocking(c *Call, index int) (time.Duration, error) {
	if !c.Command.Flags.Has(Blocking) {
		return 0, nil
	}
	return parseTimeout(c, c.Args[index])
}

// WaitUnblocked finishes the command for which Do returned [MustWait]. It returns once
// the reply is written, which another goroutine may do, or when ctx is canceled
// because the client disconnected.
func (s *Session) WaitUnblocked(ctx context.Context) {
	var w *waiter
	s.runTx(func(tx *keyspace.Tx) {
		command, args := s.call.Command, s.call.Args
		if s.retryCommand(tx, command, args); s.blocked != nil {
			w = s.blocked
			w.session, w.command, w.args, w.clientCtx = s, command, slices.Clone(args), ctx
			s.engine.enqueueWaiter(w)
		}
	})
	if w == nil {
		return
	}
	var expired <-chan time.Time
	if w.timeout > 0 {
		expired = time.After(w.timeout)
	}
	select {
	case <-w.done:
	case <-expired:
	case <-ctx.Done():
	}
	// If it was served, this also obtains the log position to wait for.
	s.runTx(func(*keyspace.Tx) { s.cancelWait(nil) })
}

// retryCommand runs a blocked command again, which does not count as another call.
func (s *Session) retryCommand(tx *keyspace.Tx, command *Command, args []string) {
	s.blocked = nil
	command.stats.calls.Add(-1)
	s.runCommand(tx, command, args)
}

// cancelWait ends the session's wait, if it is waiting, with err or else as a timeout
// would.
func (s *Session) cancelWait(err error) bool {
	w := s.blocked
	if w == nil || w.done == nil {
		return false
	}
	if err != nil {
		s.call.Error(err.Error())
	} else {
		s.call.NullArray()
	}
	s.engine.dequeueWaiter(w)
	return true
}

func (e *Engine) enqueueWaiter(w *waiter) {
	w.done, w.queueElements = make(chan struct{}), map[keyspace.Key]*list.Element{}
	for _, name := range w.keys {
		key := keyspace.Key{DB: w.session.db, Name: name}
		if e.waiters[key] == nil {
			e.waiters[key] = new(waitQueue)
		}
		if w.queueElements[key] == nil {
			w.queueElements[key] = e.waiters[key].PushBack(w)
		}
	}
}

func (e *Engine) dequeueWaiter(w *waiter) {
	for key, element := range w.queueElements {
		queue := e.waiters[key]
		if queue.Remove(element); queue.Len() == 0 {
			delete(e.waiters, key)
		}
	}
	w.session.blocked = nil
	close(w.done)
}

// notifyModifiedKeys invalidates the watches on the keys that tx modified and serves
// their waiters, which may modify more keys.
func (e *Engine) notifyModifiedKeys(tx *keyspace.Tx) {
	for len(tx.ModifiedKeys) > 0 {
		modifiedKeys := tx.ModifiedKeys
		tx.ModifiedKeys = nil
		for _, key := range modifiedKeys {
			for _, s := range e.watchers[key] {
				s.isWatchInvalidated = true
			}
			if queue := e.waiters[key]; queue != nil {
				e.serveWaiters(tx, key, queue)
			}
		}
	}
}

func (e *Engine) serveWaiters(tx *keyspace.Tx, key keyspace.Key, queue *waitQueue) {
	for element := queue.Front(); element != nil; {
		w := element.Value.(*waiter)
		element = element.Next()
		tx.SelectDB(key.DB)
		switch kind := tx.Type(key.Name); {
		case kind == keyspace.None:
			return
		case kind != w.kind || w.clientCtx.Err() != nil:
			continue
		}
		if w.session.retryCommand(tx, w.command, w.args); w.session.blocked == nil {
			e.dequeueWaiter(w)
		} else {
			w.session.blocked = w
		}
	}
}

// markObservedKeysModified marks as modified the watched or awaited keys that exist in
// a database, for the commands that change a whole database at once.
func (e *Engine) markObservedKeysModified(tx *keyspace.Tx, db int) {
	selected := tx.SelectedDB()
	tx.SelectDB(db)
	markModified := func(key keyspace.Key) {
		if key.DB == db && tx.Exists(key.Name) {
			tx.MarkModified(key)
		}
	}
	for key := range e.watchers {
		markModified(key)
	}
	for key := range e.waiters {
		markModified(key)
	}
	tx.SelectDB(selected)
}
