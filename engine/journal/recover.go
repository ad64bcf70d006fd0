package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"
)

const progressInterval = time.Second

// Open calls apply with every record in dir, oldest first, and returns the log that
// continues them. A record is valid only during the call. A torn last batch is
// truncated. Any other fault is an error, a [*DamageError] if it is within a file, and
// leaves the files unchanged.
//
// The log owns dir from here on, and closes it even if Open fails.
func Open(dir Dir, options Options, apply func(record []byte) error) (*Log, error) {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.OnSync == nil {
		options.OnSync = func(time.Duration) {}
	}
	if options.OnGrow == nil {
		options.OnGrow = func(Stats) <-chan struct{} { return nil }
	}
	if options.OnFailure == nil {
		options.OnFailure = func(err error) { go panic(err) } // where no caller can recover it
	}
	pollPipe, err := newSelfPipe()
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	r := &recovery{dir: dir, logger: options.Logger, apply: apply, started: time.Now()}
	if err = r.replayFiles(); err == nil {
		err = r.prepareForWriting()
	}
	if err != nil {
		if r.last != nil {
			err = errors.Join(err, r.last.file.Close())
		}
		return nil, errors.Join(err, pollPipe.closePipe(), dir.Close())
	}

	options.ReservedBytes = cmp.Or(options.ReservedBytes, min(max((dir.GetAvailableBytes()+r.total)/64, minReserve), maxReserve))
	crashed := r.hasTrailingBytes || r.checkpoint != checkpoint{} && !r.checkpoint.closed
	l := &Log{
		dir: dir, options: options, active: r.last, chain: r.chain, uncleanShutdown: crashed, pollPipe: pollPipe,
		queued:          newGroup(newBatch()),
		waiterThreshold: noThreshold,
		spareBuffer:     newBatch(),
		wake:            make(chan struct{}, 1),
	}
	l.removeObsoleteFiles()
	l.updateCheckpoint(l.getCheckpoint())
	l.publishState()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { l.runWriter(ctx) })
	l.stop = func() { cancel(); running.Wait() }
	return l, nil
}

type recovery struct {
	dir    Dir
	logger *slog.Logger
	apply  func(record []byte) error

	checkpoint     checkpoint
	segmentNumbers []int // from chain.first on
	snapshotLoaded bool  // also set if there is no snapshot
	requiredLength int64 // the length that the snapshot requires of the first segment

	chain            fileChain
	last             *segment // the last one replayed so far
	torn             bool     // it ends in part of a batch
	hasTrailingBytes bool     // bytes, possibly reserved space, follow its last batch

	started     time.Time
	reported    time.Duration
	done, total int64
}

// replayFiles applies all records and checks that none is missing. It changes
// no file. After an error, r.last ends at the last valid batch.
func (r *recovery) replayFiles() error {
	names, err := r.dir.List()
	if err != nil {
		return err
	}
	snapshots := parseFileNumbers(names, snapshotSuffix)
	r.chain.first, r.checkpoint = slices.Max(append(snapshots, 1)), findCheckpoint(names)
	r.segmentNumbers = slices.DeleteFunc(parseFileNumbers(names, segmentSuffix), func(n int) bool { return n < r.chain.first })
	for _, n := range r.segmentNumbers {
		r.total += r.getFileSize(formatFileName(n, segmentSuffix))
	}

	if len(snapshots) > 0 {
		if r.requiredLength, err = r.loadSnapshot(); err != nil {
			return err
		}
	}
	r.snapshotLoaded = true
	if r.requiredLength > 0 && len(r.segmentNumbers) == 0 {
		return fmt.Errorf("%w: %s, which continues the snapshot", ErrMissingFile, r.dir.Path(formatFileName(r.chain.first, segmentSuffix)))
	}
	for i, n := range r.segmentNumbers {
		if n != r.chain.first+i {
			return fmt.Errorf("%w: %s needs either %s or %s", ErrMissingFile, r.dir.Path(formatFileName(n, segmentSuffix)),
				formatFileName(n-1, segmentSuffix), formatFileName(n, snapshotSuffix))
		}
		if err := r.replaySegment(n); err != nil {
			return err
		}
		if n == r.chain.first && r.last.offset < r.requiredLength {
			return r.newTruncationError()
		}
	}
	return r.verifyCheckpoint()
}

// verifyCheckpoint returns an error if the replayed log ends before the checkpoint.
func (r *recovery) verifyCheckpoint() error {
	c := r.checkpoint
	if c.segmentNumber < r.chain.first || r.last != nil && c.isSatisfiedBy(r.last.number, r.last.offset) {
		return nil
	}
	path := r.dir.Path(formatFileName(c.segmentNumber, segmentSuffix))
	if !slices.Contains(r.segmentNumbers, c.segmentNumber) {
		return fmt.Errorf("%w: %s, which held %d synced bytes", ErrMissingFile, path, c.length)
	}
	damage := &DamageError{File: path, Offset: fileHeaderSize, Reason: fmt.Sprintf("valid data ends here, but %d bytes had been synced", c.length)}
	if r.last.number == c.segmentNumber {
		damage.Offset = r.last.offset
	}
	return damage
}

// getFileSize is only for progress reports, and returns 0 on error. Reading the file
// reports the error.
func (r *recovery) getFileSize(name string) int64 {
	file, err := r.dir.Open(name)
	if err != nil {
		return 0
	}
	defer file.Close()
	size, _ := file.Size()
	return size
}

// Write counts the bytes read, and logs progress every progressInterval.
func (r *recovery) Write(read []byte) (int, error) {
	r.done += int64(len(read))
	if elapsed := time.Since(r.started); elapsed-r.reported >= progressInterval {
		r.reported = elapsed
		r.logger.Info("loading data", "percent", 100*r.done/max(r.total, r.done), "bytes", r.done)
	}
	return len(read), nil
}

func (r *recovery) openReader(name string, file File) (*reader, error) {
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	return newReader(r.dir.Path(name), io.TeeReader(io.NewSectionReader(file, 0, size), r))
}

func (r *recovery) loadSnapshot() (requiredLength int64, err error) {
	name := formatFileName(r.chain.first, snapshotSuffix)
	r.total += r.getFileSize(name)
	file, err := r.dir.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	in, err := r.openReader(name, file)
	if err != nil {
		return 0, err
	}
	requiredLength, err = in.replayAll(r.apply)
	r.chain.snapshotSize = in.offset
	return requiredLength, err
}

// replaySegment makes the segment the last, if it continues the chain. One
// that a crash left unopened, or without its snapshot after a gap, does not.
func (r *recovery) replaySegment(number int) (err error) {
	name := formatFileName(number, segmentSuffix)
	s := &segment{number: number}
	if s.file, err = r.dir.Open(name); err != nil {
		return err
	}
	defer func() {
		if r.last != s {
			err = errors.Join(err, s.file.Close())
		}
	}()
	in, err := r.openReader(name, s.file)
	if err != nil {
		return err
	}
	if r.last == nil {
		r.last = s
	}
	for {
		s.cursor = in.cursor
		b, err := in.readBatch()
		switch {
		case err != nil:
			return r.checkSegmentEnd(s, in, err)
		case r.last == s:
			s.needsSyncMarker = !b.isEmpty()
			err = in.replayBatch(b, r.apply)
		case b.getKind() == kindAfterGap:
			return nil
		case number != r.last.number+1 || b.getMark() != r.last.offset:
			return r.newTruncationError()
		default:
			r.chain.closed = append(r.chain.closed, r.last.offset)
			err, r.last = r.last.file.Close(), s
		}
		if err != nil {
			return err
		}
	}
}

// checkSegmentEnd returns nil if the first unreadable batch is the segment's end, and
// otherwise an error.
func (r *recovery) checkSegmentEnd(s *segment, in *reader, cause error) error {
	if _, ok := errors.AsType[*DamageError](cause); !ok {
		return cause
	}
	if synced, err := wasSynced(s.file, s.cursor); err != nil || synced {
		return cmp.Or(err, cause)
	}
	if r.last == s {
		r.hasTrailingBytes = in.buffer.Len() > 0
		r.torn = slices.ContainsFunc(in.buffer.Bytes(), func(b byte) bool { return b != 0 })
	}
	return nil
}

func (r *recovery) newTruncationError() error {
	return &DamageError{
		File:   r.dir.Path(formatFileName(r.last.number, segmentSuffix)),
		Offset: r.last.offset,
		Reason: "nothing can be read from here on, but a later file shows that more was written",
	}
}

// prepareForWriting prepares the last segment for writing. Replayed data may have been
// only in the page cache, so it is synced before any write depends on it.
func (r *recovery) prepareForWriting() (err error) {
	if err := r.dir.Sync(); err != nil {
		return err
	}
	if err := removeFiles(r.dir, func(number int) bool { return number > r.chain.first+len(r.chain.closed) }); err != nil {
		return err
	}
	s := r.last
	if s == nil {
		r.last, err = createSegment(r.dir, r.chain.first, batchHeaderSize)
		return err
	}
	if r.torn {
		r.logger.Warn("truncated a write that a crash had interrupted", "file", r.dir.Path(formatFileName(s.number, segmentSuffix)), "offset", s.offset)
	}
	s.synced, s.reserved = s.offset, s.offset
	if err := errors.Join(s.file.Truncate(s.offset), s.file.Sync()); err != nil {
		return err
	}
	r.logger.Info("data loaded", "dir", r.dir.Path(""), "took", time.Since(r.started).Round(time.Millisecond))
	return nil
}
