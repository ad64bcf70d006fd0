// Package embedded is the in-process store: the engine with Lua scripting. Given a
// directory, it logs every change there, takes snapshots automatically, and recovers
// from both when it is opened.
package embedded

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/scripting"
)

// Options configure [Open]. The zero Options keep nothing on disk.
type Options struct {
	// Dir is the data directory, which is created if it is missing. One process at a time
	// may use it.
	Dir string
	// RelaxedSync acknowledges a write once the operating system has it. A power loss can
	// then lose the most recent writes.
	RelaxedSync bool
	// OnSync is called with the duration of each fsync of the log.
	OnSync func(time.Duration)
	// Logger receives recovery progress and disk errors. The default is [slog.Default].
	Logger *slog.Logger
	// Now is the clock; the default is [time.Now].
	Now func() time.Time
	// MaxMemory caps the bytes that keys take; 0 is no cap.
	MaxMemory int64
	// Scripts holds the budgets of users' scripts.
	Scripts scripting.Options

	// The crash simulation sets these of [journal.Options].
	reservedBytes int64
	onFailure     func(error)
}

// Store implements [store.Store] and [store.Data].
type Store struct {
	engine   *engine.Engine
	host     *scripting.Host
	disk     *disk // nil without a directory
	now      func() time.Time
	programs sync.Map       // from *store.Script to *scripting.Program
	accounts *usageAccounts // nil without a memory cap

	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open starts a store, which must be closed. It returns once the directory's
// data is loaded. If the disk later fails an fsync, the process ends.
func Open(opts Options) (*Store, error) {
	if opts.Dir == "" {
		return openOnDir(nil, opts)
	}
	dir, err := journal.OpenDir(opts.Dir)
	if err != nil {
		return nil, err
	}
	return openOnDir(dir, opts)
}

func openOnDir(dir journal.Dir, opts Options) (_ *Store, err error) {
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	if opts.Now == nil {
		opts.Now = time.Now
	}
	s := &Store{engine: engine.New(opts.Now), now: opts.Now}
	s.engine.Keyspace().SetServiceKeyMapper(mapServiceKey)
	if opts.MaxMemory > 0 {
		s.accounts = newUsageAccounts()
		s.engine.Keyspace().ObserveUsage(s.accounts.addBytes)
	}
	if dir != nil {
		if s.disk, err = openDisk(dir, s.engine.Keyspace(), opts); err != nil {
			return nil, err
		}
		s.engine.SetPersistence(func() engine.Persistence { return s.getPersistenceInfo(opts.RelaxedSync) })
	}
	s.host = scripting.New(s.engine, opts.Scripts)
	s.engine.Keyspace().SetMaxMemory(opts.MaxMemory)

	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.background.Go(func() { s.engine.RunExpirySweeper(ctx) })
	if opts.MaxMemory > 0 {
		s.background.Go(func() { s.logMemoryState(ctx, opts.Logger) })
	}
	if s.disk != nil {
		s.background.Go(func() { s.disk.runSnapshots(ctx) })
	}
	return s, nil
}

// Close syncs all data and stops the store. No call may be in progress or follow.
func (s *Store) Close() error {
	s.stop()
	s.background.Wait()
	if s.disk == nil {
		return nil
	}
	return s.disk.closeLog()
}

// InterleavesBatchCalls reports that [Store.RunBatch] holds no lock between calls,
// so a long batch does not delay other keys.
func (s *Store) InterleavesBatchCalls() bool { return true }

// Engine returns the engine, for the RESP listener.
func (s *Store) Engine() *engine.Engine { return s.engine }

// Scripts returns the Lua host, for its counters.
func (s *Store) Scripts() *scripting.Host { return s.host }
