package httpapi_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/httpapi"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/internal/socket"
)

// startFunc starts a server that lasts as long as the test.
type startFunc func(t *testing.T, opts httpapi.Options) *client

// forEachTransport runs a test under ServeHTTP and under Serve.
func forEachTransport(t *testing.T, test func(t *testing.T, start startFunc)) {
	t.Helper()
	t.Run("nethttp", func(t *testing.T) { test(t, startNetHTTP) })
	t.Run("fasthttp", func(t *testing.T) { test(t, startFastHTTP) })
}

func startNetHTTP(t *testing.T, opts httpapi.Options) *client {
	return serveNetHTTP(t, httpapi.New(opts))
}

func startFastHTTP(t *testing.T, opts httpapi.Options) *client {
	return serveFastHTTP(t, httpapi.New(opts))
}

func serveNetHTTP(t *testing.T, api *httpapi.Server) *client {
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	t.Cleanup(api.CloseStreams)
	return newClient(t, server.URL)
}

func serveFastHTTP(t *testing.T, api *httpapi.Server) *client {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	served := make(chan error, 1)
	go func() { served <- api.Serve(t.Context(), socket.Listener{TCPListener: listener}) }()
	t.Cleanup(func() { assert.NoError(t, <-served) })
	return newClient(t, "http://"+listener.Addr().String())
}

// newKeyring holds the tokens, each with its own name as its secret.
func newKeyring(t *testing.T, tokens ...httpapi.Token) *httpapi.Keyring {
	for i := range tokens {
		tokens[i].SHA256 = auth.HashSecret(tokens[i].Name)
	}
	ring := new(httpapi.Keyring)
	require.NoError(t, ring.Replace(tokens...))
	return ring
}

// client calls a server, and checks each exchange against openapi.yaml.
type client struct {
	t       *testing.T
	url     string
	http    *http.Client
	headers []string
}

func newClient(t *testing.T, url string) *client {
	transport := &http.Transport{MaxIdleConnsPerHost: 100}
	context.AfterFunc(t.Context(), transport.CloseIdleConnections)
	return &client{t: t, url: url, http: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// withToken returns a client that sends a token.
func (c *client) withToken(token string) *client {
	with := *c
	with.headers = []string{"Authorization: Bearer " + token}
	return &with
}

// openRequest sends a request whose response is read incrementally, and not checked.
// Headers are written "Name: value".
func (c *client) openRequest(method, path, body string, headers ...string) *http.Response {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	require.NoError(c.t, err)
	for _, header := range append(headers, c.headers...) {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	result, err := c.http.Do(request)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { result.Body.Close() })
	return result
}

// sendRequest sends a request and reads its response.
func (c *client) sendRequest(method, path, body string, headers ...string) *response {
	c.t.Helper()
	result := c.openRequest(method, path, body, headers...)
	defer result.Body.Close()
	text, err := io.ReadAll(result.Body)
	require.NoError(c.t, err)
	c.checkAgainstSpec(result, body, text)
	return &response{t: c.t, status: result.StatusCode, header: result.Header, body: string(text)}
}

func (c *client) sendGet(path string) *response {
	c.t.Helper()
	return c.sendRequest(http.MethodGet, path, "")
}

func (c *client) sendPost(path, body string) *response {
	c.t.Helper()
	return c.sendRequest(http.MethodPost, path, body)
}

func (c *client) sendPut(path, body string) *response {
	c.t.Helper()
	return c.sendRequest(http.MethodPut, path, body)
}

func (c *client) sendDelete(path string) *response {
	c.t.Helper()
	return c.sendRequest(http.MethodDelete, path, "")
}

var loadSpec = sync.OnceValues(func() (*openapi3.T, error) {
	return openapi3.NewLoader().LoadFromFile("../openapi.yaml")
})

var getSpecRouter = sync.OnceValues(func() (routers.Router, error) {
	spec, err := loadSpec()
	if err != nil {
		return nil, err
	}
	anywhere := *spec
	anywhere.Servers = nil
	return gorillamux.NewRouter(&anywhere)
})

// checkAgainstSpec checks every response, and every request that was accepted.
// Paths that the document cannot express, such as those with any suffix, pass:
// TestSpecListsEveryRoute checks that no route is missing.
func (c *client) checkAgainstSpec(result *http.Response, sent string, received []byte) {
	c.t.Helper()
	router, err := getSpecRouter()
	require.NoError(c.t, err)
	request := result.Request.Clone(c.t.Context())
	route, params, err := router.FindRoute(request)
	if err != nil {
		return
	}
	options := &openapi3filter.Options{
		AuthenticationFunc:    openapi3filter.NoopAuthenticationFunc,
		IncludeResponseStatus: true,
		SkipSettingDefaults:   true,
	}
	input := &openapi3filter.RequestValidationInput{Request: request, PathParams: params, Route: route, Options: options}
	if result.StatusCode < http.StatusBadRequest {
		body := route.Operation.RequestBody
		options.ExcludeRequestBody = body == nil || body.Value.Content.Get("application/json") == nil || !json.Valid([]byte(sent))
		request.Header.Set("Content-Type", "application/json")
		request.Body = io.NopCloser(strings.NewReader(sent))
		assert.NoError(c.t, openapi3filter.ValidateRequest(c.t.Context(), input), "openapi.yaml forbids %s %s", request.Method, request.URL)
	}
	assert.NoError(c.t, openapi3filter.ValidateResponse(c.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: result.StatusCode, Header: result.Header,
		Body: io.NopCloser(bytes.NewReader(received)), Options: options,
	}), "openapi.yaml forbids the response to %s %s: %.500s", request.Method, request.URL, received)
}

type response struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// requireStatus requires a status.
func (r *response) requireStatus(status int) *response {
	r.t.Helper()
	require.Equal(r.t, status, r.status, r.body)
	return r
}

// assertJSON asserts the entire JSON body.
func (r *response) assertJSON(expected string) *response {
	r.t.Helper()
	assert.JSONEq(r.t, expected, r.body)
	return r
}

// assertFields asserts some of the body's top-level fields.
func (r *response) assertFields(fields string) *response {
	r.t.Helper()
	var expected, actual map[string]json.RawMessage
	require.NoError(r.t, json.Unmarshal([]byte(fields), &expected))
	r.decodeBody(&actual)
	for name, value := range expected {
		if assert.Contains(r.t, actual, name, r.body) {
			assert.JSONEq(r.t, string(value), string(actual[name]), "%s in %s", name, r.body)
		}
	}
	return r
}

// decodeBody decodes the body.
func (r *response) decodeBody(v any) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.body), v), r.body)
}

// requireProblem requires a problem response whose detail contains a text.
func (r *response) requireProblem(status int, detail string) {
	r.t.Helper()
	var problem struct{ Code, Detail string }
	r.requireStatus(status).decodeBody(&problem)
	assert.Equal(r.t, "application/problem+json", r.header.Get("Content-Type"))
	assert.NotEmpty(r.t, problem.Code)
	assert.Contains(r.t, problem.Detail, detail)
}
