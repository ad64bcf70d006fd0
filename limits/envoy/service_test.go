package envoy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	envoytype "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/limits/envoy"
	"github.com/tollboard/tollboard/store/storetest"
)

const ruleFile = `
domain: edge
descriptors:
  - {key: file, rate_limit: {unit: minute, requests_per_unit: 5}, detailed_metric: true}
  - {key: file, value: "img/*", rate_limit: {unit: MINUTE, requests_per_unit: 3}}
  - {key: file, value: "*.png", rate_limit: {unit: minute, requests_per_unit: 4}, share_threshold: true}
  - {key: file, value: img/logo.png, rate_limit: {unit: minute, requests_per_unit: 2}}
  - {key: file, value: free}
  - {key: file, value: banned, rate_limit: {unit: second, requests_per_unit: 0}}
  - {key: file, value: vip, rate_limit: {unlimited: true}}
  - {key: file, value: 007, rate_limit: {unit: hour, requests_per_unit: 7}}
  - key: plan
    descriptors:
      - {key: user, rate_limit: {name: standard, unit: day, requests_per_unit: 1}}
  - key: plan
    value: gold
    descriptors:
      - key: team
        rate_limit: {unit: month, requests_per_unit: 9, replaces: [{name: standard}]}
  - key: &name anchored
    value: &one 01
    shadow_mode: &no false
    rate_limit: &base {unit: minute, requests_per_unit: 6}
  - {key: *name, value: ~, shadow_mode: *no, rate_limit: {<<: *base, requests_per_unit: 7}}
  - {key: aliased, value: *one, rate_limit: *base}
  - {key: aliased, value: !!str 02, rate_limit: *base}
  - key: blank
    value:
    shadow_mode:
    rate_limit: {<<: *base}
    descriptors:
  - {key: trial, shadow_mode: yes, rate_limit: {unit: minute, requests_per_unit: 1}}
`

func writeRuleDirectory(t testing.TB, files ...string) string {
	dir := t.TempDir()
	for i, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(text), 0o600))
	}
	return dir
}

// fixture is a service with the rules of ruleFile.
type fixture struct {
	*envoy.Service
	t testing.TB
}

func newFixture(t testing.TB, s *storetest.Store) *fixture {
	limiter, err := limits.New(t.Context(), s, limits.Options{})
	require.NoError(t, err)
	t.Cleanup(limiter.Close)
	rules, err := envoy.LoadRules(writeRuleDirectory(t, "\uFEFF"+strings.ReplaceAll(ruleFile, "\n", "\r\n")))
	require.NoError(t, err)
	service := envoy.New(limiter)
	require.NoError(t, service.SetRules(rules))
	return &fixture{service, t}
}

// newRequest builds a request from descriptors of the form "key=value,key=value".
func newRequest(descriptors ...string) *rls.RateLimitRequest {
	r := &rls.RateLimitRequest{Domain: "edge"}
	for _, text := range descriptors {
		d := new(common.RateLimitDescriptor)
		for entry := range strings.SplitSeq(text, ",") {
			key, value, _ := strings.Cut(entry, "=")
			d.Entries = append(d.Entries, &common.RateLimitDescriptor_Entry{Key: key, Value: value})
		}
		r.Descriptors = append(r.Descriptors, d)
	}
	return r
}

// summarizeResponse formats the response as "OK: OK 2/3, …", each with remaining and limit.
func (e *fixture) summarizeResponse(r *rls.RateLimitRequest) string {
	response, err := e.Decide(e.t.Context(), new(auth.Grant), r)
	require.NoError(e.t, err)
	var statuses []string
	for _, s := range response.GetStatuses() {
		statuses = append(statuses, fmt.Sprintf("%s %d/%d", s.GetCode(), s.GetLimitRemaining(), s.GetCurrentLimit().GetRequestsPerUnit()))
	}
	return fmt.Sprintf("%s: %s", response.GetOverallCode(), strings.Join(statuses, ", "))
}

func TestMatching(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		e := newFixture(t, s)
		for _, testCase := range [][2]string{
			{"file=img/logo.png", "OK: OK 1/2"}, // An exact value wins,
			{"file=img/a.png", "OK: OK 2/3"},    // then the first pattern,
			{"file=img/b.png", "OK: OK 2/3"},
			{"file=a.png", "OK: OK 3/4"},
			{"file=b.png", "OK: OK 2/4"},
			{"file=a.txt", "OK: OK 4/5"}, // then the bare key.
			{"file=" + strings.Repeat("x", 600), "OK: OK 4/5"},
			{"file=007", "OK: OK 6/7"},
			{"file=free", "OK: OK 0/0"},
			{"file=vip", "OK: OK 4294967295/0"},
			{"file=banned file=a.txt", "OVER_LIMIT: OVER_LIMIT 0/0, OK 4/5"},
			{"file=a.txt file=a.txt", "OK: OK 2/5, OK 2/5"},
			{"file=a.txt,more=1 plan=free other=1", "OK: OK 0/0, OK 0/0, OK 0/0"},
			{"plan=gold,user=amy", "OK: OK 0/0"}, // No backtracking to the bare key.
			{"plan=free,user=amy", "OK: OK 0/1"},
			{"plan=free,user=amy", "OVER_LIMIT: OVER_LIMIT 0/1"},
			{"plan=free,user=amy plan=gold,team=a", "OK: OK 0/0, OK 8/9"},
			{"anchored=01 anchored=x aliased=01 aliased=02 blank=x", "OK: OK 5/6, OK 6/7, OK 5/6, OK 5/6, OK 5/6"},
			{"trial=1", "OK: OK 0/1"},
			{"trial=1 file=c.txt", "OK: OK 0/1, OK 4/5"},
		} {
			assert.Equal(t, testCase[1], e.summarizeResponse(newRequest(strings.Fields(testCase[0])...)), testCase[0])
		}
		unknown := newRequest("file=banned")
		unknown.Domain = "other"
		assert.Equal(t, "OK: OK 0/0", e.summarizeResponse(unknown))
	})
}

func TestHits(t *testing.T) {
	s := storetest.OpenEmbedded(t)
	e, r := newFixture(t, s), newRequest("file=a")
	d := r.Descriptors[0]
	s.Clock.Advance(17500 * time.Millisecond)

	r.HitsAddend = 3
	assert.Equal(t, "OK: OK 2/5", e.summarizeResponse(r))
	response, err := e.Decide(t.Context(), new(auth.Grant), r)
	require.NoError(t, err)
	assert.Equal(t, 43*time.Second, response.GetStatuses()[0].GetDurationUntilReset().AsDuration())
	require.Len(t, response.GetResponseHeadersToAdd(), 1)
	assert.Equal(t, "43", response.GetResponseHeadersToAdd()[0].GetValue())

	d.HitsAddend = wrapperspb.UInt64(0)
	assert.Equal(t, "OK: OK 2/5", e.summarizeResponse(r))
	d.HitsAddend, d.IsNegativeHits = wrapperspb.UInt64(2), true
	assert.Equal(t, "OK: OK 4/5", e.summarizeResponse(r))
	d.HitsAddend, d.IsNegativeHits = wrapperspb.UInt64(1<<64-1), false
	assert.Equal(t, "OVER_LIMIT: OVER_LIMIT 4/5", e.summarizeResponse(r))

	d.HitsAddend = wrapperspb.UInt64(2)
	d.Limit = &common.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: 50, Unit: envoytype.RateLimitUnit_HOUR}
	assert.Equal(t, "OK: OK 48/50", e.summarizeResponse(r))
	assert.Equal(t, "OK: OK 46/50", e.summarizeResponse(r))
	d.Limit.Unit = envoytype.RateLimitUnit_UNKNOWN
	for _, invalid := range []*rls.RateLimitRequest{r, newRequest(), {Descriptors: r.Descriptors}} {
		_, err = e.Decide(t.Context(), new(auth.Grant), invalid)
		assert.ErrorIs(t, err, limits.ErrInvalidRequest)
	}
}

func TestInvalidRuleFiles(t *testing.T) {
	with := func(descriptors string) []string { return []string{"domain: d\ndescriptors: [" + descriptors + "]"} }
	for expected, files := range map[string][]string{
		"contains no .yaml":                 nil,
		"0.yaml: domain: is required":       {""},
		"1.yaml: domain: another file":      {"domain: d", "domain: d"},
		`line 2: unknown field "rate_limt"`: with("{key: a, rate_limt: {}}"),
		"d.a_1: is defined twice":           with("{key: a, value: 1}, {key: a, value: '1'}"),
		"key: is required":                  with("{key: a, descriptors: [{value: b}]}"),
		"d.a: rate_limit.unit: must be":     with("{key: a, rate_limit: {unit: fortnight}}"),
		"mutually exclusive":                with("{key: a, rate_limit: {unit: day, unlimited: true}}"),
		"must name other rules":             with("{key: a, rate_limit: {unit: day, name: x, replaces: [{name: x}]}}"),
		"share_threshold: requires a value": with("{key: a, share_threshold: true}"),
		"line 2: must be true or false":     with("{key: a, shadow_mode: maybe}"),
		"line 2: must be a scalar":          with("{key: [a]}"),
		"must be at most 100 years":         with("{key: a, rate_limit: {unit: year, unit_multiplier: 4000000000}}"),
	} {
		_, err := envoy.LoadRules(writeRuleDirectory(t, files...))
		assert.ErrorContains(t, err, expected)
	}
}
