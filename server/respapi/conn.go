package respapi

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/internal/budget"
)

const (
	// flushThreshold sends replies in the middle of a batch, to bound their memory.
	flushThreshold = 256 << 10
	// maxBacklog bounds the requests buffered for a client that is not reading its
	// replies, or is blocked.
	maxBacklog = 256 << 20
	// readAheadDelay is how long a write may wait before requests are read ahead.
	readAheadDelay = 2 * time.Millisecond
	// unauthenticatedTimeout is how long a client may be idle, or not read, before AUTH.
	unauthenticatedTimeout = 30 * time.Second
)

// conn serves one client, on one goroutine. A second goroutine reads ahead only while
// the first is blocked: in a blocking command, to detect a disconnect; and in a write,
// because some clients send an entire pipeline before reading any reply, which would
// otherwise deadlock.
type conn struct {
	socket  net.Conn
	session *engine.Session
	in      reader
	out     writer

	shutdownCtx context.Context
	// disconnectCtx is canceled when the client disconnects or the server shuts down.
	disconnectCtx    context.Context
	markDisconnected context.CancelFunc

	backlog        []byte
	readAheadTimer *time.Timer
	readAheadDone  chan struct{}

	// isUnauthenticated is set before AUTH, while authTimer runs.
	isUnauthenticated bool
	authTimer         *time.Timer

	backlogMemory, sessionMemory budget.Account
	stallTimer                   stallTimer
	// These are zero unless the buffers, or the session, have a reservation.
	trimAt, sessionReservedAt time.Time
}

func newConn(ctx context.Context, socket net.Conn, opts Options) *conn {
	c := &conn{socket: socket, shutdownCtx: ctx, readAheadDone: make(chan struct{}, 1)}
	c.disconnectCtx, c.markDisconnected = context.WithCancel(ctx)
	c.readAheadTimer = time.AfterFunc(time.Hour, func() { c.readAhead(0) })
	c.readAheadTimer.Stop()
	c.authTimer = time.AfterFunc(unauthenticatedTimeout, c.closeConnection)
	c.authTimer.Stop()
	c.stallTimer.timer = time.AfterFunc(stallTimeout, c.closeConnection)
	c.stallTimer.timer.Stop()
	c.in = reader{source: c, memory: opts.Budget.NewRequestAccount(inputAllowance)}
	c.out.memory = opts.Budget.NewRequestAccount(outputAllowance)
	c.backlogMemory = opts.Budget.NewRequestAccount(sessionAllowance)
	c.sessionMemory = opts.Budget.NewRequestAccount(sessionAllowance)
	c.session = opts.Engine.NewSession(&c.out, engine.Client{
		Authorize:       opts.getRole,
		CloseConnection: c.closeConnection,
		Addr:            socket.RemoteAddr().String(),
		LocalAddr:       socket.LocalAddr().String(),
	})
	c.out.resp3, c.out.limit = c.session.RESP3, opts.Engine.MaxReplySize()
	return c
}

func (c *conn) closeConnection() {
	c.markDisconnected()
	go c.socket.Close() // Closing a TLS connection writes, and the caller may hold a lock.
}

func (c *conn) serveCommands() error {
	defer c.authTimer.Stop()
	for {
		batch, err := c.in.readBatch(c.session.Role() == engine.RoleNone)
		if err == nil {
			c.session.Prefetch(batch)
			err = c.executeBatch(batch)
			c.session.DropArguments()
		}
		if err == nil {
			continue
		}
		if errors.Is(err, errTrimDue) {
			c.in.releaseBuffers()
			c.out.releaseBuffer()
			continue
		}
		_, isInvalid := errors.AsType[protocolError](err)
		if _, isRejected := errors.AsType[budgetError](err); isInvalid || isRejected {
			c.out.Error(err.Error())
			return errors.Join(err, c.flushReplies())
		}
		return err
	}
}

// executeBatch runs a batch of commands. It returns [io.EOF] after a QUIT.
func (c *conn) executeBatch(batch [][]string) (err error) {
	finishReply := func() (hasCapacity bool) {
		c.out.finishReply()
		return len(c.out.bytes) <= flushThreshold && c.out.reserveSmallReply()
	}
	for len(batch) > 0 && err == nil {
		done := c.session.DoBatch(batch, finishReply)
		if done == 0 {
			switch done = 1; c.session.Do(batch[0]) {
			case engine.Quit:
				return errors.Join(io.EOF, c.flushReplies())
			case engine.MustWait:
				err = c.waitUnblocked()
			default:
				if err = c.reserveSession(); err != nil {
					c.out.DiscardReply() // The error is this command's reply.
				}
			}
		}
		if batch = batch[done:]; err == nil && !finishReply() {
			err = c.flushReplies()
		}
	}
	return err
}

// Read supplies the reader's input. A call means that a batch has ended, so it first
// sends the batch's replies, in one write.
func (c *conn) Read(p []byte) (n int, err error) {
	if err := c.flushReplies(); err != nil {
		return 0, err
	}
	if c.shutdownCtx.Err() != nil {
		return 0, io.EOF
	}
	n = copy(p, c.backlog)
	if c.backlog = c.backlog[n:]; len(c.backlog) == 0 && c.backlogMemory.GetSize() > 0 {
		c.backlog = nil
		c.backlogMemory.Release()
	}
	if n == 0 {
		n, err = c.readSocket(p)
	}
	c.recordProgress(n)
	c.session.RefreshRole()
	return n, err
}

// flushReplies sends the buffered replies once their writes are durable. It must be
// called before any wait for the client.
func (c *conn) flushReplies() error {
	if isUnauthenticated := c.session.Role() == engine.RoleNone; isUnauthenticated {
		c.isUnauthenticated = true
		c.authTimer.Reset(unauthenticatedTimeout)
	} else if c.isUnauthenticated {
		c.isUnauthenticated = false
		c.authTimer.Stop()
	}
	if len(c.out.bytes) == 0 {
		return nil
	}
	if err := c.session.WaitDurable(); err != nil {
		return err
	}
	err := c.writeReplies()
	if c.out.bytes, c.out.start = c.out.bytes[:0], 0; cap(c.out.bytes) > 2*flushThreshold {
		c.out.releaseBuffer()
	}
	return err
}

func (c *conn) writeReplies() (err error) {
	c.updateStallTimer(0)
	if !c.isUnauthenticated { // An unauthenticated client has no backlog.
		c.readAheadTimer.Reset(readAheadDelay)
	}
	for unsent := c.out.bytes; len(unsent) > 0 && err == nil; {
		var n int
		n, err = c.socket.Write(unsent[:min(len(unsent), minProgress)])
		unsent = unsent[n:]
		c.recordProgress(n)
	}
	if !c.isUnauthenticated && !c.readAheadTimer.Stop() {
		c.stopReadAhead()
	}
	return err
}

func (c *conn) waitUnblocked() error {
	if err := c.flushReplies(); err != nil {
		return err
	}
	c.out.releaseBuffer()
	c.updateStallTimer(budget.MaxSmallRequest) // A blocked client may wait indefinitely.
	go c.readAhead(budget.MaxSmallRequest)
	c.session.WaitUnblocked(c.disconnectCtx)
	c.out.finishReply()
	c.stopReadAhead()
	if c.disconnectCtx.Err() != nil {
		return errors.Join(io.EOF, c.flushReplies())
	}
	return nil
}

func (c *conn) readAhead(exemptSize int) {
	err := c.fillBacklog(exemptSize)
	if _, isRejected := errors.AsType[budgetError](err); isRejected {
		c.stallTimer.startIfStopped() // TCP flow control stops the client until it reads.
	} else if len(c.backlog) >= maxBacklog {
		c.closeConnection()
	} else if !errors.Is(err, os.ErrDeadlineExceeded) {
		c.markDisconnected()
	}
	c.readAheadDone <- struct{}{}
}

func (c *conn) stopReadAhead() {
	_ = c.socket.SetReadDeadline(time.Now()) // It fails only on a closed socket.
	<-c.readAheadDone
	_ = c.socket.SetReadDeadline(time.Time{})
}
