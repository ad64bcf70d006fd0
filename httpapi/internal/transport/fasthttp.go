package transport

import (
	"io"
	"net"
	"net/http"
	"net/netip"

	"github.com/valyala/fasthttp"

	"github.com/tollboard/tollboard/internal/budget"
)

// fastRoundTrip implements [RoundTrip] on fasthttp's request and response types.
// Each connection has one, which it reuses.
type fastRoundTrip struct {
	conn     *serverConn
	request  *fasthttp.Request
	response *fasthttp.Response
	stream   *responseStream // nil unless the response is streamed

	method, path, rawQuery, host stringCache
	peerAddress                  netip.Addr // invalid until first requested
}

// stringCache converts bytes to a string, and allocates only if they differ from
// the previous call's. A connection's requests mostly repeat their method and path.
type stringCache struct{ previous string }

func (c *stringCache) getString(text []byte) string {
	const maxCachedLength = 128
	if len(text) > maxCachedLength {
		return string(text)
	}
	if c.previous != string(text) {
		c.previous = string(text)
	}
	return c.previous
}

func (t *fastRoundTrip) GetMemoryAccount() *budget.Account { return &t.conn.memory }

func (t *fastRoundTrip) GetRequestLine() (method, path, rawQuery string) {
	uri := t.request.URI()
	return t.method.getString(t.request.Header.Method()), t.path.getString(uri.PathOriginal()), t.rawQuery.getString(uri.QueryString())
}

func (t *fastRoundTrip) GetHost() string { return t.host.getString(t.request.URI().Host()) }

func (t *fastRoundTrip) GetHeader(name string) string {
	return string(t.request.Header.PeekCanonical([]byte(name)))
}

func (t *fastRoundTrip) GetHeaderValues(name string) (values []string) {
	for _, value := range t.request.Header.PeekAll(name) {
		values = append(values, string(value))
	}
	return values
}

func (t *fastRoundTrip) CloneHeaders() http.Header {
	headers := http.Header{}
	for name, value := range t.request.Header.All() {
		headers.Add(string(name), string(value))
	}
	return headers
}

func (t *fastRoundTrip) GetPeerAddress() netip.Addr {
	if !t.peerAddress.IsValid() {
		t.peerAddress = netip.IPv4Unspecified()
		if address, ok := t.conn.RemoteAddr().(*net.TCPAddr); ok {
			t.peerAddress = address.AddrPort().Addr().Unmap().WithZone("")
		}
	}
	return t.peerAddress
}

func (t *fastRoundTrip) ReadBody(limit int) ([]byte, error) {
	switch state, body := &t.conn.request, t.request.Body(); {
	case state.budgetErr != nil:
		return nil, state.budgetErr
	case state.unreadLength != 0:
		return nil, newBodyTooLargeError(limit, int64(state.unreadLength))
	case len(body) > limit:
		return nil, newBodyTooLargeError(limit, int64(len(body)))
	default:
		return body, nil
	}
}

func (t *fastRoundTrip) FreeBody() { t.request.ResetBody() }

func (t *fastRoundTrip) NotifyOnClose(notify func()) {
	t.response.SetConnectionClose()
	t.conn.notifyOnClose(notify)
}

func (t *fastRoundTrip) SetHeader(name, value string) { t.response.Header.Set(name, value) }

func (t *fastRoundTrip) SetHeaderBytes(name string, value []byte) {
	t.response.Header.SetCanonical([]byte(name), value)
}

func (t *fastRoundTrip) WriteResponse(status int, contentType string, body []byte) {
	t.response.SetStatusCode(status)
	t.response.Header.SetContentType(contentType)
	if cap(body) > MaxReusedBufferSize {
		t.response.SetBodyRaw(body)
	} else {
		t.response.SetBody(body)
	}
}

func (t *fastRoundTrip) StartStream(status int, contentType string) io.Writer {
	t.WriteResponse(status, contentType, nil)
	t.stream = startResponseStream(t.conn, &t.request.Header, &t.response.Header)
	return t.stream
}

func (t *fastRoundTrip) AbortStream() { t.stream.err = net.ErrClosed }
