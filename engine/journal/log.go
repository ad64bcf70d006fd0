package journal

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/internal/apierror"
)

var (
	// ErrClosed is returned for operations after Close.
	ErrClosed = apierror.New(apierror.Unavailable, "store_unavailable", "the log is closed")
	// ErrDropped is returned by [Log.Wait] for a record that did not fit on the disk. A
	// later snapshot may still persist its effect.
	ErrDropped = apierror.New(apierror.Unavailable, "store_unavailable", "the disk filled up before a write was saved: free some space")

	errFailed = apierror.New(apierror.Unavailable, "store_unavailable", "the disk has failed")
)

const (
	// syncInterval bounds how long a record without a waiter stays in memory.
	syncInterval = 100 * time.Millisecond
	// flushThreshold is the size at which a batch is written even without a waiter.
	flushThreshold = 1 << 20
	// maxBacklog is the size at which Append waits for a disk that has fallen behind.
	maxBacklog = 32 << 20
	// minReserve and maxReserve bound the default of Options.Reserve.
	minReserve = 256 << 10
	maxReserve = 8 << 20
)

// Options tune a log. The zero value is the safe choice.
type Options struct {
	// RelaxedSync lets Wait return once the operating system has the record. That survives
	// a process crash, but not a power loss.
	RelaxedSync bool
	// ReservedBytes is the minimum space to preallocate after the log's end. Without it
	// the log is [Log.Full]. The default is 1/64 of the usable disk space, between 256 KiB
	// and 8 MiB.
	ReservedBytes int64
	// Logger receives recovery progress and disk space events. The default is
	// [slog.Default].
	Logger *slog.Logger
	// OnSync is called with the duration of each fsync of the log.
	OnSync func(time.Duration)
	// OnGrow is called after each attempt to extend the reserve, and must not
	// call the log. If it returns a channel, [Log.Wait] delays writers until
	// that is closed.
	OnGrow func(Stats) (resume <-chan struct{})
	// OnFailure is called once if the disk fails, after which nothing can be
	// known of what it holds. It should end the process. The default panics.
	OnFailure func(error)
}

// Log is an append-only sequence of records. It is safe for concurrent use.
type Log struct {
	dir             Dir
	options         Options
	uncleanShutdown bool

	durablePosition atomic.Uint64 // Wait returns immediately up to this position
	full            atomic.Bool

	mu              sync.Mutex
	queued          *commitGroup // accepts new records
	inFlight        *commitGroup // is being written
	pendingRotation *rotation    // comes before queued
	position        uint64       // of the last record appended
	waiterThreshold int          // the waiter count at which a group is flushed early
	waitErr         error        // why records after safe will not be saved
	stats           Stats
	resume          <-chan struct{} // the last result of Options.OnGrow

	diskMu            sync.Mutex // guards the files and what follows; taken before mu
	active            *segment   // nil when a full disk has left none to write to
	chain             fileChain
	written           uint64 // the position of the last record that left the queue
	hasDroppedRecords bool   // records were dropped, and no later snapshot has succeeded
	terminalErr       error  // ErrClosed, or the disk's failure
	spareBuffer       batch

	snapshotting     sync.Mutex
	hasObsoleteFiles bool // guarded by snapshotting

	wake     chan struct{}
	pollPipe selfPipe
	stop     func()
}

// A group is the records that share one write.
type commitGroup struct {
	records                   batch
	last                      uint64 // the position of the last record, set when the flush starts
	waiters                   int    // the number of waiters before the flush started
	thresholdReached, flushed chan struct{}
}

func newGroup(records batch) *commitGroup {
	return &commitGroup{records: records, thresholdReached: make(chan struct{}, 1), flushed: make(chan struct{})}
}

// Stats is the state of a log's files.
type Stats struct {
	// SnapshotBytes and LogBytes are what a restart would read.
	SnapshotBytes, LogBytes int64
	// NeedsSnapshot is set when records were dropped on a full disk. The log stays full
	// until a snapshot succeeds.
	NeedsSnapshot bool
}

// Append queues a copy of the record and returns its position, which counts
// from 1 at each Open. The record reaches the disk within 200 ms.
func (l *Log) Append(record []byte) uint64 {
	l.mu.Lock()
	for len(l.queued.records) > maxBacklog && l.waitErr == nil {
		l.waitForGroup(l.queued)
	}
	l.queued.records = l.queued.records.appendRecord(record)
	l.position++
	position, large := l.position, len(l.queued.records) > flushThreshold
	l.mu.Unlock()
	if large {
		sendSignal(l.wake)
	}
	return position
}

// Wait returns nil once all records up to the position would survive a crash.
func (l *Log) Wait(position uint64) error {
	if position <= l.durablePosition.Load() {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if resume := l.resume; resume != nil {
		l.mu.Unlock()
		<-resume
		l.mu.Lock()
	}
	for position > l.durablePosition.Load() {
		switch {
		case l.waitErr != nil:
			return l.waitErr
		case l.inFlight != nil && position <= l.inFlight.last:
			l.waitForGroup(l.inFlight)
		default:
			l.waitForGroup(l.queued)
		}
	}
	return nil
}

// waitForGroup releases mu until the group has been written.
func (l *Log) waitForGroup(g *commitGroup) {
	if g == l.queued {
		sendSignal(l.wake)
		if g.waiters++; g.waiters >= l.waiterThreshold {
			sendSignal(g.thresholdReached)
		}
	}
	l.mu.Unlock()
	<-g.flushed
	l.mu.Lock()
}

// sendSignal sends on c without blocking.
func sendSignal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Full reports whether the reserved space cannot be extended. Writes that must be
// durable should then be rejected. Others may continue: they are logged while reserved
// space remains, and after that only a snapshot persists them.
func (l *Log) Full() bool { return l.full.Load() }

// WasUncleanShutdown reports that the last log in this directory did not end with
// [Log.Close].
func (l *Log) WasUncleanShutdown() bool { return l.uncleanShutdown }

// Stats returns the state as of the last write.
func (l *Log) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stats
}

// Close waits for a snapshot in progress, syncs every record and closes the
// directory. It returns [ErrDropped] if any were dropped on a full disk.
func (l *Log) Close() error { return l.closeFiles(true) }

// CloseUnclean is like [Log.Close], but the next log reports [Log.WasUncleanShutdown].
func (l *Log) CloseUnclean() error { return l.closeFiles(false) }

func (l *Log) closeFiles(clean bool) error {
	l.snapshotting.Lock()
	defer l.snapshotting.Unlock()
	l.stop()
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	if errors.Is(l.terminalErr, ErrClosed) {
		return nil
	}
	l.flushQueue(true)
	l.writeSyncMarker()
	err := l.terminalErr
	if err == nil {
		if l.hasObsoleteFiles {
			l.removeObsoleteFiles()
		}
		synced := l.getCheckpoint()
		synced.closed = clean
		l.updateCheckpoint(synced)
	}
	if err == nil && l.hasDroppedRecords {
		err = ErrDropped
	}
	if l.active != nil {
		err = errors.Join(err, l.active.closeFile())
	}
	l.terminalErr = ErrClosed
	l.publishState()    // Rejects new waiters.
	l.flushQueue(false) // Wakes the existing waiters.
	return errors.Join(err, l.pollPipe.closePipe(), l.dir.Close())
}
