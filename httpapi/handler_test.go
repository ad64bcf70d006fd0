package httpapi_test

import (
	"bufio"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/httpapi"
)

// forEachTestRouteServer runs a test on the test routes, on each transport.
func forEachTestRouteServer(t *testing.T, opts httpapi.Options, test func(t *testing.T, c *client)) {
	opts.Logger = slog.New(slog.DiscardHandler)
	api := httpapi.New(opts).WithTestRoutes(nil)
	t.Run("nethttp", func(t *testing.T) { test(t, serveNetHTTP(t, api)) })
	t.Run("fasthttp", func(t *testing.T) { test(t, serveFastHTTP(t, api)) })
}

// sendRawRequest sends bytes that Go's client would correct, and returns the response.
func (c *client) sendRawRequest(request string) *response {
	c.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.url, "http://"))
	require.NoError(c.t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, request)
	require.NoError(c.t, err)
	result, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(c.t, err)
	defer result.Body.Close()
	body, err := io.ReadAll(result.Body)
	require.NoError(c.t, err)
	return &response{t: c.t, status: result.StatusCode, header: result.Header, body: string(body)}
}

func TestPathsAreRoutedRawAndDecodedOnce(t *testing.T) {
	forEachTestRouteServer(t, httpapi.Options{}, func(_ *testing.T, c *client) {
		for sent, expected := range map[string]string{
			"a%2Fb": "a/b", "..%2Fother": "../other", "%2E%2E": "..", "100%25": "100%", "%2541": "%41",
			"a+b%20c": "a+b c", "%E2%98%83": "☃", "☃%2F": "☃/", "{a}%2F": "{a}/", "a;b": "a;b",
		} {
			c.sendRawRequest("GET /test/echo/" + sent + " HTTP/1.1\r\nHost: localhost\r\n\r\n").requireStatus(200).assertFields(`{"board":"` + expected + `"}`)
		}
		c.sendGet("/test/echo/%FF").requireProblem(400, "board: must be UTF-8")
		c.sendGet("/test/echo/a/../b").requireProblem(404, "no such route")
		c.sendRawRequest("GET /test/echo/%zz HTTP/1.1\r\nHost: localhost\r\n\r\n").requireStatus(400)
		c.sendRawRequest("GET http://localhost/test/echo/a%2Fb HTTP/1.1\r\nHost: localhost\r\n\r\n").assertFields(`{"board":"a/b"}`)
	})
}

func TestQueries(t *testing.T) {
	forEachTestRouteServer(t, httpapi.Options{}, func(_ *testing.T, c *client) {
		c.sendGet("/test/echo/a?q=x+y%26z&").requireStatus(200).assertFields(`{"q":"x y&z"}`)
		c.sendGet("/test/echo/a?qq=1").requireProblem(400, `unknown query parameter "qq"`)
		c.sendGet("/test/echo/a?q=%zz").requireProblem(400, `query parameter "q"`)
		c.sendGet("/download?size=many").requireProblem(400, "size: must be an integer")
		c.sendGet("/download?fail=perhaps").requireProblem(400, "fail: must be true or false")
	})
}

func TestGatewayRoutesAcceptAnyForwardedRequest(t *testing.T) {
	forEachTestRouteServer(t, httpapi.Options{}, func(_ *testing.T, c *client) {
		c.sendRequest("PROPFIND", "/test/any/a%2Fb//c?junk=%zz", "",
			"Host: shop.example", "Origin: https://other.example", "Cookie: a="+strings.Repeat("b", 20_000), "X-List: 1", "X-List: 2",
		).requireStatus(200).assertFields(`{"method":"PROPFIND","rest":"a%2Fb//c","list":"1,2","peer":"127.0.0.1"}`)
	})
}

func TestBodies(t *testing.T) {
	forEachTestRouteServer(t, httpapi.Options{}, func(_ *testing.T, c *client) {
		path := "/test/decode"
		c.sendRequest("POST", path, `{"name":"é"}`, "Content-Type: multipart/form-data; boundary=x").requireStatus(200).assertFields(`{"name":"é"}`)
		c.sendPost(path, "\uFEFF{\"name\":\"a\"}\r\n").requireStatus(200)
		c.sendPost(path, "").requireProblem(400, "the body is empty")
		c.sendPost(path, `{"label":"a"}`).requireProblem(400, `unknown field "label"`)
		c.sendPost(path, `{}`).requireProblem(400, "name: is required")
		c.sendPost(path, `{"name":"a","items":[{},{},{}]}`).requireProblem(400, "items: length must be at most 2, got 3")
		c.sendPost(path, `{"name":"a","items":[{},{"size":10}]}`).requireProblem(400, "items[1].size: must be at most 9")
		c.sendPost(path, strings.Repeat(" ", 101)).requireProblem(413, "100 B")
		c.sendPost("/test/large", strings.Repeat(" ", 1<<20)).requireStatus(200)

		head := "POST " + path + " HTTP/1.1\r\nHost: localhost\r\n"
		c.sendRawRequest(head + "Transfer-Encoding: chunked\r\n\r\nc\r\n{\"name\":\"a\"}\r\n0\r\n\r\n").requireStatus(200)
		c.sendRawRequest(head+"Transfer-Encoding: chunked\r\n\r\n65\r\n"+strings.Repeat(" ", 101)+"\r\n0\r\n\r\n").requireProblem(413, "100 B")
		c.sendRawRequest(head+"Content-Length: 1000000000\r\n\r\n").requireProblem(413, "100 B")
	})
}

func TestLargeBodyOfAnUnauthenticatedClientIsNotRead(t *testing.T) {
	ring := newKeyring(t, httpapi.Token{Name: "app", Scopes: []httpapi.Scope{"limit"}})
	forEachTestRouteServer(t, httpapi.Options{Keyring: ring}, func(_ *testing.T, c *client) {
		c.sendRawRequest("POST /test/large HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n").requireProblem(401, "token is required")
	})
}

// Most clients send the entire body before they read the response.
func TestRejectionReachesAClientThatIsStillSending(t *testing.T) {
	c := serveFastHTTP(t, httpapi.New(httpapi.Options{}).WithTestRoutes(nil))
	c.sendRawRequest("POST /test/large HTTP/1.1\r\nHost: localhost\r\nContent-Length: 20000000\r\n\r\n"+strings.Repeat(" ", 20_000_000)).requireProblem(413, "1.0 MiB")
	c.sendRawRequest("GET /healthz HTTP/1.1\r\nHost: localhost\r\nCookie: "+strings.Repeat("a", 40_000)+"\r\n\r\n").requireProblem(431, "32 KiB")
	c.sendRawRequest("hello\r\n\r\n").requireProblem(400, "not valid HTTP")
}

func TestInternalErrorsAreMaskedAndAbortStreams(t *testing.T) {
	forEachTestRouteServer(t, httpapi.Options{}, func(t *testing.T, c *client) {
		for _, path := range []string{"/test/panic", "/download?size=1024&fail=true"} {
			result := c.sendGet(path)
			result.requireProblem(500, "internal error")
			assert.NotContains(t, result.body, "secret")
		}
		assert.Empty(t, c.sendGet("/download").requireStatus(200).body)
		assert.Len(t, c.sendGet("/download?size=1048576").requireStatus(200).body, 1<<20)

		result, err := c.http.Get(c.url + "/download?size=1048576&fail=true")
		require.NoError(t, err)
		defer result.Body.Close()
		_, err = io.ReadAll(result.Body)
		assert.Error(t, err, "a truncated stream must not appear complete")
	})
}

func TestCrossSiteRequestsAreRejectedWithoutTokens(t *testing.T) {
	forEachTestRouteServer(t, httpapi.Options{Origins: []string{"*", "http://localhost:3000/"}}, func(t *testing.T, c *client) {
		get := func(headers ...string) *response { return c.sendRequest("GET", "/test/echo/a", "", headers...) }
		for _, host := range []string{"localhost:8080", "LOCALHOST", "app.localhost:1", "[::1]:8080", "[::1]", "127.0.0.2:80"} {
			get("Host: " + host).requireStatus(200)
		}
		for _, host := range []string{"rebound.example:8080", "localhost.example", "127.0.0.1.example"} {
			get("Host: "+host).requireProblem(403, "Host")
		}
		get("Origin: "+c.url, "Sec-Fetch-Site: same-origin").requireStatus(200)
		get("Origin: http://localhost:3000", "Sec-Fetch-Site: cross-site").requireStatus(200)
		for _, header := range []string{"Origin: https://other.example", "Origin: null", "Origin: http://127.0.0.1:1", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site"} {
			result := get(header)
			result.requireProblem(403, "cross-site")
			assert.Empty(t, result.header.Get("Access-Control-Allow-Origin"))
		}
	})
}

func TestTokens(t *testing.T) {
	ring := newKeyring(t, httpapi.Token{Name: "game", Scopes: []httpapi.Scope{"scores:read"}, Leaderboards: []string{"race-*"}})
	forEachTestRouteServer(t, httpapi.Options{Keyring: ring}, func(t *testing.T, c *client) {
		c.sendRequest("GET", "/test/echo/race-1", "", "Authorization: bearer  game", "Host: boards.example").requireStatus(200)
		c.withToken("game").sendGet("/test/echo/arena").requireProblem(403, "is restricted")
		c.withToken("game").sendPost("/test/decode", "{}").requireProblem(403, `lacks the scope "limit"`)
		c.withToken("other").sendGet("/test/echo/race-1").requireProblem(401, "not known")
		assert.Equal(t, "Bearer", c.sendGet("/test/echo/race-1").requireStatus(401).header.Get("WWW-Authenticate"))
	})
}

func TestCORS(t *testing.T) {
	const listed = "https://game.example"
	ring := newKeyring(t, httpapi.Token{Name: "game", Scopes: []httpapi.Scope{"scores:read"}})
	forEachTestRouteServer(t, httpapi.Options{Keyring: ring, Origins: []string{listed}}, func(t *testing.T, c *client) {
		path := "/test/echo/a"
		preflight := c.sendRequest("OPTIONS", path, "", "Origin: "+listed, "Access-Control-Request-Method: GET").requireStatus(204).header
		assert.Equal(t, listed, preflight.Get("Access-Control-Allow-Origin"))
		assert.Equal(t, "GET", preflight.Get("Access-Control-Allow-Methods"))
		assert.Contains(t, preflight.Get("Access-Control-Allow-Headers"), "Authorization")
		assert.Equal(t, listed, c.sendRequest("GET", path, "", "Origin: "+listed).requireStatus(401).header.Get("Access-Control-Allow-Origin"))

		c.sendRequest("OPTIONS", path, "", "Origin: https://other.example").requireStatus(405)
		other := c.withToken("game").sendRequest("GET", path, "", "Origin: https://other.example").requireStatus(200).header
		assert.Empty(t, other.Get("Access-Control-Allow-Origin"))
		assert.Equal(t, "Origin", other.Get("Vary"))
	})
}

func TestConnectionCap(t *testing.T) {
	c := startFastHTTP(t, httpapi.Options{MaxConnections: 1})
	c.sendGet("/healthz").requireStatus(200)
	const request = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
	c.sendRawRequest(request).requireProblem(503, "--max-connections")
	c.http.CloseIdleConnections()
	require.Eventually(t, func() bool { return c.sendRawRequest(request).status == 200 }, time.Minute, time.Millisecond)
}
