// Package conncap limits a listener's connections. An excess connection receives
// an error immediately, whereas blocking in Accept would leave it waiting.
package conncap

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/internal/budget"
)

const (
	// lingerTimeout is how long a rejected client may continue to send.
	lingerTimeout = 3 * time.Second
	// maxRejectingCount bounds the connections that are being rejected. Further ones
	// are closed without a response.
	maxRejectingCount = 256
	acceptRetryDelay  = 50 * time.Millisecond
	// firstByteGracePeriod admits a request that was in transit when the listener closed.
	firstByteGracePeriod = 250 * time.Millisecond
)

// tlsSize is the memory that TLS adds to a connection.
const tlsSize = 40 << 10

// Options configure [Listener].
type Options struct {
	MaxConnections int
	// Budget, unless it is nil, must have ConnectionSize bytes for each connection.
	Budget         *budget.Budget
	ConnectionSize int
	// FormatRejection returns what a rejected client is sent. Nil sends nothing.
	FormatRejection func(cause error) string
	// TakeIdleConn, unless it is nil, is called if a new connection exceeds a limit. It
	// returns a connection from this listener's Accept, which the listener closes to
	// admit the new one, or nil.
	TakeIdleConn func() net.Conn
}

// ErrMaxConnections is the cause of a rejection at MaxConnections.
var ErrMaxConnections = errors.New("max number of clients reached")

// Listener returns a listener that rejects and closes the connections that
// exceed the options' limits. Closing it also closes those that have never sent
// a byte, for which servers that stop gracefully would wait.
func Listener(inner net.Listener, options Options) net.Listener {
	l := &listener{Listener: inner, options: options, rejectionPermits: make(chan struct{}, maxRejectingCount)}
	l.closedCtx, l.closeUnusedConns = context.WithCancel(context.Background())
	return l
}

type listener struct {
	net.Listener
	options          Options
	openCount        atomic.Int64
	rejectionPermits chan struct{}

	closedCtx        context.Context
	closeUnusedConns context.CancelFunc
}

func (l *listener) Close() error {
	time.AfterFunc(firstByteGracePeriod, l.closeUnusedConns)
	return l.Listener.Close()
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if opErr, ok := errors.AsType[*net.OpError](err); ok && opErr.Temporary() {
			time.Sleep(acceptRetryDelay) // Running out of file descriptors must not stop the server.
			continue
		}
		if err != nil {
			return nil, err
		}
		release, err := l.reserveConnection(accepted, true)
		if err != nil && l.evictIdleConn() {
			// A replacement does not increase this listener's usage.
			release, err = l.reserveConnection(accepted, false)
		}
		if err == nil {
			return &conn{accepted, release, l.rejectionPermits, l.closedCtx}, nil
		}
		select {
		case l.rejectionPermits <- struct{}{}:
			go l.rejectConnection(accepted, err)
		default:
			accepted.Close()
		}
	}
}

// evictIdleConn reports whether it has released a connection's reservation.
func (l *listener) evictIdleConn() bool {
	if l.options.TakeIdleConn == nil {
		return false
	}
	idleConn, isFound := l.options.TakeIdleConn().(*conn)
	if isFound {
		idleConn.release()
		go idleConn.Close() // Closing a TLS connection writes, which must not block Accept.
	}
	return isFound
}

func (l *listener) reserveConnection(c net.Conn, needsHeadroom bool) (release func(), err error) {
	memory, size := l.options.Budget.NewAccount(budget.Connection), l.options.ConnectionSize
	if _, isTLS := c.(*tls.Conn); isTLS {
		size += tlsSize
	}
	if openCount := int(l.openCount.Add(1)); openCount > l.options.MaxConnections {
		err = ErrMaxConnections
	} else if !needsHeadroom {
		err = memory.Resize(size)
	} else {
		// An eighth of this listener's usage must stay available to the other listeners.
		err = memory.Resize(size + size/8*openCount)
		memory.Shrink(size)
	}
	if err != nil {
		l.openCount.Add(-1)
		return nil, err
	}
	return sync.OnceFunc(func() { memory.Release(); l.openCount.Add(-1) }), nil
}

func (l *listener) rejectConnection(c net.Conn, cause error) {
	defer func() { <-l.rejectionPermits }()
	defer c.Close()
	_ = c.SetDeadline(time.Now().Add(lingerTimeout))
	_, _ = c.Read(make([]byte, 4096)) // Clients discard a response that precedes their request.
	if l.options.FormatRejection != nil {
		_, _ = io.WriteString(c, l.options.FormatRejection(cause))
	}
	Drain(c)
}

// Drain lets a rejected client finish sending. Closing with bytes unread would
// reset the connection, and the client would never see why it was rejected.
// While it is drained, an accepted connection counts toward maxRejectingCount instead
// of the listener's limits, so that rejected clients do not lock others out.
func Drain(c net.Conn) {
	if accepted, ok := c.(*conn); ok {
		select {
		case accepted.rejectionPermits <- struct{}{}:
			defer func() { <-accepted.rejectionPermits }()
			accepted.release()
		default:
			return
		}
	}
	if halfCloser, ok := Unwrap(c).(interface{ CloseWrite() error }); ok && halfCloser.CloseWrite() == nil {
		_ = c.SetReadDeadline(time.Now().Add(lingerTimeout))
		_, _ = io.Copy(io.Discard, c)
	}
}

// Unwrap returns the connection that the inner listener accepted.
func Unwrap(c net.Conn) net.Conn {
	if c, ok := c.(*conn); ok {
		return c.Conn
	}
	return c
}

type conn struct {
	net.Conn
	release          func()
	rejectionPermits chan struct{} // the listener's
	// firstReadCtx ends the wait for the first byte. It is nil after the first Read.
	firstReadCtx context.Context
}

func (c *conn) Read(p []byte) (int, error) {
	if c.firstReadCtx != nil {
		defer context.AfterFunc(c.firstReadCtx, func() { c.Close() })()
		c.firstReadCtx = nil
	}
	return c.Conn.Read(p)
}

func (c *conn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
