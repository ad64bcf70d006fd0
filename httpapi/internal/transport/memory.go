package transport

// This file reserves the memory that fasthttp allocates to read a request. A small
// request that arrives in one read needs no reservation.

import (
	"bytes"
	"unsafe"

	"github.com/valyala/fasthttp"

	"github.com/tollboard/tollboard/internal/budget"
)

const (
	// readerSize is fasthttp's read buffer and request state.
	readerSize = maxHeadersSize + 8<<10
	// headerFieldSize is fasthttp's memory for one header field, without its text.
	headerFieldSize = 96
	// chunkedLength is the ContentLength of a chunked body.
	chunkedLength = -1
	// untilCloseLength is the ContentLength of a body that ends with its connection.
	untilCloseLength = -2
	// maxPooledBodySize is the largest body buffer that fasthttp reuses.
	maxPooledBodySize = 16 << 10
)

// requestState describes the request that a connection is reading or serving.
type requestState struct {
	isActive       bool // its first byte has arrived
	isResponseSent bool // its response was streamed
	receivedSize   int
	headersSize    int
	// uploadLimit is the result of [Handler.GetUploadLimit], if that was called.
	uploadLimit int
	// unreadLength is the ContentLength of a body that was left unread.
	unreadLength int
	// bodySize is the reservation for the body.
	bodySize int
	// budgetErr is the budget's error, if the request was not read because of it.
	budgetErr error
	// chunkedLimitErr is set if the budget has lowered the limit of a chunked body.
	chunkedLimitErr error
}

// getRequestContext returns the context that contains header. fasthttp passes its
// HeaderReceived hook only the header, and has no later hook before it allocates the body.
func getRequestContext(header *fasthttp.RequestHeader) *fasthttp.RequestCtx {
	var c *fasthttp.RequestCtx
	const offset = unsafe.Offsetof(c.Request) + unsafe.Offsetof(c.Request.Header)
	return (*fasthttp.RequestCtx)(unsafe.Add(unsafe.Pointer(header), -int(offset)))
}

// reserveRequest reserves the parsed headers and the body, and reports whether
// the body may be read. It lowers the config's limit for a chunked body to what
// it has reserved.
func (c *serverConn) reserveRequest(request *fasthttp.Request, config *fasthttp.RequestConfig) bool {
	r, headers := &c.request, request.Header.RawHeaders()
	r.headersSize = 2*(len(headers)+len(request.Header.RequestURI())) + headerFieldSize*bytes.Count(headers, []byte("\n"))
	contentLength := request.Header.ContentLength()
	r.bodySize = max(contentLength, 0)
	if contentLength == chunkedLength {
		// fasthttp allocates a chunk when it is declared, rounded up to a power of two.
		config.MaxRequestBodySize = c.getChunkedLimit(config.MaxRequestBodySize)
		r.bodySize = 2 * config.MaxRequestBodySize
	}
	size := r.headersSize + r.bodySize
	// A request that took no read was pipelined, so fasthttp keeps its read buffer.
	if r.receivedSize == 0 || r.receivedSize > SmallMessageSize || r.bodySize > SmallMessageSize {
		size += readerSize
	}
	if r.budgetErr = c.memory.Resize(size); r.budgetErr != nil {
		return false
	}
	if contentLength > maxPooledBodySize {
		request.SwapBody(make([]byte, 0, contentLength)) // fasthttp would round up to a power of two.
	}
	return true
}

// getChunkedLimit returns the limit for a body of unknown length. Its reservation
// takes at most half of the available budget.
func (c *serverConn) getChunkedLimit(routeLimit int) int {
	availableSize, maxSize := c.server.BufferBudget.GetAvailableSize(budget.LargeRequest)
	limit := int(min(max(availableSize/4, DefaultBodyLimit), int64(routeLimit)))
	if limit == routeLimit {
		return limit
	}
	if availableSize < maxSize/4*3 {
		c.request.chunkedLimitErr = budget.ErrExhausted.Errorf("the buffer budget is exhausted: a chunked body is currently limited to %d bytes; retry later", limit)
	} else {
		c.request.chunkedLimitErr = budget.ErrTooLarge.Errorf("a chunked body is limited to %d bytes by this --max-memory: send Content-Length, or split the request", limit)
	}
	return limit
}

// reserveRead reserves the memory of a request that needs another read.
func (c *serverConn) reserveRead() error {
	r := &c.request
	r.budgetErr = c.memory.Resize(max(c.memory.GetSize(), readerSize+r.headersSize+r.bodySize))
	return r.budgetErr
}

// reserveHeaderParsing reserves what fasthttp allocates as it parses the header
// fields in input into a growing array. That can be 40 times their length.
func (c *serverConn) reserveHeaderParsing(input []byte) error {
	const growthFactor = 3
	headers, _, _ := bytes.Cut(input, []byte("\r\n\r\n"))
	c.request.budgetErr = c.memory.Grow(growthFactor * headerFieldSize * bytes.Count(headers, []byte("\n")))
	return c.request.budgetErr
}

// releaseUnusedBody shrinks the reservation of a chunked body that has been read.
func (c *serverConn) releaseUnusedBody(body []byte) {
	if unusedSize := c.request.bodySize - cap(body); unusedSize > 0 {
		c.memory.Shrink(c.memory.GetSize() - unusedSize)
	}
}

// freeLargeHeaders is called after a request's last use of its headers. fasthttp
// would keep their arrays for a later request, which has no reservation for them.
func (c *serverConn) freeLargeHeaders(request *fasthttp.Request) {
	if c.request.headersSize > readerSize {
		request.Header = fasthttp.RequestHeader{}
	}
}
