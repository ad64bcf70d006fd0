package httpapi_test

import (
	"bufio"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/httpapi"
)

// The first request of a connection takes the server loop, and the others the fast path.
func TestAConnectionIsReusableAfterAStream(t *testing.T) {
	c := serveFastHTTP(t, httpapi.New(httpapi.Options{}).WithTestRoutes(nil))
	const request = " /download?size=102400 HTTP/1.1\r\nHost: localhost\r\n\r\n"
	conn := c.dialAndWrite("")
	responses := bufio.NewReader(conn)
	for _, method := range []string{http.MethodGet, http.MethodGet, http.MethodHead, http.MethodGet} {
		_, err := io.WriteString(conn, method+request)
		require.NoError(t, err)
		response, err := http.ReadResponse(responses, &http.Request{Method: method})
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Len(t, body, map[string]int{http.MethodGet: 102400}[method])
	}

	_, err := io.WriteString(conn, "GET /download?size=102400&fail=true HTTP/1.1\r\nHost: localhost\r\n\r\n")
	require.NoError(t, err)
	response, err := http.ReadResponse(responses, nil)
	require.NoError(t, err)
	defer response.Body.Close()
	_, err = io.ReadAll(response.Body)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestAStreamToAnHTTP10ClientIsNotChunked(t *testing.T) {
	c := serveFastHTTP(t, httpapi.New(httpapi.Options{}).WithTestRoutes(nil))
	response := c.sendRawRequest("GET /download?size=102400 HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").requireStatus(200)
	assert.Len(t, response.body, 102400)
}
