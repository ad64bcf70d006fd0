package transport

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"
)

// getRequestContext is valid only while fasthttp passes its hook a header that is
// embedded in the request's context.
func TestGetRequestContextReturnsTheHandlersContext(t *testing.T) {
	var expected, actual *fasthttp.RequestCtx
	server := fasthttp.Server{
		HeaderReceived: func(header *fasthttp.RequestHeader) fasthttp.RequestConfig {
			actual = getRequestContext(header)
			return fasthttp.RequestConfig{}
		},
		Handler:           func(ctx *fasthttp.RequestCtx) { expected = ctx },
		ReduceMemoryUsage: true,
	}
	clientEnd, serverEnd := net.Pipe()
	go func() {
		defer clientEnd.Close()
		_, _ = clientEnd.Write([]byte("GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"))
		_, _ = clientEnd.Read(make([]byte, 4096))
	}()
	require.NoError(t, server.ServeConn(serverEnd))
	require.NotNil(t, expected)
	assert.Same(t, expected, actual)
}
