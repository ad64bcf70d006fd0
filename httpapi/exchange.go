package httpapi

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-chi/chi/v5"

	"github.com/tollboard/tollboard/httpapi/internal/transport"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/internal/budget"
)

// exchange is one request and its response, as a route's handler uses them. It is
// reused after the handler returns. Strings from its methods may be retained.
type exchange struct {
	transport.RoundTrip
	ctx    context.Context
	caller *auth.Grant // nil on public and gateway routes
	body   []byte      // valid until the handler returns

	route                  *route
	method, path, rawQuery string // not decoded
	match                  chi.Context
	pathParams             []string // decoded, in the order of match's keys

	// memory accounts for the request and its response. requestSize is the part that
	// stays allocated until the response has been sent.
	memory      *budget.Account
	requestSize int

	status         int  // zero until the response has started
	isStreaming    bool // the response has started as a stream
	isDisconnected bool // a write to the stream failed
	buffer         []byte
}

var exchangePool = sync.Pool{New: func() any { return new(exchange) }}

func acquireExchange(ctx context.Context, trip transport.RoundTrip) *exchange {
	x := exchangePool.Get().(*exchange)
	x.RoundTrip, x.ctx, x.memory = trip, ctx, trip.GetMemoryAccount()
	x.requestSize = x.memory.GetSize()
	x.method, x.path, x.rawQuery = trip.GetRequestLine()
	return x
}

func (x *exchange) returnToPool() {
	if cap(x.buffer) > transport.MaxReusedBufferSize {
		x.buffer = nil
	}
	x.RoundTrip, x.ctx, x.caller, x.body, x.memory = nil, nil, nil, nil, nil
	x.pathParams, x.status, x.isStreaming, x.isDisconnected = x.pathParams[:0], 0, false, false
	exchangePool.Put(x)
}

// readInput decodes the path parameters, validates the query and reads the body.
func (x *exchange) readInput() (err error) {
	for i, name := range x.match.URLParams.Keys {
		value := strings.Clone(x.match.URLParams.Values[i]) // A stored name must not retain the entire path.
		if rawValue := value; name != "*" {
			if value, err = url.PathUnescape(rawValue); err != nil || value == "" || !utf8.ValidString(value) {
				return apierror.ErrInvalidRequest.Errorf("%s: must be UTF-8, percent-encoded and not empty, got %.100q", name, rawValue)
			}
		}
		// Token restrictions are checked here, so that no handler can omit the check.
		if name == "board" && !x.caller.HasBoard(value) {
			return x.caller.RequireBoard(value)
		}
		if name == "policy" && !x.caller.HasPolicy(value) {
			return x.caller.RequirePolicy(value)
		}
		x.pathParams = append(x.pathParams, value)
	}
	if x.rawQuery != "" && x.route.needsToken() {
		if err := x.validateQuery(); err != nil {
			return err
		}
	}
	if x.body, err = x.ReadBody(x.route.getBodyLimit()); err == nil {
		x.requestSize = x.memory.GetSize()
	}
	return err
}

// getPathParam returns a decoded parameter of the route's pattern. "*" is the
// remainder of the path, without its leading slash and not decoded.
func (x *exchange) getPathParam(name string) string {
	if i := slices.Index(x.match.URLParams.Keys, name); i >= 0 {
		return x.pathParams[i]
	}
	return ""
}

// getIdempotencyKey returns that header without the quotes of its draft standard.
func (x *exchange) getIdempotencyKey() string {
	return strings.Trim(x.GetHeader("Idempotency-Key"), `"`)
}

// getBuffer returns an empty buffer for a header value or a response body. Each
// call returns the same buffer.
func (x *exchange) getBuffer() []byte {
	if x.buffer == nil {
		x.buffer = make([]byte, 0, 1024)
	}
	return x.buffer[:0]
}

// sendResponse sends a complete response; headers must already be set. It sends
// nothing and returns the buffer budget's error if body does not fit.
func (x *exchange) sendResponse(status int, contentType string, body []byte) error {
	// A short response is never rejected: it may be the rejection itself.
	if err := x.reserveResponse(len(body)); err != nil && len(body) > transport.SmallMessageSize {
		return err
	}
	x.startResponse(status, contentType)
	x.WriteResponse(status, contentType, body)
	return nil
}

// startResponse records the status, and sets the headers that all routes share.
func (x *exchange) startResponse(status int, contentType string) {
	x.status = status
	// A page cannot load the response to a POST as a script or a style sheet.
	if contentType != "" && x.method != http.MethodPost {
		x.SetHeader("X-Content-Type-Options", "nosniff")
	}
}

// sendJSON sends JSON that was appended to [exchange.getBuffer], and takes ownership
// of body as the next buffer.
func (x *exchange) sendJSON(status int, body []byte) error {
	x.buffer = append(body, '\n') //nolint:gocritic // body aliases the buffer.
	return x.sendResponse(status, "application/json", x.buffer)
}

// sendEmpty sends a response without a body.
func (x *exchange) sendEmpty(status int) error { return x.sendResponse(status, "", nil) }

// sendNoContent sends 204 if err is nil, and otherwise returns err.
func (x *exchange) sendNoContent(err error) error {
	if err != nil {
		return err
	}
	return x.sendEmpty(http.StatusNoContent)
}
