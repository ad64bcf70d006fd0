package transport

// Most requests arrive complete in one read, on an idle keep-alive connection. The
// fast path handles those while fasthttp's server loop waits for their first byte,
// which saves that loop's timers and pools. It uses the same parser, handler and
// serializer as the loop, and passes any other input to the loop unchanged.

import (
	"bufio"
	"bytes"
	"io"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/tollboard/tollboard/internal/socket"
)

// fastPathState is the memory of one request on the fast path.
type fastPathState struct {
	request  fasthttp.Request
	response fasthttp.Response
	message  bytes.Reader
	input    *bufio.Reader
}

var (
	fastPathPool = sync.Pool{New: func() any { return &fastPathState{input: bufio.NewReaderSize(nil, SmallMessageSize)} }}
	// writerPool is separate, so that an event stream does not hold a write buffer.
	writerPool = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 16<<10) }}
)

// runFastPath reads and handles requests until it reads input that needs the server
// loop, which it returns in buffer.
func (c *serverConn) runFastPath(buffer []byte) (int, error) {
	for {
		n, err := c.waitForRequest(buffer)
		if err != nil || n == len(buffer) {
			return n, err
		}
		socket.YieldProcessor() // The other reads of the same poll run first, for cache locality.
		c.isInFastPath.Store(true)
		isHandled := !c.isClosing.Load() && c.handleMessage(buffer[:n])
		if c.isInFastPath.Store(false); c.isClosing.Load() {
			_ = c.Close() // A shutdown's Close may have been deferred.
			return 0, io.EOF
		}
		if !isHandled {
			return n, nil
		}
	}
}

// waitForRequest reads the first bytes of a request on an idle connection.
func (c *serverConn) waitForRequest(buffer []byte) (int, error) {
	registry := c.server.conns
	uptime := time.Since(registry.startTime)
	if err := c.applyReadDeadline(registry.startTime.Add(uptime + idleTimeout)); err != nil {
		return 0, err
	}
	c.idleSince.Store(max(int64(uptime), 1))
	n, err := c.Conn.Read(buffer)
	if c.idleSince.Swap(notIdle) == evicted {
		return 0, io.EOF // The request must not run, because its response could not be sent.
	}
	return n, err
}

// handleMessage responds to message, or returns false if it needs the server loop.
func (c *serverConn) handleMessage(message []byte) bool {
	state := fastPathPool.Get().(*fastPathState)
	defer state.returnToPool()
	if !state.parseRequest(message) {
		return false
	}
	defer c.memory.Release()
	response := &state.response
	response.Header.SetNoDefaultContentType(true)
	isStreamed := c.callHandler(&state.request, response)
	if !isStreamed && c.writeResponse(response) != nil || response.ConnectionClose() {
		c.isClosing.Store(true)
	}
	return true
}

func (c *serverConn) writeResponse(response *fasthttp.Response) error {
	output := writerPool.Get().(*bufio.Writer)
	defer writerPool.Put(output)
	output.Reset(c)
	if err := response.Write(output); err != nil {
		return err
	}
	return output.Flush()
}

// parseRequest reports whether message is exactly one valid request that needs no
// feature of the server loop.
func (s *fastPathState) parseRequest(message []byte) bool {
	s.message.Reset(message)
	s.input.Reset(&s.message)
	header := &s.request.Header
	if header.Read(s.input) != nil || header.ContentLength() == chunkedLength || max(header.ContentLength(), 0) != s.input.Buffered() {
		return false
	}
	s.request.SetBodyRaw(message[len(message)-s.input.Buffered():])
	return header.IsHTTP11() && !header.ConnectionClose() && !header.IsHead() && !s.request.MayContinue() &&
		header.RequestURI()[0] == '/' && bytes.IndexByte(header.Host(), '@') < 0 &&
		len(s.request.URI().PathOriginal()) > 0 // The path is empty if the URI or the host is invalid.
}

func (s *fastPathState) returnToPool() {
	s.request.Reset()
	s.response.Reset()
	fastPathPool.Put(s)
}
