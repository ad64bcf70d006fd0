package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/tollboard/tollboard/internal/glob"
	"github.com/tollboard/tollboard/internal/validation"
	"github.com/tollboard/tollboard/limits"
)

// Gateway defines which policies apply to the HTTP requests that a proxy forwards.
type Gateway struct {
	// Trusted lists the addresses and networks that may call without a token. Nil means
	// loopback.
	Trusted []string `json:"trusted,omitzero"`
	// Proxies lists further hops to skip in X-Forwarded-For.
	Proxies []string `json:"proxies,omitzero"`
	// Rules lists the rules. Every rule that matches a request applies.
	Rules []Rule `json:"rules" validate:"min=1,max=100,dive"`
}

// Rule applies a policy to the requests that match.
type Rule struct {
	Match Match `json:"match,omitzero"`
	// Policy is the name of a policy in the same [Config].
	Policy string `json:"policy" validate:"required"`
	// Key lists what identifies the client: ip (the default), path, host, method,
	// header:NAME or query:NAME. A part that a request lacks, or gives with
	// several values, is its address.
	Key []string `json:"key,omitzero"`
	// Cost defaults to 1.
	Cost int64 `json:"cost,omitzero" validate:"omitempty,min=1"`
}

// Match selects requests, in any letter case. An empty field selects all.
type Match struct {
	// Method GET also selects HEAD.
	Method string `json:"method,omitzero" validate:"omitempty,http_method"`
	// Host may hold wildcards, as in *.example.com.
	Host       string `json:"host,omitzero" validate:"omitempty,host_pattern"`
	Path       string `json:"path,omitzero" validate:"omitempty,literal_path"`
	PathPrefix string `json:"path_prefix,omitzero" validate:"omitempty,literal_path"`
}

func init() {
	validation.RegisterStringTag("http_method", "a single HTTP method such as POST", httpguts.ValidHeaderFieldName) // Both are HTTP tokens.
	validation.RegisterStringTag("host_pattern", "a host name such as api.example.com, without scheme or path",
		func(host string) bool { return !strings.Contains(host, "/") })
	validation.RegisterStringTag("literal_path", "a path that starts with a slash and has no wildcard, query or fragment",
		func(path string) bool { return strings.HasPrefix(path, "/") && !strings.ContainsAny(path, "*?#") })
}

// CompiledGateway is a validated [Gateway]. It is immutable.
type CompiledGateway struct {
	trusted, proxies networks
	rules            []compiledRule
}

type compiledRule struct {
	match      Match
	policyName string
	policy     *limits.PreparedPolicy
	key        []keyPart
	cost       int64
}

// keyPart is one item of a rule's key: a source, and for some a name.
type keyPart struct{ source, name string }

func (g Gateway) compileGateway(policies map[string]*limits.PreparedPolicy) (compiledGateway *CompiledGateway, err error) {
	if g.Trusted == nil {
		g.Trusted = []string{"127.0.0.0/8", "::1"}
	}
	compiledGateway = new(CompiledGateway)
	if compiledGateway.trusted, err = parseNetworks("trusted", g.Trusted); err != nil {
		return nil, err
	}
	if compiledGateway.proxies, err = parseNetworks("proxies", g.Proxies); err != nil {
		return nil, err
	}
	if err := validation.ValidateStruct(g); err != nil {
		return nil, err
	}
	for i, rule := range g.Rules {
		compiled, err := rule.compileRule(policies[rule.Policy])
		if err != nil {
			return nil, fmt.Errorf("rules[%d].%w", i, err)
		}
		compiledGateway.rules = append(compiledGateway.rules, compiled)
	}
	if err := limits.ValidateWork("rules", compiledGateway.getMaxWork(), limits.MaxRequestWork); err != nil {
		return nil, err
	}
	return compiledGateway, nil
}

// getMaxWork returns the work of a request that matches every rule, as one with
// an ambiguous path can. Rules with the same policy and key make one check.
func (g *CompiledGateway) getMaxWork() (total int64) {
	checks := map[string]int64{}
	for _, rule := range g.rules {
		var work int64
		for _, limit := range rule.policy.ListLimits() {
			work += limit.GetWork(rule.cost)
		}
		check := fmt.Sprintf("%p %q", rule.policy, rule.key)
		total += max(0, work-checks[check])
		checks[check] = max(checks[check], work)
	}
	return total
}

func (r Rule) compileRule(policy *limits.PreparedPolicy) (rule compiledRule, err error) {
	if policy == nil {
		return rule, limits.ErrInvalidRequest.Errorf("policy: must name one of this file's policies, got %.80q", r.Policy)
	}
	for _, limit := range policy.ListLimits() {
		if limit.Algorithm == limits.Concurrency {
			return rule, limits.ErrInvalidRequest.Errorf("policy: %q has a concurrency limit, which a gateway cannot use because it does not report the end of a request", r.Policy)
		}
		if capacity := limit.GetCapacity(); r.Cost > capacity {
			return rule, limits.ErrInvalidRequest.Errorf("cost: must be at most %d, the capacity of policy %q, got %d", capacity, r.Policy, r.Cost)
		}
		if err := limit.ValidateCost(r.Cost); err != nil {
			return rule, err
		}
	}
	rule = compiledRule{match: r.Match.normalizeFields(), policyName: r.Policy, policy: policy, cost: cmp.Or(r.Cost, 1)}
	if len(r.Key) == 0 {
		r.Key = []string{"ip"}
	}
	for i, text := range r.Key {
		source, name, _ := strings.Cut(text, ":")
		source, name = strings.ToLower(strings.TrimSpace(source)), strings.TrimSpace(name)
		switch {
		case source == "header" && httpguts.ValidHeaderFieldName(name):
			name = http.CanonicalHeaderKey(name)
		case source == "query" && name != "":
		case name == "" && slices.Contains([]string{"ip", "path", "host", "method"}, source):
		default:
			return rule, limits.ErrInvalidRequest.Errorf("key[%d]: must be ip, path, host, method, header:NAME or query:NAME, got %.80q", i, text)
		}
		rule.key = append(rule.key, keyPart{source, name})
	}
	return rule, nil
}

// normalizeFields converts each field to the canonical form of requests.
func (m Match) normalizeFields() Match {
	m.Method, m.Host = strings.ToUpper(m.Method), normalizeHost(m.Host)
	if m.Path != "" {
		m.Path, _ = normalizePath(m.Path)
	}
	if prefix := m.PathPrefix; prefix != "" {
		if m.PathPrefix, _ = normalizePath(prefix); strings.HasSuffix(prefix, "/") && m.PathPrefix != "/" {
			m.PathPrefix += "/"
		}
	}
	return m
}

func (m *Match) matchesRequest(r *normalizedRequest) bool {
	return (m.Method == "" || m.Method == r.method || m.Method == http.MethodGet && r.method == http.MethodHead) &&
		(m.Host == "" || m.Host == r.host || glob.Match(m.Host, r.host)) &&
		(r.isPathAmbiguous || m.matchesPath(r.path))
}

func (m *Match) matchesPath(path string) bool {
	return (m.Path == "" || m.Path == path) && (strings.HasPrefix(path, m.PathPrefix) || path == strings.TrimSuffix(m.PathPrefix, "/"))
}

// IsTrusted reports whether peer may call the gateway without a token.
func (g *CompiledGateway) IsTrusted(peer netip.Addr) bool { return g.trusted.containsAddress(peer) }

// AppendChecks appends a check for each rule that matches request, and returns the
// extended slice. Rules with the same policy and key produce one check, with the
// highest of their costs.
func (g *CompiledGateway) AppendChecks(checks []limits.Check, request *ForwardedRequest) []limits.Check {
	r, start := request.normalizeRequest(g.proxies), len(checks)
	for i := range g.rules {
		rule := &g.rules[i]
		if !rule.match.matchesRequest(&r) {
			continue
		}
		check := limits.Check{Key: r.buildKey(rule.key, request.Header), Policy: rule.policyName, Prepared: rule.policy, Cost: rule.cost}
		duplicateIndex := slices.IndexFunc(checks[start:], func(c limits.Check) bool { return c.Prepared == check.Prepared && c.Key == check.Key })
		if duplicateIndex < 0 {
			checks = append(checks, check)
		} else {
			checks[start+duplicateIndex].Cost = max(checks[start+duplicateIndex].Cost, check.Cost)
		}
	}
	return checks
}
