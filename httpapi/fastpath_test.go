package httpapi_test

import (
	"io"
	"log/slog"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/httpapi"
)

const echoRequest = "GET /test/echo/a HTTP/1.1\r\nHost: localhost\r\n\r\n"

// scriptedConn is a connection on which each read returns the next message.
type scriptedConn struct {
	net.Conn
	messages []string
	written  strings.Builder
	closed   chan struct{}
}

func (s *scriptedConn) Read(p []byte) (int, error) {
	if len(s.messages) == 0 {
		return 0, io.EOF
	}
	n := copy(p, s.messages[0])
	if s.messages[0] = s.messages[0][n:]; s.messages[0] == "" {
		s.messages = s.messages[1:]
	}
	return n, nil
}

func (s *scriptedConn) Write(p []byte) (int, error)    { return s.written.Write(p) }
func (s *scriptedConn) Close() error                   { close(s.closed); return nil }
func (*scriptedConn) RemoteAddr() net.Addr             { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }
func (*scriptedConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*scriptedConn) SetReadDeadline(time.Time) error  { return nil }
func (*scriptedConn) SetWriteDeadline(time.Time) error { return nil }

// dateHeader matches the only header that varies.
var dateHeader = regexp.MustCompile(`Date: .*\r\n`)

func FuzzFastPathMatchesTheServerLoop(f *testing.F) {
	const post, host = "POST /test/decode HTTP/1.1\r\nHost: localhost\r\n", " HTTP/1.1\r\nHost: localhost\r\n\r\n"
	for _, request := range []string{
		echoRequest, echoRequest + echoRequest, echoRequest + "GET", "\r\n" + echoRequest, echoRequest + "\r\n",
		"GET /test/echo/a%2Fb?q=%20#part" + host, "HEAD /test/echo/a" + host, "GET /download?size=65536" + host, "GET /nothing" + host, "PATCH /test/any/x" + host,
		"GET /test/panic" + host, "GET http://localhost/test/echo/a" + host, "GET /test/echo/\x7f" + host, "GET //test/echo/a" + host,
		"GET /test/echo/a HTTP/1.0\r\n\r\n",
		"GET /test/echo/a HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
		"GET /test/echo/a HTTP/1.1\r\n\r\n",
		"GET /test/echo/a HTTP/1.1\r\nHost: amy@localhost\r\n\r\n",
		"GET /test/echo/a HTTP/1.1\r\nHost: [::1\r\n\r\n",
		"GET /test/echo/a HTTP/1.1\r\nhost: localhost\r\norigin: https://other.example\r\n\r\n",
		"GET /test/echo/a HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
		"GET /test/echo/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 45\r\n\r\n",
		post + "\r\n",
		post + "Content-Length: 12\r\n\r\n" + `{"name":"a"}`,
		post + "Content-Length: 13\r\n\r\n" + `{"name":"a"}`,
		post + "Content-Length: 11\r\n\r\n" + `{"name":"a"}`,
		post + "Content-Length: 101\r\n\r\n" + strings.Repeat(" ", 101),
		post + "Content-Length: 12\r\nExpect: 100-continue\r\n\r\n" + `{"name":"a"}`,
		post + "Transfer-Encoding: chunked\r\n\r\n",
		post + "Transfer-Encoding: chunked\r\n\r\nc\r\n" + `{"name":"a"}` + "\r\n0\r\n\r\n",
	} {
		f.Add(request)
	}
	listener := channelListener{make(chan net.Conn)}
	api := httpapi.New(httpapi.Options{Logger: slog.New(slog.DiscardHandler)}).WithTestRoutes(nil)
	ctx, served := f.Context(), make(chan struct{})
	go func() { _ = api.Serve(ctx, listener); close(served) }() // The closed listener may end it with an error.
	f.Cleanup(func() { close(listener.conns); <-served })
	collectResponses := func(messages ...string) string {
		conn := &scriptedConn{messages: messages, closed: make(chan struct{})}
		listener.conns <- conn
		<-conn.closed
		return dateHeader.ReplaceAllString(conn.written.String(), "")
	}

	f.Fuzz(func(t *testing.T, request string) {
		if len(request) < 2 || !strings.Contains(request, "/test/") && !strings.Contains(request, "/download?size=65536 ") && !strings.Contains(request, "/nothing") {
			t.Skip("not a request for a test route")
		}
		// The last request shows whether both paths found the same end of the request.
		assert.Equal(t, collectResponses(echoRequest, request[:1], request[1:], echoRequest), collectResponses(echoRequest, request, echoRequest))
	})
}

func TestEachRequestResetsTheIdleTimeout(t *testing.T) {
	runWithFakeClock(t, httpapi.Options{}, func(t *testing.T, conn pipeClient) {
		for range 5 {
			status, body := conn.sendGet("/test/echo/a")
			require.Equal(t, 200, status)
			_, _ = io.Copy(io.Discard, body)
			time.Sleep(10 * time.Minute)
		}
		startTime := time.Now()
		_, err := conn.responses.ReadByte()
		require.ErrorIs(t, err, io.EOF)
		assert.InDelta(t, 60, time.Since(startTime).Seconds(), 2)
	})
}

func TestShutdownWaitsForEveryResponse(t *testing.T) {
	for earlier := range 3 {
		var observe func()
		opts := httpapi.Options{Instrument: func(_, _ string) func(int, time.Duration) {
			return func(int, time.Duration) { observe() }
		}}
		runWithFakeClock(t, opts, func(t *testing.T, conn pipeClient) {
			observe = func() {}
			for range earlier {
				_, body := conn.sendGet("/test/echo/a")
				_, _ = io.Copy(io.Discard, body)
			}
			observe = func() { conn.stop(); time.Sleep(5 * time.Second) }
			status, body := conn.sendGet("/test/echo/a")
			assert.Equal(t, 200, status)
			_, err := io.Copy(io.Discard, body)
			require.NoError(t, err)
			_, err = conn.responses.ReadByte()
			assert.ErrorIs(t, err, io.EOF)
		})
	}
}
