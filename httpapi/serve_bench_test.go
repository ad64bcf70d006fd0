package httpapi_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/httpapi"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/server/metrics"
	"github.com/tollboard/tollboard/store/embedded"
)

// replayConn is a connection that sends requests in turn, without system calls.
type replayConn struct {
	net.Conn
	requests                     [][]byte
	remainingCount, failureCount int
	conns                        chan net.Conn
}

func (r *replayConn) Read(p []byte) (int, error) {
	if r.remainingCount--; r.remainingCount < 0 {
		return 0, io.EOF
	}
	return copy(p, r.requests[r.remainingCount%len(r.requests)]), nil
}

func (r *replayConn) Write(p []byte) (int, error) {
	if !bytes.HasPrefix(p, []byte("HTTP/1.1 200")) {
		r.failureCount++
	}
	return len(p), nil
}

func (r *replayConn) Close() error                     { close(r.conns); return nil }
func (r *replayConn) SetReadDeadline(time.Time) error  { return nil }
func (r *replayConn) SetWriteDeadline(time.Time) error { return nil }

// BenchmarkServeLimit times POST /limit from the request's bytes to the response's.
func BenchmarkServeLimit(b *testing.B) {
	secret := auth.NewSecret()
	ring := new(httpapi.Keyring)
	require.NoError(b, ring.Replace(auth.NewRootToken(secret)))
	for _, c := range []struct {
		name, header string
		opts         httpapi.Options
	}{
		{name: "open"},
		{"token and metrics", "Authorization: Bearer " + secret + "\r\n", httpapi.Options{Keyring: ring, Instrument: metrics.New("").InstrumentRoute}},
	} {
		b.Run(c.name, func(b *testing.B) {
			store, err := embedded.Open(embedded.Options{})
			require.NoError(b, err)
			defer store.Close()
			c.opts.Limiter, err = limits.New(b.Context(), store, limits.Options{})
			require.NoError(b, err)
			defer c.opts.Limiter.Close()

			pipe, _ := net.Pipe()
			conn := &replayConn{Conn: pipe, remainingCount: b.N, conns: make(chan net.Conn, 1)}
			for key := range 10_000 {
				body := fmt.Sprintf(`{"key":"user:%d","limit":100000,"window":"1m"}`, key)
				conn.requests = append(conn.requests, fmt.Appendf(nil,
					"POST /limit HTTP/1.1\r\nHost: 127.0.0.1:8080\r\n%sContent-Length: %d\r\n\r\n%s", c.header, len(body), body))
			}
			conn.conns <- conn
			b.ReportAllocs()
			b.ResetTimer()
			require.NoError(b, httpapi.New(c.opts).Serve(b.Context(), channelListener{conn.conns}))
			require.Zero(b, conn.failureCount)
		})
	}
}
