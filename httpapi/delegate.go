package httpapi

import (
	"bufio"
	"net/http"
	"net/url"
	"strings"

	"github.com/tollboard/tollboard/internal/apierror"
)

// delegateTo lets a net/http handler, such as the metrics handler, write the response
// to a request without a body.
func (x *exchange) delegateTo(handler http.Handler) error {
	if x.reserveResponse(delegatedResponseSize) != nil {
		// Metrics and profiles are needed most when the budget is exhausted. The
		// socket's own buffer can hold one such response.
		x.SetHeader("Connection", "close")
	}
	x.requestSize = x.memory.GetSize()
	request := &http.Request{
		Method: x.method, URL: &url.URL{Path: x.path, RawQuery: x.rawQuery}, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Host: x.GetHost(), Header: x.CloneHeaders(), Body: http.NoBody,
	}
	w := &delegateWriter{header: http.Header{}, stream: streamWriter{x: x}}
	w.body = bufio.NewWriterSize(&w.stream, streamBufferSize)
	handler.ServeHTTP(w, request.WithContext(x.ctx))
	if w.WriteHeader(http.StatusOK); w.failure != nil {
		return w.failure.Errorf("%s", strings.TrimSpace(w.failureText.String()))
	}
	if x.status == 0 && w.body.Buffered() == 0 {
		return x.sendResponse(w.stream.status, w.stream.contentType, nil)
	}
	return w.body.Flush()
}

// sentinelByStatus converts a delegate's plain-text errors to problem responses.
var sentinelByStatus = map[int]*apierror.Sentinel{
	http.StatusBadRequest:          apierror.ErrInvalidRequest,
	http.StatusNotFound:            errRouteNotFound,
	http.StatusInternalServerError: errInternal,
}

// delegateWriter implements [http.ResponseWriter] on an exchange.
type delegateWriter struct {
	body   *bufio.Writer
	header http.Header
	stream streamWriter
	// failure is set if the status is in sentinelByStatus. The body then goes to failureText.
	failure     *apierror.Sentinel
	failureText strings.Builder
}

func (w *delegateWriter) Header() http.Header { return w.header }

func (w *delegateWriter) WriteHeader(status int) {
	if w.stream.status != 0 {
		return
	}
	if w.failure = sentinelByStatus[status]; w.failure != nil {
		w.stream.status = status
		return
	}
	w.stream.status, w.stream.contentType = status, w.header.Get("Content-Type")
	for name, values := range w.header {
		w.stream.x.SetHeader(name, strings.Join(values, ", "))
	}
}

func (w *delegateWriter) Write(p []byte) (int, error) {
	if w.stream.status == 0 && w.header.Get("Content-Type") == "" {
		w.header.Set("Content-Type", http.DetectContentType(p))
	}
	if w.WriteHeader(http.StatusOK); w.failure != nil {
		return w.failureText.Write(p)
	}
	return w.body.Write(p)
}
