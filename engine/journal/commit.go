package journal

// Group commit. One goroutine writes all queued records as one batch and syncs it,
// while the next group accumulates. Except for runWriter, the methods in this file
// require diskMu.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A rotation ends one segment and starts the next.
type rotation struct {
	before batch
	next   *segment
}

func (l *Log) runWriter(ctx context.Context) {
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.wake:
			woken := time.Now()
			l.collectBatch()
			collected := time.Now()
			l.diskMu.Lock()
			flushedGroup := l.flushQueue(!l.options.RelaxedSync)
			l.diskMu.Unlock()
			l.updateWaiterThreshold(flushedGroup, collected.Sub(woken), time.Since(collected))
		case <-ticker.C:
			l.diskMu.Lock()
			before := l.written
			if l.flushQueue(true); l.written == before {
				l.writeSyncMarker()
			}
			l.diskMu.Unlock()
		}
	}
}

// flushQueue writes all queued records and wakes their waiters.
func (l *Log) flushQueue(sync bool) *commitGroup {
	l.mu.Lock()
	g, pending := l.queued, l.pendingRotation
	g.last = l.position
	l.queued = newGroup(l.spareBuffer)
	l.inFlight, l.pendingRotation = g, nil
	select {
	case <-l.wake: // It was meant for this group.
	default:
	}
	l.mu.Unlock()

	if pending != nil {
		l.writeRecords(pending.before)
		l.rotateSegment(pending.next)
	}
	l.writeRecords(g.records)
	if sync {
		l.syncSegment()
	}
	l.written = g.last
	l.publishState()
	close(g.flushed)

	if l.spareBuffer = g.records[:batchHeaderSize]; cap(l.spareBuffer) > 4*flushThreshold {
		l.spareBuffer = newBatch()
	}
	return g
}

// publishState extends the reserved space, and publishes the durable position and the
// disk's state.
func (l *Log) publishState() {
	full, growing := l.hasDroppedRecords, false
	if l.isWritable() {
		growing = l.active.offset+l.options.ReservedBytes > l.active.reserved
		err := l.active.reserveSpace(l.options.ReservedBytes, l.options.ReservedBytes)
		if errors.Is(err, ErrNoSpace) {
			full = true
		} else {
			l.handleWriteError(err)
		}
	}
	if was := l.full.Swap(full); full && !was {
		l.options.Logger.Error("the disk is full: writes are rejected until space is freed", "dir", l.dir.Path(""))
	} else if was && !full {
		l.options.Logger.Info("the disk has free space again")
	}
	stats := Stats{SnapshotBytes: l.chain.snapshotSize, NeedsSnapshot: l.hasDroppedRecords}
	for _, length := range l.getSegmentLengths() {
		stats.LogBytes += length
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if growing {
		l.resume = l.options.OnGrow(stats)
	}
	if l.waitErr = l.terminalErr; l.waitErr == nil && l.hasDroppedRecords {
		l.waitErr = ErrDropped
	}
	if l.waitErr == nil {
		l.durablePosition.Store(l.written)
	}
	l.inFlight, l.stats = nil, stats
}

// getSegmentLengths lists the length of each segment that a restart would replay.
func (l *Log) getSegmentLengths() []int64 {
	if l.active == nil || l.active.followsGap {
		return l.chain.closed
	}
	return append(slices.Clip(l.chain.closed), l.active.offset)
}

func (l *Log) isWritable() bool { return l.terminalErr == nil && l.active != nil && !l.active.isFull }

func (l *Log) writeRecords(b batch) {
	if !b.isEmpty() && l.isWritable() {
		l.handleWriteError(l.active.writeBatch(b, kindRecords, l.active.synced))
	}
}

func (l *Log) syncSegment() {
	s := l.active
	if l.terminalErr != nil || s == nil || s.synced == s.offset {
		return
	}
	if l.isWritable() {
		l.handleWriteError(s.zeroFillAhead())
	}
	start := time.Now()
	if err := s.file.Sync(); err != nil {
		l.failLog(err)
		return
	}
	s.synced = s.offset
	l.options.OnSync(time.Since(start))
}

// writeSyncMarker appends an empty batch which records that the preceding records are
// synced.
func (l *Log) writeSyncMarker() {
	if l.isWritable() && l.active.needsSyncMarker && l.active.offset+batchHeaderSize <= l.active.reserved {
		l.handleWriteError(l.active.writeBatch(newBatch(), kindRecords, l.active.synced))
		l.syncSegment()
	}
}

// rotateSegment syncs the active segment before it opens the next, so only the last
// segment can have a torn tail.
func (l *Log) rotateSegment(next *segment) {
	l.syncSegment()
	var length int64
	if old := l.active; old != nil {
		length = old.offset
		l.chain.closed = append(l.chain.closed, length)
		l.handleWriteError(old.closeFile())
	}
	l.active, next.followsGap = next, l.hasDroppedRecords
	opening := kindFollows
	if next.followsGap {
		opening = kindAfterGap
	}
	if l.isWritable() {
		l.handleWriteError(next.writeBatch(newBatch(), opening, length))
	}
}

// handleWriteError handles the result of a change to the active segment. err may be
// nil.
func (l *Log) handleWriteError(err error) {
	switch {
	case errors.Is(err, ErrNoSpace):
		l.active.isFull, l.hasDroppedRecords = true, true
	case err != nil:
		l.failLog(err)
	}
}

// failLog stops the log permanently. A retry would be unsafe: after a failed fsync the
// kernel may drop the data and report success the next time.
func (l *Log) failLog(err error) {
	if l.terminalErr == nil {
		l.terminalErr = fmt.Errorf("%w: %w", errFailed, err)
		l.options.OnFailure(l.terminalErr)
	}
}
