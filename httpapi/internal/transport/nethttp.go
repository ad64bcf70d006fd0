package transport

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/netip"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/budget"
)

// ServeHTTP passes a net/http request to handler. A nil budget is unlimited.
func ServeHTTP(handler Handler, buffers *budget.Budget, w http.ResponseWriter, r *http.Request) {
	trip := &netHTTPRoundTrip{writer: w, request: r, memory: buffers.NewRequestAccount(requestAllowance)}
	defer trip.memory.Release()
	handler.HandleRequest(r.Context(), trip)
	if trip.isAborted {
		panic(http.ErrAbortHandler)
	}
}

// netHTTPRoundTrip implements [RoundTrip] on net/http.
type netHTTPRoundTrip struct {
	writer    http.ResponseWriter
	request   *http.Request
	memory    budget.Account
	isAborted bool
}

func (t *netHTTPRoundTrip) GetRequestLine() (method, path, rawQuery string) {
	url := t.request.URL
	return t.request.Method, cmp.Or(url.RawPath, url.EscapedPath(), "/"), url.RawQuery
}

func (t *netHTTPRoundTrip) GetMemoryAccount() *budget.Account { return &t.memory }
func (t *netHTTPRoundTrip) GetHost() string                   { return t.request.Host }
func (t *netHTTPRoundTrip) GetHeader(name string) string      { return t.request.Header.Get(name) }
func (t *netHTTPRoundTrip) CloneHeaders() http.Header         { return t.request.Header.Clone() }

func (t *netHTTPRoundTrip) GetHeaderValues(name string) []string {
	return t.request.Header.Values(name)
}

func (t *netHTTPRoundTrip) GetPeerAddress() netip.Addr {
	address, _ := netip.ParseAddrPort(t.request.RemoteAddr)
	return address.Addr().Unmap()
}

func (t *netHTTPRoundTrip) ReadBody(limit int) ([]byte, error) {
	if t.request.ContentLength > int64(limit) {
		return nil, newBodyTooLargeError(limit, t.request.ContentLength)
	}
	source := &accountedReader{Reader: http.MaxBytesReader(t.writer, t.request.Body, int64(limit)), memory: &t.memory}
	body, err := io.ReadAll(source)
	if source.budgetErr != nil {
		return nil, source.budgetErr
	}
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return nil, newBodyTooLargeError(limit, chunkedLength)
	}
	if err != nil {
		return nil, apierror.ErrInvalidRequest.Errorf("body: read failed: %w", err)
	}
	return body, nil
}

// FreeBody does nothing, because only the handler refers to the body.
func (*netHTTPRoundTrip) FreeBody() {}

// NotifyOnClose does nothing, because net/http cancels the request's context.
func (*netHTTPRoundTrip) NotifyOnClose(func()) {}

func (t *netHTTPRoundTrip) SetHeader(name, value string) { t.writer.Header().Set(name, value) }

func (t *netHTTPRoundTrip) SetHeaderBytes(name string, value []byte) {
	t.SetHeader(name, string(value))
}

func (t *netHTTPRoundTrip) WriteResponse(status int, contentType string, body []byte) {
	if contentType != "" {
		t.SetHeader("Content-Type", contentType)
	}
	t.writer.WriteHeader(status)
	if len(body) > 0 {
		_, _ = t.writer.Write(body) // It fails only if the client has disconnected.
	}
}

func (t *netHTTPRoundTrip) StartStream(status int, contentType string) io.Writer {
	t.WriteResponse(status, contentType, nil)
	return flushingWriter{t.writer}
}

func (t *netHTTPRoundTrip) AbortStream() { t.isAborted = true }

type flushingWriter struct{ writer http.ResponseWriter }

func (w flushingWriter) Write(p []byte) (int, error) {
	n, err := w.writer.Write(p)
	if err == nil {
		err = http.NewResponseController(w.writer).Flush()
	}
	return n, err
}

// accountedReader reserves memory for a body that is read into a growing buffer.
type accountedReader struct {
	io.Reader
	memory    *budget.Account
	budgetErr error
}

func (r *accountedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.budgetErr = r.memory.Grow(n); r.budgetErr != nil {
		return 0, r.budgetErr
	}
	return n, err
}
