package journal

// Timing of fsync. One costs as much CPU time as several requests, so a busy core
// first serves all requests that have arrived. With an idle core or a single writer,
// the fsync starts immediately.

import (
	"errors"
	"math"
	"os"
	"runtime"
	"time"
)

const (
	// maxCollectTime is the longest that a growing group may delay its fsync.
	maxCollectTime = 2 * time.Millisecond
	noThreshold    = math.MaxInt
)

// collectBatch returns once the queued group has reached waiterThreshold or stopped
// growing.
func (l *Log) collectBatch() {
	for started, before := time.Now(), 0; time.Since(started) < maxCollectTime; {
		l.mu.Lock()
		g, waiters := l.queued, l.queued.waiters
		l.mu.Unlock()
		if waiters == before {
			return
		}
		before = waiters
		select {
		case <-g.thresholdReached:
			return
		case <-l.pollPipe.waitForPoll():
			runtime.Gosched() // Yield to the requests that the same poll found.
		}
	}
}

// updateWaiterThreshold runs after each flush. Writers that each wait for a reply
// converge into one group, and the core then idles during its fsync. So the next group
// is flushed at four fifths of them, and the rest are served meanwhile. That has no
// benefit if flushing takes longer than collecting.
func (l *Log) updateWaiterThreshold(flushedGroup *commitGroup, collectTime, flushTime time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiterThreshold = noThreshold; flushTime < collectTime {
		l.waiterThreshold = (flushedGroup.waiters + l.queued.waiters) * 4 / 5
	}
}

// A selfPipe waits for the network poller. Go polls sockets only when no goroutine is
// runnable, so blocking on a pipe read lets pending requests run.
type selfPipe struct{ in, out *os.File }

func newSelfPipe() (t selfPipe, err error) {
	t.out, t.in, err = os.Pipe()
	return t, err
}

// waitForPoll returns a channel that is closed after the next poll, or immediately if
// an idle core writes the byte before the read blocks.
func (t selfPipe) waitForPoll() <-chan struct{} {
	polled := make(chan struct{})
	go func() {
		defer close(polled)
		go t.in.WriteString(".") //nolint:errcheck // Both fail only once the log is closed.
		_, _ = t.out.Read(make([]byte, 1))
	}()
	return polled
}

func (t selfPipe) closePipe() error { return errors.Join(t.in.Close(), t.out.Close()) }
