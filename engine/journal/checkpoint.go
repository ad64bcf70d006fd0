package journal

import (
	"errors"
	"fmt"
)

// A checkpoint records that a segment was synced up to a length. The log
// cannot record that about its own end: truncation would remove the evidence.
//
// It is stored as the name of an empty file, so an update is one atomic rename
// and needs no free space. The zero checkpoint requires nothing.
type checkpoint struct {
	segmentNumber int
	length        int64
	// closed is set by a clean stop and cleared by the next start.
	closed bool
}

func (c checkpoint) formatName() string {
	state := "open"
	if c.closed {
		state = "closed"
	}
	return fmt.Sprintf("%08d-%d.%s", c.segmentNumber, c.length, state)
}

func parseCheckpoint(name string) (c checkpoint, ok bool) {
	var state string
	_, err := fmt.Sscanf(name, "%d-%d.%s", &c.segmentNumber, &c.length, &state)
	c.closed = state == "closed"
	return c, err == nil && c.segmentNumber > 0 && c.length > 0 && c.formatName() == name
}

// findCheckpoint returns the most advanced checkpoint among the file names.
func findCheckpoint(names []string) (latest checkpoint) {
	for _, name := range names {
		if c, ok := parseCheckpoint(name); ok && !c.isSatisfiedBy(latest.segmentNumber, latest.length) {
			latest = c
		}
	}
	return latest
}

// isSatisfiedBy reports whether a log that ends at offset in the given segment
// reaches the checkpoint.
func (c checkpoint) isSatisfiedBy(segmentNumber int, offset int64) bool {
	return segmentNumber > c.segmentNumber || segmentNumber == c.segmentNumber && offset >= c.length
}

// writeCheckpoint durably replaces the directory's checkpoints with next.
func writeCheckpoint(dir Dir, next checkpoint) error {
	names, err := dir.List()
	if err != nil {
		return err
	}
	found := false
	for _, name := range names {
		if _, ok := parseCheckpoint(name); ok {
			if found = true; name != next.formatName() {
				err = errors.Join(err, dir.Rename(name, next.formatName()))
			}
		}
	}
	if !found {
		file, err := dir.Create(next.formatName())
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return errors.Join(err, dir.Sync())
}

// getCheckpoint returns the synced end of the log. The caller holds l.disk.
func (l *Log) getCheckpoint() checkpoint {
	if s := l.active; s != nil && !s.followsGap {
		return checkpoint{segmentNumber: s.number, length: s.synced}
	}
	last := len(l.chain.closed) - 1
	return checkpoint{segmentNumber: l.chain.first + last, length: l.chain.closed[last]}
}

// updateCheckpoint logs a failure and continues, so that a full disk does not
// prevent a start or stop: the previous checkpoint remains a valid lower bound.
func (l *Log) updateCheckpoint(next checkpoint) {
	if err := writeCheckpoint(l.dir, next); err != nil {
		l.options.Logger.Warn("cannot write the checkpoint file", "error", err)
	}
}
