package gateway_test

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/limits/gateway"
	"github.com/tollboard/tollboard/store/storetest"
)

func newConfig(definition gateway.Gateway) gateway.Config {
	limit := limits.Limit{Limit: 5, Window: limits.Window(time.Minute)}
	leased := limit
	leased.Algorithm = limits.Concurrency
	return gateway.Config{
		Policies: map[string]limits.Policy{"api": {Limits: []limits.Limit{limit}}, "jobs": {Limits: []limits.Limit{leased}}},
		Gateways: map[string]gateway.Gateway{"edge": definition},
	}
}

// newCompiledGateway returns a gateway whose rules all have the policy "api".
func newCompiledGateway(t testing.TB, definition gateway.Gateway, rules ...gateway.Rule) *gateway.CompiledGateway {
	for _, rule := range rules {
		rule.Policy = "api"
		definition.Rules = append(definition.Rules, rule)
	}
	l, err := limits.New(t.Context(), storetest.OpenEmbedded(t), limits.Options{})
	require.NoError(t, err)
	defer l.Close()
	registry := gateway.NewRegistry(l)
	require.NoError(t, registry.Configure(newConfig(definition)))
	compiledGateway, err := registry.Get("edge")
	require.NoError(t, err)
	return compiledGateway
}

func buildKeys(compiledGateway *gateway.CompiledGateway, request gateway.ForwardedRequest) (keys []string) {
	request.Peer = netip.MustParseAddr("127.0.0.1")
	for _, check := range compiledGateway.AppendChecks(nil, &request) {
		keys = append(keys, check.Key)
	}
	return keys
}

func TestClientAddress(t *testing.T) {
	compiledGateway := newCompiledGateway(t, gateway.Gateway{Proxies: []string{"10.0.0.0/8", "::ffff:172.16.0.1"}}, gateway.Rule{})
	for list, expected := range map[string]string{
		"":                                    "127.0.0.1",
		"192.0.2.1":                           "192.0.2.1",
		"::ffff:192.0.2.1":                    "192.0.2.1",
		"198.51.100.7, 192.0.2.1:4711":        "192.0.2.1",
		"forged,192.0.2.1 , 10.1.2.3":         "192.0.2.1",
		"10.9.9.9, 192.0.2.1, 172.16.0.1":     "192.0.2.1",
		"10.0.0.1, 10.0.0.2":                  "10.0.0.1",
		"198.51.100.7, unknown, 10.0.0.2":     "10.0.0.2",
		"198.51.100.7,":                       "127.0.0.1",
		"2001:db8::1":                         "2001:db8::/64",
		"[2001:DB8::2]:443":                   "2001:db8::/64",
		"2001:db8::1, [2001:db8:0:1::1%eth0]": "2001:db8:0:1::/64",
	} {
		assert.Equal(t, []string{expected}, buildKeys(compiledGateway, gateway.ForwardedRequest{For: list}), list)
	}
}

func TestTrustedPeers(t *testing.T) {
	for _, c := range []struct {
		trusted  []string
		peer     string
		expected bool
	}{
		{nil, "127.0.0.9", true}, {nil, "::1", true}, {nil, "::ffff:127.0.0.1", true}, {nil, "10.0.0.1", false},
		{[]string{}, "127.0.0.1", false}, {[]string{"10.0.0.0/8"}, "10.0.0.1", true},
	} {
		assert.Equal(t, c.expected, newCompiledGateway(t, gateway.Gateway{Trusted: c.trusted}, gateway.Rule{}).IsTrusted(netip.MustParseAddr(c.peer)), c)
	}
}

func TestEveryEncodingOfAPathMatchesItsRule(t *testing.T) {
	for _, match := range []gateway.Match{{Path: "/Account/login"}, {PathPrefix: "/account/login/"}, {PathPrefix: "/account/log"}} {
		compiledGateway := newCompiledGateway(t, gateway.Gateway{}, gateway.Rule{Match: match, Key: []string{"path"}})
		for _, uri := range []string{
			"/account/login", "/ACCOUNT/Login/", "//account///login?next=/", "/account/%6cogin#top", "/account%2Flogin",
			"/x/../account/./login", "/%2e/account/login", "/account;v=1/login;jsessionid=2", `/account\login`,
			"/%zz/../%61ccount/login", "/../account/login", "https://example.com/account/login",
		} {
			assert.Equal(t, []string{"/account/login"}, buildKeys(compiledGateway, gateway.ForwardedRequest{URI: uri}), "%v on %s", match, uri)
		}
		for _, uri := range []string{ // Only some servers resolve these to /account/login.
			"/x/%2e%2e/account/login", "/x/..;/account/login", `/a\b/../account/login`, "/a%2Fb/../account/login",
			"/account/;/../login", "/account//../login", "/account/%2E/../login", "/account/login/..%2f..%2fx", "/account;%2Fx/login",
		} {
			assert.Equal(t, []string{"*"}, buildKeys(compiledGateway, gateway.ForwardedRequest{URI: uri}), "%v on %s", match, uri)
		}
		assert.NotEmpty(t, buildKeys(compiledGateway, gateway.ForwardedRequest{URI: "/account/login/../../x"}), "a handler may serve every subpath")
		for _, uri := range []string{"", "/account", "/?/../account/login", "/account/..login", "/x/account/login"} {
			assert.Empty(t, buildKeys(compiledGateway, gateway.ForwardedRequest{URI: uri}), "%v on %s", match, uri)
		}
	}
}

func TestMethodAndHost(t *testing.T) {
	compiledGateway := newCompiledGateway(t, gateway.Gateway{}, gateway.Rule{Match: gateway.Match{Method: "get", Host: "*.Example.com"}, Key: []string{"host", "Method"}})
	assert.Equal(t, []string{"api.example.com|HEAD"}, buildKeys(compiledGateway, gateway.ForwardedRequest{Method: "head", Host: "API.example.com.:443"}))
	assert.Empty(t, buildKeys(compiledGateway, gateway.ForwardedRequest{Method: "POST", Host: "api.example.com"}))
	assert.Empty(t, buildKeys(compiledGateway, gateway.ForwardedRequest{Method: "GET", Host: "example.org"}))
}

func TestKeysFromClientSuppliedValues(t *testing.T) {
	compiledGateway := newCompiledGateway(t, gateway.Gateway{}, gateway.Rule{Key: []string{"header: x-api-key"}}, gateway.Rule{Key: []string{"ip"}})
	keysFor := func(values ...string) []string {
		return buildKeys(compiledGateway, gateway.ForwardedRequest{For: "192.0.2.1", Header: http.Header{"X-Api-Key": values, "Authorization": values}.Values})
	}
	assert.Equal(t, []string{"sk-1", "192.0.2.1"}, keysFor("sk-1"))
	assert.Equal(t, []string{"192.0.2.1"}, keysFor(""), "one charge, though two rules resolve to the address")
	assert.Equal(t, "%3198.51.100.7", keysFor("198.51.100.7")[0], "a header cannot consume an address's quota")
	assert.Equal(t, []string{"192.0.2.1"}, keysFor("forged", "sk-1"))
	assert.Equal(t, "a%7Cb", keysFor("a|b")[0])
	assert.NotEqual(t, keysFor(strings.Repeat("x", 600)), keysFor(strings.Repeat("x", 601)))

	compiledGateway = newCompiledGateway(t, gateway.Gateway{}, gateway.Rule{Key: []string{"query:user", "ip"}})
	assert.Equal(t, []string{"amy b|127.0.0.1"}, buildKeys(compiledGateway, gateway.ForwardedRequest{URI: "/?x=%zz&%75ser=%61my+b&user=amy%20b"}))
	assert.Equal(t, []string{"127.0.0.1|127.0.0.1"}, buildKeys(compiledGateway, gateway.ForwardedRequest{URI: "/?user=forged&user=amy"}))

	compiledGateway = newCompiledGateway(t, gateway.Gateway{}, gateway.Rule{Key: []string{"header:authorization"}})
	assert.Equal(t, []string{"Bearer sK-1"}, keysFor("bEARER  \tsK-1"))
}

func TestInvalidGatewayErrorsNameTheField(t *testing.T) {
	for expected, definition := range map[string]gateway.Gateway{
		"rules: length must be at least 1": {},
		"trusted[0]: must be an address":   {Trusted: []string{"localhost"}},
		"proxies[0]: must be an address":   {Proxies: []string{"10.0.0.0/33"}},
		"rules[0].policy: must name":       {Rules: []gateway.Rule{{Policy: "apo"}}},
		`rules[0].policy: "jobs" has`:      {Rules: []gateway.Rule{{Policy: "jobs"}}},
		"rules[0].cost: must be at most 5": {Rules: []gateway.Rule{{Policy: "api", Cost: 6}}},
		"rules[0].key[1]: must be":         {Rules: []gateway.Rule{{Policy: "api", Key: []string{"ip", "header:"}}}},
		"rules[0].match.method: must be":   {Rules: []gateway.Rule{{Policy: "api", Match: gateway.Match{Method: "GET, POST"}}}},
		"rules[0].match.path_prefix: must": {Rules: []gateway.Rule{{Policy: "api", Match: gateway.Match{PathPrefix: "/api/*"}}}},
	} {
		assert.ErrorContains(t, newConfig(definition).Validate(), "gateways.edge."+expected)
	}
}

// FuzzForwarded checks that every request produces a valid key.
func FuzzForwarded(f *testing.F) {
	compiledGateway := newCompiledGateway(f, gateway.Gateway{}, gateway.Rule{Key: []string{"ip", "path", "host", "method", "query:q", "header:H"}})
	f.Add("/a/%ff;x/../?q=%", "[::1]:80, 1.2.3.4", "\xff")
	f.Fuzz(func(t *testing.T, uri, list, text string) {
		keys := buildKeys(compiledGateway, gateway.ForwardedRequest{Method: text, Host: text, URI: uri, For: list, Header: func(string) []string { return []string{text} }})
		require.Len(t, keys, 1)
		assert.True(t, utf8.ValidString(keys[0]))
		assert.LessOrEqual(t, len(keys[0]), limits.MaxKeyBytes)
		assert.Contains(t, []int{0, 5}, strings.Count(keys[0], "|"))
	})
}

func TestWorkOfAGatewayIsBoundedWhenItIsConfigured(t *testing.T) {
	config := gateway.Config{Policies: map[string]limits.Policy{"api": {Limits: []limits.Limit{{Limit: 5000, Window: limits.Window(time.Hour)}}}}}
	validateRules := func(keys ...string) error {
		var definition gateway.Gateway
		for _, key := range keys {
			definition.Rules = append(definition.Rules, gateway.Rule{Policy: "api", Key: []string{key}, Cost: 1000})
		}
		config.Gateways = map[string]gateway.Gateway{"edge": definition}
		return config.Validate()
	}
	assert.NoError(t, validateRules("ip", "ip", "ip", "ip", "ip", "path", "host", "method"))
	assert.ErrorContains(t, validateRules("ip", "path", "host", "method", "query:user"), "gateways.edge.rules: total work must be at most 5000")
}
