package httpapi_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/httpapi"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/limits/envoy"
	"github.com/tollboard/tollboard/limits/gateway"
	"github.com/tollboard/tollboard/server/config"
	"github.com/tollboard/tollboard/store/storetest"
)

const limitsConfig = `
policies:
  api:
    limits:
      - {limit: 10, window: 1s, algorithm: token-bucket, burst: 20}
      - {limit: 3, window: month, timezone: Europe/Berlin}
  login:
    limits: [{limit: 2, window: 15m}]
gateways:
  edge:
    rules:
      - {match: {method: POST, path_prefix: /login}, policy: login, key: [ip]}
      - {match: {path: /search}, policy: login, key: ["query:user"]}
  remote:
    trusted: []
    rules: [{policy: login, key: ["header:X-User"]}]
`

// forEachLimiter runs a test on each transport and store, with limitsConfig applied.
func forEachLimiter(t *testing.T, opts httpapi.Options, test func(t *testing.T, c *client, s *storetest.Store)) {
	file, err := config.Parse([]byte(limitsConfig))
	require.NoError(t, err)
	dir := t.TempDir()
	rule := "{domain: edge, descriptors: [{key: user, rate_limit: {unit: minute, requests_per_unit: 1}}]}"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "edge.yaml"), []byte(rule), 0o600))
	rules, err := envoy.LoadRules(dir)
	require.NoError(t, err)

	forEachTransport(t, func(t *testing.T, start startFunc) {
		storetest.Each(t, func(t *testing.T, s *storetest.Store) {
			limiter, err := limits.New(t.Context(), s, limits.Options{})
			require.NoError(t, err)
			t.Cleanup(limiter.Close)
			opts.Limiter, opts.Envoy = limiter, envoy.New(limiter)
			opts.Gateways = gateway.NewRegistry(limiter)
			require.NoError(t, opts.Gateways.Configure(file.Config))
			require.NoError(t, opts.Envoy.SetRules(rules))
			test(t, start(t, opts), s)
		})
	})
}

func TestLimit(t *testing.T) {
	forEachLimiter(t, httpapi.Options{}, func(t *testing.T, c *client, s *storetest.Store) {
		r := c.sendPost("/limit", `{"key":"user:42","limit":2,"window":"1m"}`).requireStatus(200).
			assertJSON(`{"allowed":true,"limit":2,"remaining":1,"reset_after_ms":60000,"retry_after_ms":0}`)
		assert.Equal(t, `"default";q=2;w=60`, r.header.Get("RateLimit-Policy"))
		assert.Equal(t, `"default";r=1;t=60`, r.header.Get("RateLimit"))
		assert.Empty(t, r.header.Get("Retry-After")+r.header.Get("X-RateLimit-Limit"))

		s.Clock.Advance(500 * time.Millisecond)
		c.sendPost("/limit", `{"key":"user:42","limit":2,"window":60,"cost":0}`).requireStatus(200).assertFields(`{"remaining":1}`)
		r = c.sendPost("/limit", `{"key":"user:42","limit":2,"window":"Minute","algorithm":"Sliding-Window","cost":2}`).requireStatus(429).
			assertJSON(`{"allowed":false,"limit":2,"remaining":1,"reset_after_ms":59500,"retry_after_ms":59500}`)
		assert.Equal(t, "60", r.header.Get("Retry-After"))
		r = c.sendPost("/limit", `{"key":"user:42","limit":2,"window":"1m","cost":3}`).requireStatus(429).assertFields(`{"retry_after_ms":null}`)
		assert.Empty(t, r.header.Get("Retry-After"))
	})
}

func TestLimitListsEachOfSeveralLimits(t *testing.T) {
	opts := httpapi.Options{LegacyHeaders: func() bool { return true }}
	forEachLimiter(t, opts, func(t *testing.T, c *client, _ *storetest.Store) {
		r := c.sendPost("/limit", `{"cost":2,"checks":[{"key":"a\"b","policy":"api"},{"key":"acme","limit":9,"window":"1h","cost":1}]}`).requireStatus(200).assertJSON(`{
			"allowed":true,"limit":3,"remaining":1,"reset_after_ms":1850400000,"retry_after_ms":0,"limits":[
			{"key":"a\"b","policy":"api","window":"1s","allowed":true,"limit":10,"remaining":18,"reset_after_ms":200,"retry_after_ms":0},
			{"key":"a\"b","policy":"api","window":"month","allowed":true,"limit":3,"remaining":1,"reset_after_ms":1850400000,"retry_after_ms":0},
			{"key":"acme","window":"1h","allowed":true,"limit":9,"remaining":8,"reset_after_ms":3600000,"retry_after_ms":0}]}`)
		assert.Equal(t, `"api";q=3`, r.header.Get("RateLimit-Policy"))
		assert.Equal(t, "1", r.header.Get("X-RateLimit-Remaining"))
	})
}

func TestLimitRejectsInvalidRequests(t *testing.T) {
	forEachLimiter(t, httpapi.Options{}, func(_ *testing.T, c *client, _ *storetest.Store) {
		for body, expected := range map[string]string{
			`{}`:                                        "key: is required",
			`{"key":"k","limit":5}`:                     "window: must be",
			`{"key":"k","limit":5,"window":"soon"}`:     `window: "soon" is not a window`,
			`{"key":"k","limit":5,"window":"1M"}`:       "is not a window",
			`{"key":"k","limit":1.5,"window":"1m"}`:     "limit: must be an integer, got 1.5",
			`{"key":"k","policy":"api","cots":2}`:       `unknown field "cots": the fields are algorithm, burst, checks, cost, key, limit, policy`,
			`{"key":"k","policy":"api","cost":-1}`:      "cost: must be",
			`{"checks":[]}`:                             "checks: length must be",
			`{"key":"k","checks":[{"policy":"api"}]}`:   "mutually exclusive",
			`{"key":"k","policy":"api","request_id":1}`: `unknown field "request_id"`,
		} {
			c.sendPost("/limit", body).requireProblem(400, expected)
		}
		c.sendPost("/limit", `{"key":"k","policy":"apo"}`).requireProblem(404, `"apo"`)
	})
}

func TestLimitBatch(t *testing.T) {
	forEachLimiter(t, httpapi.Options{}, func(t *testing.T, c *client, _ *storetest.Store) {
		batch := func(n int, last string) string {
			return `{"requests":[` + strings.Repeat(`{"key":"k","policy":"login"},`, n-1) + last + `]}`
		}
		const two = `{"checks":[{"key":"a","policy":"login"},{"key":"b","policy":"login"}]}`
		c.sendPost("/limit/batch", batch(2, `{"key":"k"}`)).requireProblem(400, "requests[1].policy")
		c.sendPost("/limit/batch", batch(1001, two)).requireProblem(400, "requests: length must be at most 1000")
		var result struct{ Results []struct{ Allowed bool } }
		c.sendPost("/limit/batch", batch(4, two)).requireStatus(200).decodeBody(&result)
		assert.Equal(t, []struct{ Allowed bool }{{true}, {true}, {false}, {true}}, result.Results)
	})
}

func TestChargeRefundAndReset(t *testing.T) {
	forEachLimiter(t, httpapi.Options{}, func(_ *testing.T, c *client, _ *storetest.Store) {
		body := func(more string) string { return `{"key":"k","limit":10,"window":"1h"` + more + `}` }
		for range 2 {
			c.sendPost("/limit/charge", body(`,"cost":12,"request_id":"a"`)).requireStatus(200).assertFields(`{"allowed":false,"remaining":0}`)
			c.sendRequest(http.MethodPost, "/limit/refund", body(`,"cost":5`), "Idempotency-Key: b").requireStatus(200).assertFields(`{"allowed":true,"remaining":3}`)
		}
		c.sendPost("/limit/charge", body(`,"request_id":"a"`)).requireProblem(409, "request_id")
		c.sendPost("/limit/reset", body("")).requireStatus(200).assertFields(`{"remaining":10}`)
	})
}

func TestLeaseRoutes(t *testing.T) {
	forEachLimiter(t, httpapi.Options{}, func(_ *testing.T, c *client, _ *storetest.Store) {
		const acquireBody = `{"key":"k","limit":1,"window":"30s","algorithm":"concurrency"}`
		var first struct{ Lease string }
		c.sendPost("/limit", acquireBody).requireStatus(200).decodeBody(&first)
		c.sendPost("/limit", acquireBody).requireStatus(429)
		lease := fmt.Sprintf(`{"lease":%q}`, first.Lease)
		c.sendPost("/limit/renew", lease).requireStatus(200).assertJSON(`{"renewed":true,"expires_after_ms":30000}`)
		c.sendPost("/limit/release", lease).requireStatus(200).assertJSON(`{"released":true}`)
		c.sendPost("/limit/release", lease).requireStatus(200).assertJSON(`{"released":false}`)
		c.sendPost("/limit/renew", lease).requireProblem(404, "has expired")
		c.sendPost("/limit/release", `{"lease":"nonsense"}`).requireProblem(400, "lease")
		c.sendPost("/limit", acquireBody).requireStatus(200)
	})
}

func TestPolicyRoutes(t *testing.T) {
	forEachLimiter(t, httpapi.Options{}, func(t *testing.T, c *client, _ *storetest.Store) {
		const stored = `{"name":"trial","limits":[{"limit":1,"window":"1m","algorithm":"sliding-window"}],
			"shadow":true,"durable":false,"on_store_error":"local","read_only":false}`
		c.sendPut("/policies/trial", `{"limits":[{"limit":1,"window":60}],"shadow":true}`).requireStatus(200).assertJSON(stored)
		c.sendPut("/policies/trial", c.sendGet("/policies/trial").requireStatus(200).body).requireStatus(200).assertJSON(stored)
		c.sendPost("/limit", `{"key":"k","policy":"trial"}`).requireStatus(200)
		c.sendPost("/limit", `{"key":"k","policy":"trial"}`).requireStatus(200).assertFields(`{"allowed":true,"shadow_denied":true}`)
		c.sendGet("/limit/stats?top=1").requireStatus(200).assertFields(`{"most_limited":[{"policy":"trial","key":"k","denied":1,"last_denied_at":"2027-03-10T12:00:00Z"}]}`)

		var list struct{ Policies []struct{ Name string } }
		c.sendGet("/policies").requireStatus(200).decodeBody(&list)
		assert.Equal(t, []struct{ Name string }{{"api"}, {"login"}, {"trial"}}, list.Policies)

		c.sendPut("/policies/api", `{"limits":[{"limit":1,"window":60}]}`).requireProblem(409, "config file")
		c.sendPut("/policies/a%22b", `{"limits":[{"limit":1,"window":60}]}`).requireProblem(400, "name:")
		c.sendPut("/policies/x", `{"limits":[{"limit":1,"window":60},{"limit":2,"window":"1m"}]}`).requireProblem(400, "limits[1]: has the algorithm and window")
		c.sendPut("/policies/x", `{"limits":[{"limit":1,"window":60}],"on_store_error":"open"}`).requireProblem(400, "on_store_error")
		c.sendDelete("/policies/trial").requireStatus(204)
		c.sendGet("/policies/trial").requireProblem(404, "trial")
	})
}

func TestOverrideRoutes(t *testing.T) {
	forEachLimiter(t, httpapi.Options{}, func(t *testing.T, c *client, _ *storetest.Store) {
		const overrides = "/policies/login/overrides"
		c.sendPut(overrides+"/a%2Fb", `{"blocked":true,"ttl":"1h"}`).requireStatus(200).assertJSON(`{"key":"a/b","blocked":true,"expires_at":"2027-03-10T13:00:00Z"}`)
		c.sendPost("/limit", `{"key":"a/b","policy":"login"}`).requireStatus(429).assertFields(`{"blocked":true,"retry_after_ms":3600000}`)
		c.sendPut(overrides+"/vip", `{"unlimited":true}`).requireStatus(200)
		c.sendPost("/limit", `{"key":"vip","policy":"login"}`).requireStatus(200).assertFields(`{"unlimited":true,"remaining":null}`)
		c.sendPut(overrides+"/vip", `{"policy":"api"}`).requireStatus(200)
		c.sendGet(overrides + "/vip").requireStatus(200).assertJSON(`{"key":"vip","policy":"api"}`)

		var page struct {
			Next string `json:"next_cursor"`
		}
		c.sendGet(overrides + "?limit=1").requireStatus(200).decodeBody(&page)
		require.NotEmpty(t, page.Next)
		c.sendGet(overrides + "?cursor=" + page.Next).requireStatus(200).assertJSON(`{"overrides":[{"key":"vip","policy":"api"}],"next_cursor":null}`)

		c.sendPut(overrides+"/x", `{"blocked":true,"unlimited":true}`).requireProblem(400, "exactly one")
		c.sendPut(overrides+"/x", `{"policy":"gold"}`).requireProblem(400, `"gold"`)
		c.sendPut(overrides+"/x", `{"blocked":true,"ttl":0}`).requireProblem(400, "ttl")
		c.sendPut("/policies/gold/overrides/x", `{"blocked":true}`).requireProblem(404, `"gold"`)
		c.sendDelete(overrides + "/vip").requireStatus(204)
		c.sendDelete(overrides+"/vip").requireProblem(404, "no override")
	})
}

func TestARestrictedTokenAccessesOnlyItsPolicies(t *testing.T) {
	ring := newKeyring(t,
		httpapi.Token{Name: "root", Scopes: []auth.Scope{auth.Admin}},
		httpapi.Token{Name: "team", Scopes: []auth.Scope{auth.Admin}, Policies: []string{"api"}})
	forEachLimiter(t, httpapi.Options{Keyring: ring}, func(t *testing.T, c *client, _ *storetest.Store) {
		var granted struct{ Lease string }
		c.withToken("root").sendPost("/limit", `{"key":"k","limit":1,"window":9,"algorithm":"concurrency"}`).requireStatus(200).decodeBody(&granted)
		team := c.withToken("team")
		team.sendPost("/limit", `{"key":"k","policy":"api"}`).requireStatus(200)
		for _, path := range []string{"/limit", "/limit/charge", "/limit/refund", "/limit/reset"} {
			team.sendPost(path, `{"key":"k","limit":1,"window":1}`).requireProblem(403, "is restricted")
			team.sendPost(path, `{"checks":[{"key":"k","policy":"api"},{"key":"k","policy":"login"}]}`).requireProblem(403, "is restricted")
		}
		team.sendPost("/limit/batch", `{"requests":[{"key":"k","policy":"login"}]}`).requireProblem(403, "is restricted")
		team.sendPost("/limit/release", fmt.Sprintf(`{"lease":%q}`, granted.Lease)).requireProblem(403, "is restricted")
		team.sendPost("/limit/envoy", envoyBody).requireProblem(403, "is restricted")
		team.sendPut("/policies/api/overrides/k", `{"policy":"login"}`).requireProblem(403, "is restricted")
		team.sendGet("/limit/stats").requireProblem(403, "is restricted")
		assert.NotContains(t, team.sendGet("/policies").requireStatus(200).body, "login")

		c.sendGet("/limit/gateway/edge").requireStatus(200)
		c.withToken("root").sendGet("/limit/gateway/remote").requireProblem(403, "Tollboard-Token")
		c.sendRequest(http.MethodGet, "/limit/gateway/remote", "", "Tollboard-Token: wrong").requireProblem(401, "not known")
		c.sendRequest(http.MethodGet, "/limit/gateway/remote", "", "Tollboard-Token: team").requireProblem(403, "is restricted")
		c.sendRequest(http.MethodGet, "/limit/gateway/remote", "", "Tollboard-Token: root").requireStatus(200)
	})
}

func buildLoginHeaders(address string) []string {
	return []string{
		"X-Forwarded-Method: POST", "X-Forwarded-Host: shop.example", "X-Forwarded-Uri: /login?next=/",
		"X-Forwarded-For: 198.51.100.7", "X-Forwarded-For: " + address,
		"Authorization: Bearer the client's", "Origin: https://elsewhere.example", "Host: shop.example",
	}
}

func TestGatewayRoutes(t *testing.T) {
	forEachLimiter(t, httpapi.Options{}, func(t *testing.T, c *client, _ *storetest.Store) {
		for address, route := range map[string]struct {
			path   string
			denial int
		}{"192.0.2.1": {"/limit/gateway/edge?cost=0", 429}, "192.0.2.2": {"/limit/nginx/edge/any/suffix", 403}} {
			for _, remaining := range []string{"r=1", "r=0"} {
				r := c.sendRequest(http.MethodGet, route.path, "", buildLoginHeaders(address)...).requireStatus(200)
				assert.Empty(t, r.body)
				assert.Equal(t, `"login";`+remaining+";t=900", r.header.Get("RateLimit"))
			}
			r := c.sendRequest(http.MethodGet, route.path, "", buildLoginHeaders(address)...).requireStatus(route.denial)
			assert.Equal(t, "900", r.header.Get("Retry-After"))
			assert.Equal(t, route.denial == 403, r.body == "")
		}

		// The request format of Envoy.
		c.sendRequest(http.MethodPost, "/limit/gateway/edge//%4Cogin", "", "X-Forwarded-For: 192.0.2.1").requireStatus(429)
		c.sendRequest("PROPFIND", "/limit/gateway/edge/login", "", "X-Forwarded-For: 192.0.2.1").requireStatus(200)
		c.sendGet("/limit/gateway/edge/search?user=amy").requireStatus(200)
		c.sendPost("/limit", `{"key":"amy","policy":"login"}`).assertFields(`{"remaining":0}`)

		c.sendGet("/limit/gateway/nowhere").requireProblem(404, "nowhere")
		c.sendRequest(http.MethodGet, "/limit/gateway/remote", "", "Tollboard-Token: any").requireProblem(403, "trusted")
		c.sendGet("/limit/nginx/edge").requireProblem(500, "X-Forwarded-Method")
		c.sendRequest(http.MethodGet, "/limit/nginx/nowhere", "", buildLoginHeaders("192.0.2.3")...).requireProblem(500, "nowhere")
		c.sendRequest(http.MethodGet, "/limit/nginx/remote", "", buildLoginHeaders("192.0.2.3")...).requireProblem(500, "trusted")
	})
}

const envoyBody = `{"domain":"edge","descriptors":[{"entries":[{"key":"user","value":"amy"}]}]}`

func TestEnvoyRoute(t *testing.T) {
	forEachLimiter(t, httpapi.Options{}, func(_ *testing.T, c *client, _ *storetest.Store) {
		c.sendPost("/limit/envoy", envoyBody).requireStatus(200).
			assertJSON(`{"overallCode":"OK","statuses":[{"code":"OK","currentLimit":{"requestsPerUnit":1,"unit":"MINUTE"},"durationUntilReset":"60s"}]}`)
		c.sendPost("/limit/envoy", envoyBody).requireStatus(429).assertFields(`{"overallCode":"OVER_LIMIT"}`)
		c.sendPost("/limit/envoy", `{"domian":"edge"}`).requireProblem(400, "domian")
	})
}
