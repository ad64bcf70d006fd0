package journal

import (
	"errors"
	"io"
)

const (
	snapshotBatch = 256 << 10
	// snapshotSyncBytes bounds a snapshot's dirty pages, which would delay the log's own
	// fsync.
	snapshotSyncBytes = 2 << 20
)

// A fileChain lists the files that a restart would read, except the active segment.
type fileChain struct {
	first        int     // the number of the snapshot and of the first segment
	snapshotSize int64   // zero before the first snapshot
	closed       []int64 // the lengths of the segments from first on
}

// Snapshot is a snapshot being written. It is not safe for concurrent use.
type Snapshot struct {
	log     *Log
	next    *segment
	wasCut  bool
	file    File
	out     *writer
	records batch
	synced  int64
}

// Cut sets the snapshot's position in the log: it will replace the records appended so
// far. Call it once, while nothing is being appended. It does no I/O.
func (s *Snapshot) Cut() {
	l := s.log
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pendingRotation = &rotation{before: l.queued.records, next: s.next}
	l.queued.records = newBatch()
	s.wasCut = true
}

// Add writes a record to the snapshot.
func (s *Snapshot) Add(record []byte) error {
	if s.records = s.records.appendRecord(record); len(s.records) < snapshotBatch {
		return nil
	}
	if err := s.out.writeBatch(s.records, kindRecords, 0); err != nil {
		return err
	}
	if s.records = s.records[:batchHeaderSize]; s.out.offset-s.synced < snapshotSyncBytes {
		return nil
	}
	s.synced = s.out.offset
	return s.file.Sync()
}

// Snapshot calls fill to write a snapshot, then deletes the files that it replaces or
// leaves them to [Log.RemoveObsoleteFiles]. The log stays usable meanwhile. Snapshots
// run one at a time, and a failed one loses no data.
//
// The records that fill adds may already show the effect of records appended
// after its [Snapshot.Cut], if replaying those again does no harm: a snapshot
// counts only once the log is synced past its end.
func (l *Log) Snapshot(fill func(*Snapshot) error) error {
	l.snapshotting.Lock()
	defer l.snapshotting.Unlock()

	l.diskMu.Lock()
	number, err := l.chain.first+len(l.getSegmentLengths()), l.terminalErr
	l.diskMu.Unlock()
	if err != nil {
		return err
	}
	next, err := createSegment(l.dir, number, 2*l.options.ReservedBytes)
	if err != nil {
		return err
	}
	s := &Snapshot{log: l, next: next, records: newBatch()}
	err = writeFileAtomically(l.dir, formatFileName(number, snapshotSuffix), func(file File) error { return s.writeFile(file, fill) })
	if err != nil {
		return errors.Join(err, s.abortSnapshot())
	}
	if err := s.commitSnapshot(l.dir.Sync()); err != nil {
		return err
	}
	l.diskMu.Lock()
	synced := l.getCheckpoint()
	l.diskMu.Unlock()
	l.updateCheckpoint(synced)
	l.removeObsoleteFiles()
	return nil
}

func (s *Snapshot) writeFile(file File, fill func(*Snapshot) error) (err error) {
	s.file = file
	if s.out, err = newWriter(io.NewOffsetWriter(file, 0)); err != nil {
		return err
	}
	if err := fill(s); err != nil {
		return err
	}
	if !s.wasCut {
		return errors.New("journal: a snapshot was filled without a Cut")
	}
	if err := s.out.writeBatch(s.records, kindRecords, 0); err != nil {
		return err
	}
	length, err := s.syncLog()
	if err != nil {
		return err
	}
	return s.out.writeBatch(newBatch(), kindEnd, length)
}

// syncLog returns the length of the new segment, once it holds all records
// appended since the cut.
func (s *Snapshot) syncLog() (int64, error) {
	l := s.log
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	if l.flushQueue(true); l.terminalErr == nil && s.next.isFull {
		return 0, ErrNoSpace
	}
	return s.next.synced, l.terminalErr
}

// commitSnapshot makes the snapshot the start of the chain. syncErr is the result of
// syncing the directory.
func (s *Snapshot) commitSnapshot(syncErr error) error {
	l := s.log
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	if syncErr != nil {
		l.failLog(syncErr)
	} else {
		l.chain = fileChain{first: s.next.number, snapshotSize: s.out.offset}
		s.next.followsGap, l.hasDroppedRecords = false, s.next.isFull
	}
	l.flushQueue(true)
	return l.terminalErr
}

// abortSnapshot removes the new segment, unless it has become part of the chain.
func (s *Snapshot) abortSnapshot() error {
	l := s.log
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	if s.wasCut {
		if l.flushQueue(true); !s.next.followsGap {
			return nil
		}
		l.active = nil
	}
	return errors.Join(s.next.file.Close(), l.dir.Remove(formatFileName(s.next.number, segmentSuffix)))
}
