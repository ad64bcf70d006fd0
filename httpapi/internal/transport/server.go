package transport

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/budget"
	"github.com/tollboard/tollboard/internal/conncap"
)

const (
	// maxHeadersSize allows for the cookies that a gateway forwards.
	maxHeadersSize = 32 << 10
	// A request must arrive within readTimeout. An upload, whose body is chunked or
	// longer than DefaultBodyLimit, has uploadTimeout.
	readTimeout   = 10 * time.Second
	uploadTimeout = 5 * time.Minute
	// uploadStallTimeout is the longest pause within an upload.
	uploadStallTimeout = 30 * time.Second
	// idleTimeout exceeds that of common proxies, so that the proxy closes an idle
	// connection, and never while a request is in transit.
	idleTimeout = 11 * time.Minute
	// shutdownTimeout is how long a shutdown waits for requests in progress.
	shutdownTimeout = 10 * time.Second
)

// Options configure [Serve]. Only BufferBudget and OnShutdown are optional.
type Options struct {
	Handler        Handler
	MaxConnections int
	BufferBudget   *budget.Budget
	Logger         *slog.Logger
	// OnShutdown is called when a shutdown begins, to end unbounded streams.
	OnShutdown func()
}

type server struct {
	Options
	conns *connRegistry
}

// Serve handles the listener's connections until ctx is done. It then waits up to
// ten seconds for the requests in progress, and returns nil.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	s := &server{Options: options, conns: newConnRegistry()}
	// Otherwise a pooled buffer keeps the capacity of the largest body that it held.
	fasthttp.SetBodySizePoolLimit(maxPooledBodySize, maxPooledBodySize)
	fastServer := &fasthttp.Server{
		Handler:                      handleParsedRequest,
		HeaderReceived:               s.prepareBodyRead,
		ErrorHandler:                 s.handleReadError,
		ConnState:                    recordConnState,
		Logger:                       debugLogger{s.Logger},
		Concurrency:                  math.MaxInt32, // The listener enforces MaxConnections.
		MaxRequestBodySize:           DefaultBodyLimit,
		ReadBufferSize:               maxHeadersSize,
		ReadTimeout:                  readTimeout,
		IdleTimeout:                  idleTimeout,
		ReduceMemoryUsage:            true, // Also flushes each response, which responseStream relies on.
		CloseOnShutdown:              true,
		DisablePreParseMultipartForm: true,
		NoDefaultContentType:         true,
		NoDefaultServerHeader:        true,
		SecureErrorLogMessage:        true,
	}
	serveResult := make(chan error, 1)
	go func() { serveResult <- fastServer.Serve(s.wrapListener(listener)) }()
	select {
	case err := <-serveResult:
		return err
	case <-ctx.Done():
	}
	if s.OnShutdown != nil {
		s.OnShutdown()
	}
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if err := fastServer.ShutdownWithContext(shutdownCtx); errors.Is(err, context.DeadlineExceeded) {
		s.Logger.Warn("shutdown timeout expired with requests in progress", "timeout", shutdownTimeout)
	}
	_ = listener.Close() // Shutdown misses it if Serve has only just started.
	return <-serveResult
}

// handleParsedRequest receives the requests that fasthttp's server loop has read.
func handleParsedRequest(ctx *fasthttp.RequestCtx) {
	conn := ctx.Conn().(*serverConn)
	defer conn.freeLargeHeaders(&ctx.Request)
	conn.releaseUnusedBody(ctx.PostBody())
	conn.request.isResponseSent = conn.callHandler(&ctx.Request, &ctx.Response)
}

// prepareBodyRead decides whether fasthttp reads a request's body. The body must fit
// in the buffer budget and, if it is an upload, in the handler's limit.
func (s *server) prepareBodyRead(header *fasthttp.RequestHeader) (config fasthttp.RequestConfig) {
	ctx := getRequestContext(header)
	conn, length, isAllowed := ctx.Conn().(*serverConn), header.ContentLength(), true
	if length == chunkedLength || length > DefaultBodyLimit {
		path, _, _ := strings.Cut(string(header.RequestURI()), "?")
		limit := s.Handler.GetUploadLimit(string(header.Method()), path, string(header.Peek("Authorization")))
		config = fasthttp.RequestConfig{MaxRequestBodySize: max(limit, DefaultBodyLimit), ReadTimeout: uploadTimeout}
		conn.request.uploadLimit, isAllowed = limit, limit > 0 && length <= limit
	}
	if isAllowed && conn.reserveRequest(&ctx.Request, &config) {
		return config
	}
	conn.request.unreadLength = length
	conn.hasUnreadInput.Store(true)
	header.Del("Expect")
	header.SetContentLength(0)
	header.SetConnectionClose()
	return fasthttp.RequestConfig{}
}

// handleReadError responds to a request that fasthttp could not read.
func (s *server) handleReadError(ctx *fasthttp.RequestCtx, err error) {
	conn := ctx.Conn().(*serverConn)
	conn.hasUnreadInput.Store(true)
	ctx.Request.ResetBody()
	conn.freeLargeHeaders(&ctx.Request)
	conn.memory.Release()
	s.Handler.HandleError(&fastRoundTrip{response: &ctx.Response}, translateReadError(&conn.request, err))
}

func translateReadError(request *requestState, err error) error {
	netErr, _ := errors.AsType[net.Error](err)
	_, hasLongHeaders := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	switch {
	case request.budgetErr != nil:
		return request.budgetErr
	case errors.Is(err, fasthttp.ErrBodyTooLarge) && request.chunkedLimitErr != nil:
		return request.chunkedLimitErr
	case errors.Is(err, fasthttp.ErrBodyTooLarge):
		return newBodyTooLargeError(request.uploadLimit, chunkedLength)
	case hasLongHeaders:
		return ErrHeadersTooLarge.Errorf("the URL and headers must be at most %d KiB in total", maxHeadersSize>>10)
	case netErr != nil && netErr.Timeout():
		return ErrRequestTimeout
	default:
		return apierror.ErrInvalidRequest.Errorf("the request is not valid HTTP/1.1")
	}
}

// formatRejection returns the response to a connection that exceeds a limit.
func (s *server) formatRejection(cause error) string {
	if errors.Is(cause, conncap.ErrMaxConnections) {
		cause = ErrTooManyConnections.Errorf("all %d connections are in use: reuse connections, or raise --max-connections", s.MaxConnections)
	}
	var response fasthttp.Response
	s.Handler.HandleError(&fastRoundTrip{response: &response}, cause)
	response.SetConnectionClose()
	return response.String()
}

// debugLogger receives fasthttp's log lines, which describe client errors.
type debugLogger struct{ logger *slog.Logger }

// Printf truncates errors before any text quoted from a request, which may be a token.
func (l debugLogger) Printf(format string, args ...any) {
	for i, arg := range args {
		if err, ok := arg.(error); ok {
			args[i], _, _ = strings.Cut(err.Error(), `"`)
		}
	}
	l.logger.Debug("http", "error", fmt.Sprintf(format, args...))
}
