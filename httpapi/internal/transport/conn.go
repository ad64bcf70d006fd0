package transport

import (
	"bufio"
	"context"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/tollboard/tollboard/internal/budget"
	"github.com/tollboard/tollboard/internal/conncap"
)

const (
	// connectionSize is the memory of an idle connection: its goroutine, socket and read buffer.
	connectionSize = 16 << 10
	// A client has writeTimeout to read each writeChunkSize bytes. One deadline for
	// the entire response would terminate event streams and long downloads.
	writeTimeout   = 30 * time.Second
	writeChunkSize = 256 << 10
	// deadlineTolerance is the permitted error of a deadline. Changing one costs a
	// timer operation, which would otherwise occur three times per request.
	deadlineTolerance = time.Second
)

// serverListener limits connections, and wraps each in a serverConn.
type serverListener struct {
	net.Listener
	server *server
}

func (s *server) wrapListener(listener net.Listener) net.Listener {
	return serverListener{conncap.Listener(listener, conncap.Options{
		MaxConnections: s.MaxConnections, Budget: s.BufferBudget, ConnectionSize: connectionSize,
		FormatRejection: s.formatRejection, TakeIdleConn: s.conns.takeLongestIdle,
	}), s}
}

func (l serverListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &serverConn{Conn: conn, server: l.server, memory: l.server.BufferBudget.NewRequestAccount(requestAllowance)}
	c.trip.conn = c
	l.server.conns.Add(c)
	c.input = *bufio.NewReaderSize(readerFunc(c.readOrRunFastPath), SmallMessageSize)
	return c, nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// serverConn adds timeouts, memory accounting and the fast path to a connection.
// One goroutine uses it, but any goroutine may close it.
type serverConn struct {
	net.Conn
	server *server
	// input lets one system call serve both fasthttp's wait for a request's first
	// byte and its read of the remainder.
	input          bufio.Reader
	isIdle         bool         // fasthttp has finished a request, and has read nothing of the next
	idleSince      atomic.Int64 // see connRegistry
	isInFastPath   atomic.Bool
	isClosing      atomic.Bool
	hasUnreadInput atomic.Bool // the last request was not read completely

	// memory accounts for the current request and its response.
	memory  budget.Account
	request requestState
	trip    fastRoundTrip

	requestedReadDeadline, readDeadline, writeDeadline time.Time
}

// callHandler is the only caller of [Handler.HandleRequest] under [Serve]. Unless
// the handler has streamed the response, the caller must write it.
func (c *serverConn) callHandler(request *fasthttp.Request, response *fasthttp.Response) (isStreamed bool) {
	c.trip.request, c.trip.response = request, response
	c.server.Handler.HandleRequest(context.Background(), &c.trip)
	stream := c.trip.stream
	c.trip.request, c.trip.response, c.trip.stream = nil, nil, nil
	if stream != nil && stream.Close() != nil {
		response.SetConnectionClose()
	}
	return stream != nil
}

// recordConnState is fasthttp's ConnState hook.
func recordConnState(conn net.Conn, state fasthttp.ConnState) {
	c := conn.(*serverConn)
	c.isIdle = state == fasthttp.StateIdle
	if c.request.isActive = state == fasthttp.StateActive; !c.request.isActive {
		c.request = requestState{}
		c.memory.Release()
	}
}

// SetReadDeadline takes effect at the next read of the socket. Most requests arrive
// in one read, so their deadline is never applied.
func (c *serverConn) SetReadDeadline(deadline time.Time) error {
	c.requestedReadDeadline = deadline
	return nil
}

func (c *serverConn) applyReadDeadline(deadline time.Time) error {
	if deadline.Sub(c.readDeadline).Abs() <= deadlineTolerance {
		return nil
	}
	c.readDeadline = deadline
	return c.Conn.SetReadDeadline(deadline)
}

func (c *serverConn) Read(p []byte) (int, error) {
	if c.request.isActive && c.input.Buffered() == 0 {
		if err := c.reserveRead(); err != nil {
			return 0, err
		}
	}
	n, err := c.input.Read(p)
	c.request.receivedSize += n
	if n > SmallMessageSize && c.request.headersSize == 0 {
		if err := c.reserveHeaderParsing(p[:n]); err != nil {
			return 0, err
		}
	}
	return n, err
}

func (c *serverConn) readOrRunFastPath(p []byte) (int, error) {
	if c.isIdle {
		return c.runFastPath(p)
	}
	deadline := c.requestedReadDeadline
	if c.request.uploadLimit > 0 && time.Until(deadline) > uploadStallTimeout {
		deadline = time.Now().Add(uploadStallTimeout)
	}
	if err := c.applyReadDeadline(deadline); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c *serverConn) Write(p []byte) (written int, err error) {
	if c.request.isResponseSent { // fasthttp writes an empty response after a streamed one.
		return len(p), nil
	}
	for written < len(p) && err == nil {
		if time.Until(c.writeDeadline) < writeTimeout-deadlineTolerance {
			c.writeDeadline = time.Now().Add(writeTimeout)
			if err := c.SetWriteDeadline(c.writeDeadline); err != nil {
				return written, err
			}
		}
		var n int
		n, err = c.Conn.Write(p[written:min(len(p), written+writeChunkSize)])
		written += n
	}
	return written, err
}

// Close is deferred while the fast path handles a request: fasthttp considers the
// connection idle, so its shutdown would otherwise close it before the response.
func (c *serverConn) Close() error {
	if c.isClosing.Store(true); c.isInFastPath.Load() {
		return nil
	}
	c.server.conns.Delete(c)
	if c.hasUnreadInput.Swap(false) {
		conncap.Drain(c.Conn)
	}
	return c.Conn.Close()
}

// notifyOnClose calls notify when the client has closed or half-closed the
// connection. It discards all input, so no other request may follow.
func (c *serverConn) notifyOnClose(notify func()) {
	socket := conncap.Unwrap(c.Conn)
	_ = socket.SetReadDeadline(time.Time{}) // It fails only on a closed socket.
	go func() {
		defer notify()
		_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{socket}, make([]byte, 256))
	}()
}
