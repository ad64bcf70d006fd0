package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/internal/apierror"
)

// ErrEphemeral is returned for work that needs a data directory, by a store
// that has none.
var ErrEphemeral = apierror.New(apierror.Conflict, "store_ephemeral", "the store has no data directory: run it without --ephemeral")

const (
	// minLogBytes is the log size below which no snapshot is taken, whatever the data
	// size.
	minLogBytes = 64 << 20
	// minLogBytesAtClose is the same at a clean stop, where a snapshot shortens the next
	// start.
	minLogBytesAtClose = 8 << 20

	checkInterval = 250 * time.Millisecond
	maxRetryDelay = 30 * time.Second
	// A snapshot alternates between running and sleeping for snapshotTimeSlice, so that
	// requests are served even on one core.
	snapshotTimeSlice = time.Millisecond
)

// DiskStats describes the data directory. It is zero for a store that has none.
type DiskStats struct {
	// SnapshotBytes and LogBytes are what a restart would read.
	SnapshotBytes, LogBytes int64
	// Snapshots and SnapshotFailures count from the start of the process.
	Snapshots, SnapshotFailures int64
	// LastSnapshot is when one last succeeded in this process.
	LastSnapshot time.Time
	// Full is set while writes are rejected for lack of disk space.
	Full bool
}

// disk connects a keyspace to its log, and schedules snapshots.
type disk struct {
	dir       journal.Dir
	log       *journal.Log
	space     *keyspace.Keyspace
	logger    *slog.Logger
	now       func() time.Time
	requested atomic.Bool
	lowSpace  chan struct{} // triggers a check before checkInterval has elapsed

	mu    sync.Mutex
	stats DiskStats
	// liveBytesAtSnapshot is the memory in use when the snapshot on disk was taken or loaded.
	liveBytesAtSnapshot int64
	// resumeWriters is non-nil while writers are delayed for lack of disk space.
	resumeWriters chan struct{}
	retrying      bool // the last snapshot failed
}

func openDisk(dir journal.Dir, space *keyspace.Keyspace, opts Options) (_ *disk, err error) {
	d := &disk{dir: dir, space: space, logger: opts.Logger, now: opts.Now, lowSpace: make(chan struct{}, 1)}
	path := dir.Path("")
	d.log, err = journal.Open(dir, journal.Options{
		RelaxedSync: opts.RelaxedSync, Logger: opts.Logger, OnSync: opts.OnSync, OnGrow: d.handleLogGrowth,
		ReservedBytes: opts.reservedBytes, OnFailure: opts.onFailure,
	}, space.Replay)
	if journal.IsDamage(err) {
		return nil, fmt.Errorf("%w\nnothing was changed: `tollboard repair --data-dir %s` reports what is lost (see docs/durability.md)", err, path)
	} else if err != nil {
		return nil, err
	}
	space.SetLog(d.log)
	d.updateLocked(func() { d.liveBytesAtSnapshot = d.getLiveBytes() })
	d.requested.Store(d.log.WasUncleanShutdown()) // The previous process may have had a request pending.
	return d, nil
}

func (d *disk) getLiveBytes() int64 {
	return d.space.UsedBytes(keyspace.UserArea) + d.space.UsedBytes(keyspace.RecordArea) + d.space.UsedBytes(keyspace.UsageArea)
}

// isSnapshotDue reports whether a snapshot is required, or would save half its own
// size plus minLogBytes. While it is written, the disk then holds 2.5 times the data.
func (d *disk) isSnapshotDue() bool {
	files := d.log.Stats()
	retainedBytes, _ := d.estimateSnapshotBytes(files)
	return d.requested.Load() || files.NeedsSnapshot || d.getSpaceStatus(files).snapshotDue ||
		files.SnapshotBytes+files.LogBytes > retainedBytes*3/2+minLogBytes
}

// runSnapshots takes snapshots when they are due, until ctx ends.
func (d *disk) runSnapshots(ctx context.Context) {
	defer d.releaseWriters(true)
	for delay, lowSpace := checkInterval, d.lowSpace; ; {
		select {
		case <-ctx.Done():
			return
		case <-lowSpace:
		case <-time.After(delay):
		}
		started := time.Now()
		lowSpace = d.lowSpace
		d.log.RemoveObsoleteFiles()
		switch {
		case !d.isSnapshotDue():
			delay = checkInterval
		case d.takeSnapshot(ctx, snapshotTimeSlice) == nil:
			// Repeated requests must not keep the disk continuously busy.
			delay = max(checkInterval, time.Since(started))
		default:
			delay, lowSpace = min(2*delay, maxRetryDelay), nil
		}
		d.releaseWriters(lowSpace == nil)
	}
}

func (d *disk) takeSnapshot(ctx context.Context, sleepDuration time.Duration) error {
	started, requested := time.Now(), d.requested.Swap(false)
	var live int64
	err := d.log.Snapshot(func(out *journal.Snapshot) error {
		live = d.getLiveBytes()
		return d.space.Snapshot(&pacedSnapshot{Snapshot: out, ctx: ctx, disk: d, logStart: d.log.Stats().LogBytes, sleepDuration: sleepDuration})
	})
	if err == nil {
		d.updateLocked(func() {
			d.stats.Snapshots, d.stats.LastSnapshot, d.liveBytesAtSnapshot = d.stats.Snapshots+1, d.now(), live
		})
		d.logger.Debug("snapshot taken", "bytes", d.log.Stats().SnapshotBytes, "took", time.Since(started))
		return nil
	}
	if requested {
		d.requested.Store(true)
	}
	if ctx.Err() == nil {
		d.updateLocked(func() { d.stats.SnapshotFailures++ })
		d.logger.Error("a snapshot failed", "error", err)
	}
	return err
}

func (d *disk) updateLocked(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

// closeLog returns an error only if data is lost; a failed snapshot alone loses none.
func (d *disk) closeLog() error {
	// A log is several times slower to load than a snapshot.
	if files := d.log.Stats(); d.isSnapshotDue() || files.LogBytes > files.SnapshotBytes/8+minLogBytesAtClose {
		_ = d.takeSnapshot(context.Background(), 0)
	}
	if d.requested.Load() { // The snapshot failed, so the next start must take it.
		return d.log.CloseUnclean()
	}
	return d.log.Close()
}

type pacedSnapshot struct {
	*journal.Snapshot
	ctx               context.Context
	sleepDuration     time.Duration
	resumed           time.Time
	disk              *disk
	logStart, written int64
}

func (p *pacedSnapshot) Add(record []byte) error {
	if p.written += int64(len(record)); time.Since(p.resumed) > snapshotTimeSlice {
		// Do not sleep while the log grows faster than the snapshot, or disk use would be
		// unbounded.
		if p.disk.log.Stats().LogBytes-p.logStart < p.written/4+minLogBytes/4 && !p.disk.hasDelayedWriters() {
			time.Sleep(p.sleepDuration)
		}
		p.resumed = time.Now()
	}
	if err := p.ctx.Err(); err != nil {
		return err
	}
	return p.Snapshot.Add(record)
}

// Snapshot takes a snapshot now, after which the directory contains no previously
// deleted data. The store also takes them automatically as the log grows.
func (s *Store) Snapshot(ctx context.Context) error {
	if s.disk == nil {
		return ErrEphemeral
	}
	return s.disk.takeSnapshot(ctx, snapshotTimeSlice)
}

// RequestSnapshot schedules a snapshot and returns immediately. It is taken at the
// latest by Close, or soon after the next Open.
func (s *Store) RequestSnapshot() {
	if s.disk != nil {
		s.disk.requested.Store(true)
	}
}

// DiskStats returns the state of the data directory.
func (s *Store) DiskStats() DiskStats {
	if s.disk == nil {
		return DiskStats{}
	}
	files := s.disk.log.Stats()
	s.disk.mu.Lock()
	defer s.disk.mu.Unlock()
	stats := s.disk.stats
	stats.SnapshotBytes, stats.LogBytes, stats.Full = files.SnapshotBytes, files.LogBytes, s.disk.log.Full()
	return stats
}

// getPersistenceInfo is [Store.DiskStats] for INFO.
func (s *Store) getPersistenceInfo(relaxed bool) engine.Persistence {
	stats, fsync := s.DiskStats(), "always"
	if relaxed {
		fsync = "everysec"
	}
	return engine.Persistence{Fsync: fsync, SnapshotBytes: stats.SnapshotBytes, LogBytes: stats.LogBytes, LastSnapshot: stats.LastSnapshot, DiskFull: stats.Full}
}
