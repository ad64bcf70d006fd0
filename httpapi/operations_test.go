package httpapi_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/httpapi"
)

func TestProbesNeedNoToken(t *testing.T) {
	forEachTransport(t, func(t *testing.T, start startFunc) {
		c := start(t, httpapi.Options{Keyring: newKeyring(t, httpapi.Token{Name: "root", Scopes: []httpapi.Scope{"admin"}})})
		c.sendGet("/healthz").requireStatus(200).assertJSON(`{"status":"ok"}`)
		c.sendRequest(http.MethodHead, "/healthz", "").requireStatus(200)
		c.sendGet("/readyz").requireStatus(200).assertJSON(`{"status":"ok"}`)
		assert.Contains(t, c.sendGet("/openapi.yaml").requireStatus(200).body, "openapi: 3")
	})
}

func TestReadinessReportsAnOutage(t *testing.T) {
	forEachTransport(t, func(t *testing.T, start startFunc) {
		c := start(t, httpapi.Options{StoreHealth: func() (problems, warnings []string) { return []string{"down"}, nil }})
		c.sendGet("/readyz").requireStatus(200).assertJSON(`{"status":"degraded","problems":["down"]}`)
	})
}

func TestProfiles(t *testing.T) {
	forEachTransport(t, func(t *testing.T, start startFunc) {
		c := start(t, httpapi.Options{Keyring: newKeyring(t,
			httpapi.Token{Name: "root", Scopes: []httpapi.Scope{"admin"}},
			httpapi.Token{Name: "tenant", Scopes: []httpapi.Scope{"admin"}, Leaderboards: []string{"a"}},
		)})
		assert.Contains(t, c.withToken("root").sendGet("/debug/pprof/goroutine?debug=1").requireStatus(200).body, "goroutine profile")
		c.withToken("root").sendGet("/debug/pprof/unknown").requireProblem(404, "Unknown profile")
		c.withToken("root").sendGet("/debug/pprof/heap?seconds=x").requireProblem(400, "seconds")
		c.withToken("tenant").sendGet("/debug/pprof/heap").requireProblem(403, "is restricted")
		c.sendGet("/debug/pprof/heap").requireProblem(401, "token is required")
		c.sendPost("/healthz", "").requireProblem(405, "GET")
		c.sendGet("/nothing").requireProblem(404, "no such route")
	})
}

func TestMetricsRejectRestrictedTokens(t *testing.T) {
	forEachTransport(t, func(t *testing.T, start startFunc) {
		c := start(t, httpapi.Options{
			Metrics: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("up 1\n")) }),
			Keyring: newKeyring(t,
				httpapi.Token{Name: "prometheus", Scopes: []httpapi.Scope{"metrics"}},
				httpapi.Token{Name: "policy-admin", Scopes: []httpapi.Scope{"admin"}, Policies: []string{"a"}},
				httpapi.Token{Name: "board-admin", Scopes: []httpapi.Scope{"admin"}, Leaderboards: []string{"a"}},
			),
		})
		c.withToken("prometheus").sendGet("/metrics").requireStatus(200)
		c.withToken("policy-admin").sendGet("/metrics").requireProblem(403, "policy-admin")
		c.withToken("board-admin").sendGet("/metrics").requireProblem(403, "board-admin")
	})
}
