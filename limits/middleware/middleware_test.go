package middleware_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/limits/gateway"
	"github.com/tollboard/tollboard/limits/middleware"
	"github.com/tollboard/tollboard/store/embedded"
	"github.com/tollboard/tollboard/store/storetest"
)

func Example() {
	s, err := embedded.Open(embedded.Options{})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	limiter, err := limits.New(context.Background(), s, limits.Options{})
	if err != nil {
		panic(err)
	}
	defer limiter.Close()
	err = limiter.Configure(limits.Config{Policies: map[string]limits.Policy{
		"api": {Limits: []limits.Limit{{Limit: 2, Window: limits.Window(time.Hour)}}},
	}})
	if err != nil {
		panic(err)
	}

	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") })
	handler := middleware.Limit(limiter, middleware.ByAddress("api"))(hello)

	for range 3 {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/", nil))
		fmt.Println(reply.Code, reply.Header().Get("RateLimit-Policy"))
	}
	// Output:
	// 200 "api";q=2;w=3600
	// 200 "api";q=2;w=3600
	// 429 "api";q=2;w=3600
}

func newLimiter(t *testing.T) *limits.Limiter {
	limiter, err := limits.New(t.Context(), storetest.OpenEmbedded(t), limits.Options{})
	require.NoError(t, err)
	t.Cleanup(limiter.Close)
	require.NoError(t, limiter.Configure(limits.Config{
		Policies: map[string]limits.Policy{
			"alone": {Limits: []limits.Limit{{Limit: 1, Window: limits.Window(time.Hour), Algorithm: limits.Concurrency}}},
		},
	}))
	return limiter
}

var noopHandler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})

func getStatus(handler http.Handler, path, peer, forwardedFor string) int {
	request, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.RemoteAddr = peer + ":4711"
	request.Header.Set("X-Forwarded-For", forwardedFor)
	handler.ServeHTTP(reply, request)
	return reply.Code
}

func TestLeaseIsHeldUntilHandlerReturns(t *testing.T) {
	limit := middleware.Limit(newLimiter(t), middleware.ByAddress("alone"))
	var nestedStatuses []int
	handler := limit(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		nestedStatuses = append(nestedStatuses, getStatus(limit(noopHandler), "/", "[2001:db8::2]", ""))
	}))
	assert.Equal(t, 200, getStatus(handler, "/", "[2001:db8::1]", ""))
	assert.Equal(t, 200, getStatus(handler, "/", "[2001:db8::1]", ""))
	assert.Equal(t, []int{429, 429}, nestedStatuses)
}

func TestForwardedForRequiresTrustedPeer(t *testing.T) {
	limiter := newLimiter(t)
	registry := gateway.NewRegistry(limiter)
	require.NoError(t, registry.Configure(gateway.Config{
		Policies: map[string]limits.Policy{"once": {Limits: []limits.Limit{{Limit: 1, Window: limits.Window(time.Hour)}}}},
		Gateways: map[string]gateway.Gateway{"edge": {Rules: []gateway.Rule{{Match: gateway.Match{PathPrefix: "/login"}, Policy: "once"}}}},
	}))
	compiledGateway, err := registry.Get("edge")
	require.NoError(t, err)
	handler := middleware.Limit(limiter, middleware.ByGateway(compiledGateway))(noopHandler)
	assert.Equal(t, 200, getStatus(handler, "/login", "192.0.2.1", "198.51.100.1"))
	assert.Equal(t, 429, getStatus(handler, "/login", "192.0.2.1", "198.51.100.2"))
	assert.Equal(t, 429, getStatus(handler, "/login", "127.0.0.1", "192.0.2.1"))
	assert.Equal(t, 200, getStatus(handler, "/about", "192.0.2.1", ""))
}

func TestLimiterErrorReturns503(t *testing.T) {
	handler := middleware.Limit(newLimiter(t), middleware.ByAddress("unknown"))(noopHandler)
	assert.Equal(t, 503, getStatus(handler, "/", "192.0.2.1", ""))
}
