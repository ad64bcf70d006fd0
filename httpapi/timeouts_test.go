package httpapi_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/tollboard/tollboard/httpapi"
)

// channelListener is a listener of the connections that a test supplies.
type channelListener struct{ conns chan net.Conn }

func (l channelListener) Addr() net.Addr { return &net.TCPAddr{} }
func (l channelListener) Close() error   { return nil }

func (l channelListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, io.EOF
}

// pipeClient is the client's end of a connection to Serve.
type pipeClient struct {
	net.Conn
	t           *testing.T
	responses   *bufio.Reader
	streamEnded chan struct{}
	stop        func()
	listener    channelListener
}

// openConnection returns another connection to the same server.
func (p pipeClient) openConnection() pipeClient {
	clientEnd, serverEnd := net.Pipe()
	p.t.Cleanup(func() { clientEnd.Close() })
	p.listener.conns <- serverEnd
	p.Conn, p.responses = clientEnd, bufio.NewReader(clientEnd)
	return p
}

// runWithFakeClock runs a test on Serve, with a clock that advances when all goroutines are blocked.
func runWithFakeClock(t *testing.T, opts httpapi.Options, test func(t *testing.T, conn pipeClient)) {
	_ = new(fasthttp.ResponseHeader).String() // Starts fasthttp's own clock, outside the bubble.
	synctest.Test(t, func(t *testing.T) {
		clientEnd, serverEnd := net.Pipe()
		listener := channelListener{make(chan net.Conn, 1)}
		listener.conns <- serverEnd
		ctx, stop := context.WithCancel(t.Context())
		context.AfterFunc(ctx, func() { close(listener.conns) })
		conn := pipeClient{clientEnd, t, bufio.NewReader(clientEnd), make(chan struct{}), stop, listener}
		go func() { assert.NoError(t, httpapi.New(opts).WithTestRoutes(conn.streamEnded).Serve(ctx, listener)) }()
		test(t, conn)
		clientEnd.Close()
		stop()
		time.Sleep(time.Hour) // fasthttp's cleanup goroutine exits after its next sleep.
	})
}

// sendGet returns the status of a response, and a reader of its body.
func (p pipeClient) sendGet(path string) (int, *bufio.Reader) {
	_, err := io.WriteString(p, "GET "+path+" HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer game\r\n\r\n")
	require.NoError(p.t, err)
	result, err := http.ReadResponse(p.responses, nil) //nolint:bodyclose // The connection is closed instead.
	require.NoError(p.t, err)
	return result.StatusCode, bufio.NewReader(result.Body)
}

func TestSlowRequestTimesOut(t *testing.T) {
	runWithFakeClock(t, httpapi.Options{}, func(t *testing.T, conn pipeClient) {
		_, body := conn.sendGet("/healthz")
		_, _ = io.Copy(io.Discard, body)
		time.Sleep(10 * time.Minute) // An idle connection stays open.

		startTime := time.Now()
		_, err := io.WriteString(conn, "GET /healthz HTTP/1.1\r\n")
		require.NoError(t, err)
		result, _ := io.ReadAll(conn.responses)
		assert.Contains(t, string(result), "408 Request Timeout")
		assert.InDelta(t, 10, time.Since(startTime).Seconds(), 2)
	})
}

func TestOnlyAStalledReaderIsDisconnected(t *testing.T) {
	runWithFakeClock(t, httpapi.Options{}, func(t *testing.T, conn pipeClient) {
		_, body := conn.sendGet("/download?size=10000000")
		for range 10 {
			time.Sleep(20 * time.Second)
			_, err := body.Discard(300_000)
			require.NoError(t, err)
		}
		time.Sleep(time.Minute)
		_, err := io.Copy(io.Discard, body)
		assert.Error(t, err)
	})
}

func TestEventStreamEnds(t *testing.T) {
	for name, end := range map[string]func(*testing.T, pipeClient, *httpapi.Keyring){
		"when the client disconnects": func(_ *testing.T, conn pipeClient, _ *httpapi.Keyring) { conn.Close() },
		"when the server stops":       func(_ *testing.T, conn pipeClient, _ *httpapi.Keyring) { conn.stop() },
		"when the token is revoked":   func(t *testing.T, _ pipeClient, ring *httpapi.Keyring) { require.NoError(t, ring.Replace()) },
	} {
		t.Run(name, func(t *testing.T) {
			ring := newKeyring(t, httpapi.Token{Name: "game", Scopes: []httpapi.Scope{"scores:read"}})
			runWithFakeClock(t, httpapi.Options{Keyring: ring}, func(t *testing.T, conn pipeClient) {
				status, body := conn.sendGet("/events/a")
				require.Equal(t, 200, status)
				const expected = "event: hello\ndata: {}\n\n" + ":\n\n:\n\n:\n\n:\n\n"
				actual, err := body.Peek(len(expected))
				require.NoError(t, err)
				assert.Equal(t, expected, string(actual))

				end(t, conn, ring)
				select {
				case <-conn.streamEnded:
				case <-time.After(time.Minute):
					t.Error("the stream did not end")
				}
			})
		})
	}
}
