package engine

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/engine/keyspace"
)

// Engine holds keys and runs commands on them. It is safe for concurrent use.
type Engine struct {
	space    *keyspace.Keyspace
	now      func() time.Time
	started  time.Time
	commands map[string]*Command
	lastID   atomic.Int64
	callPool sync.Pool // of *Call, for RunServiceTx
	// persistence is nil if nothing is kept on disk.
	persistence func() Persistence

	// The rest is guarded by the user partition's lock.
	sessions map[int64]*Session
	watchers map[keyspace.Key][]*Session
	waiters  map[keyspace.Key]*waitQueue
	stats    stats
}

// New returns an empty engine that keeps nothing on disk. It reads the time
// from now, which is usually [time.Now].
func New(now func() time.Time) *Engine {
	e := &Engine{
		space:    keyspace.New(now),
		now:      now,
		started:  now(),
		commands: map[string]*Command{},
		sessions: map[int64]*Session{},
		watchers: map[keyspace.Key][]*Session{},
		waiters:  map[keyspace.Key]*waitQueue{},
	}
	e.callPool.New = func() any { return &Call{Engine: e} }
	e.registerBuiltins()
	return e
}

// Keyspace returns the engine's keys, to attach a log or take a snapshot.
func (e *Engine) Keyspace() *keyspace.Keyspace { return e.space }

// MaxReplySize returns the size in bytes above which a writer should reject a reply,
// since a short MGET can name a large value many times. It is a quarter of the memory
// limit, clamped to between 64 MB and 1 GB.
func (e *Engine) MaxReplySize() int {
	const minimum, maximum = 64 << 20, 1 << 30
	return int(min(max(cmp.Or(e.space.MaxMemory()/4, maximum), minimum), maximum))
}

// RunExpirySweeper deletes expired keys until ctx is canceled. Without it they are
// invisible, but use memory until their next lookup.
func (e *Engine) RunExpirySweeper(ctx context.Context) {
	const (
		idleInterval = 100 * time.Millisecond
		// sleepRatio keeps even a mass expiry to a quarter of one core.
		sleepRatio = 3
	)
	timer := time.NewTimer(idleInterval)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		start := time.Now()
		if e.space.SweepExpiredKeys() {
			timer.Reset(sleepRatio * time.Since(start))
		} else {
			timer.Reset(idleInterval)
		}
	}
}
