// Package transport reads HTTP requests and writes responses for a [Handler].
//
// It knows nothing of routes, tokens or the format of errors. [Serve] uses
// fasthttp, and [ServeHTTP] adapts net/http. Both pass each request to
// [Handler.HandleRequest] as a [RoundTrip].
package transport

import (
	"context"
	"io"
	"net/http"
	"net/netip"

	"github.com/dustin/go-humanize"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/budget"
)

const (
	// DefaultBodyLimit is the longest body that [Serve] reads without calling
	// [Handler.GetUploadLimit].
	DefaultBodyLimit = 64 << 10
	// SmallMessageSize is the size of each connection's read buffer. A request or
	// response of this size needs no reservation from the buffer budget.
	SmallMessageSize = 2 << 10
	// MaxReusedBufferSize is the capacity above which a buffer is not reused.
	MaxReusedBufferSize = 256 << 10
	// requestAllowance is the memory that a request may occupy without a reservation.
	requestAllowance = 8 << 10
)

var (
	// ErrBodyTooLarge is returned for a body that exceeds its route's limit.
	ErrBodyTooLarge = apierror.New(apierror.TooLarge, "body_too_large", "request body too large")
	// ErrHeadersTooLarge is returned if the URL and headers exceed 32 KiB.
	ErrHeadersTooLarge = apierror.New(apierror.HeadersTooLarge, "headers_too_large", "request headers too large")
	// ErrRequestTimeout is returned for a request that is incomplete at its deadline.
	ErrRequestTimeout = apierror.New(apierror.Timeout, "request_timeout", "the request was not received within the read timeout")
	// ErrTooManyConnections is returned to a connection that exceeds MaxConnections.
	ErrTooManyConnections = apierror.New(apierror.Unavailable, "too_many_connections", "too many connections")
)

// Handler responds to requests. Its methods are called concurrently.
type Handler interface {
	// HandleRequest writes one response. It must not use trip after it returns.
	HandleRequest(ctx context.Context, trip RoundTrip)
	// HandleError writes the response to a request that could not be read.
	HandleError(response ResponseWriter, err error)
	// GetUploadLimit is called before a body is read that is chunked or longer than
	// [DefaultBodyLimit]. It returns the maximum length, or 0 to leave the body
	// unread. HandleRequest is called in either case.
	GetUploadLimit(method, path, authorization string) int
}

// RoundTrip is one request and its response.
type RoundTrip interface {
	RequestReader
	ResponseWriter
	// GetMemoryAccount returns the account of the request and its response. The
	// transport releases it once the response has been sent.
	GetMemoryAccount() *budget.Account
}

// RequestReader reads a request. Header names must be in canonical case. Returned
// strings may be retained.
type RequestReader interface {
	// GetRequestLine returns the method, and the path and query without decoding.
	GetRequestLine() (method, path, rawQuery string)
	GetHost() string
	// GetHeader returns a header's first value, or "".
	GetHeader(name string) string
	GetHeaderValues(name string) []string
	// CloneHeaders returns a copy of all headers.
	CloneHeaders() http.Header
	GetPeerAddress() netip.Addr
	// ReadBody returns the body, which is valid until the handler returns. It fails
	// with [ErrBodyTooLarge] above limit bytes, or with the buffer budget's error.
	ReadBody(limit int) ([]byte, error)
	// FreeBody drops the transport's reference to a body that is no longer needed.
	FreeBody()
	// NotifyOnClose makes the transport call notify when the client disconnects,
	// unless that already cancels the request's context. It must precede StartStream.
	NotifyOnClose(notify func())
}

// ResponseWriter writes a response: headers, then either WriteResponse or StartStream.
type ResponseWriter interface {
	SetHeader(name, value string)
	// SetHeaderBytes copies value.
	SetHeaderBytes(name string, value []byte)
	// WriteResponse sends a complete response. It copies body unless its capacity
	// exceeds [MaxReusedBufferSize]; such a body must not be modified afterwards.
	WriteResponse(status int, contentType string, body []byte)
	// StartStream starts a response of unknown length, which ends when the handler
	// returns. Each Write is sent immediately.
	StartStream(status int, contentType string) io.Writer
	// AbortStream closes the connection without terminating the stream, so that the
	// client can detect that it is incomplete.
	AbortStream()
}

// newBodyTooLargeError takes a negative length for a chunked body.
func newBodyTooLargeError(limit int, length int64) error {
	if length < 0 {
		return ErrBodyTooLarge.Errorf("body: length must be at most %s on this route, got a longer chunked body", humanize.IBytes(uint64(limit)))
	}
	return ErrBodyTooLarge.Errorf("body: length must be at most %s on this route, got %d bytes", humanize.IBytes(uint64(limit)), length)
}
