package respapi

// A connection has four accounts in the buffer budget: input, output, backlog
// and session. This file releases them when the client is idle or stalled.

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/internal/budget"
)

const (
	// ConnectionSize is the memory of a connection whose accounts are within
	// their allowances.
	ConnectionSize = 24 << 10

	inputAllowance   = bufferCopyCount*initialBufferLen + 512*argOverhead
	outputAllowance  = 4 << 10
	sessionAllowance = 4 << 10

	// trimInterval is how long buffers that have grown are kept for reuse.
	trimInterval = time.Second
	// A client that has a reservation must transfer minProgress bytes, or release
	// the reservation, within stallTimeout.
	stallTimeout = 30 * time.Second
	minProgress  = 256 << 10
	// transactionTimeout is how long progress counts while MULTI or WATCH has a reservation.
	transactionTimeout = 5 * time.Minute
)

// errTrimDue is returned by a read between commands, after trimInterval.
var errTrimDue = errors.New("the connection's buffers are due to be trimmed")

// budgetError is a rejection by the buffer budget, formatted as an error reply.
type budgetError struct{ cause error }

func (e budgetError) Error() string { return "OOM " + e.cause.Error() }

// resizeAccount is [budget.Account.Resize] with a [budgetError].
func resizeAccount(account *budget.Account, size int) error {
	if err := account.Resize(size); err != nil {
		return budgetError{err}
	}
	return nil
}

// stallTimer disconnects a client that keeps a reservation without progress.
// Only start may be called concurrently.
type stallTimer struct {
	timer        *time.Timer
	isRunning    atomic.Bool
	progressSize int
}

func (t *stallTimer) startIfStopped() {
	if !t.isRunning.Swap(true) {
		t.timer.Reset(stallTimeout)
	}
}

func (t *stallTimer) stopIfRunning() {
	if t.isRunning.Load() {
		t.timer.Stop()
		t.isRunning.Store(false)
		t.progressSize = 0
	}
}

// recordProgress restarts a running stall timer after every minProgress bytes.
func (c *conn) recordProgress(byteCount int) {
	t := &c.stallTimer
	if !t.isRunning.Load() {
		return
	}
	t.progressSize += byteCount
	if t.progressSize >= minProgress && (c.sessionReservedAt.IsZero() || time.Since(c.sessionReservedAt) < transactionTimeout) {
		t.progressSize = 0
		t.timer.Reset(stallTimeout)
	}
}

// updateStallTimer runs the timer if more than exemptSize bytes are reserved.
// It is called before each wait for the client.
func (c *conn) updateStallTimer(exemptSize int) {
	if c.getBuffersSize()+c.backlogMemory.GetReservedSize()+c.sessionMemory.GetReservedSize() > exemptSize {
		c.stallTimer.startIfStopped()
	} else {
		c.stallTimer.stopIfRunning()
	}
}

func (c *conn) getBuffersSize() int {
	return c.in.memory.GetReservedSize() + c.out.memory.GetReservedSize()
}

// reserveSession reserves what the session retains, such as queued commands.
func (c *conn) reserveSession() error {
	err := resizeAccount(&c.sessionMemory, c.session.GetRetainedSize())
	if c.sessionMemory.GetReservedSize() == 0 {
		c.sessionReservedAt = time.Time{}
	} else if c.sessionReservedAt.IsZero() {
		c.sessionReservedAt = time.Now()
	}
	return err
}

// readSocket returns errTrimDue if the client is between commands and the
// buffers have had a reservation for trimInterval.
func (c *conn) readSocket(p []byte) (int, error) {
	c.updateStallTimer(0)
	if c.getBuffersSize() == 0 || !c.in.isBetweenCommands {
		return c.socket.Read(p)
	}
	if c.trimAt.IsZero() {
		c.trimAt = time.Now().Add(trimInterval)
	}
	_ = c.socket.SetReadDeadline(c.trimAt) // It fails only on a closed socket.
	n, err := c.socket.Read(p)
	_ = c.socket.SetReadDeadline(time.Time{})
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.trimAt = time.Time{}
		return n, errTrimDue
	}
	return n, err
}

// fillBacklog reads requests into the backlog until the socket or the budget fails.
// It starts the stall timer once more than exemptSize bytes are reserved.
func (c *conn) fillBacklog(exemptSize int) error {
	for len(c.backlog) < maxBacklog {
		if len(c.backlog) == cap(c.backlog) {
			// The account still includes the previous array, of which backlog may be the tail.
			capacity := min(max(2*len(c.backlog), 512), maxBacklog)
			if err := resizeAccount(&c.backlogMemory, c.backlogMemory.GetSize()+capacity); err != nil {
				return err
			}
			c.backlog = append(make([]byte, 0, capacity), c.backlog...)
			if c.backlogMemory.Shrink(capacity); c.backlogMemory.GetReservedSize() > exemptSize {
				c.stallTimer.startIfStopped()
			}
		}
		n, err := c.socket.Read(c.backlog[len(c.backlog):cap(c.backlog)])
		if c.backlog = c.backlog[:len(c.backlog)+n]; err != nil {
			return err
		}
	}
	return io.ErrShortBuffer
}

func (c *conn) releaseMemory() {
	c.stallTimer.stopIfRunning()
	c.in.memory.Release()
	c.out.memory.Release()
	c.backlogMemory.Release()
	c.sessionMemory.Release()
}
