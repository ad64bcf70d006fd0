package envoy_test

import (
	"testing"
	"time"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/limits/envoy"
	"github.com/tollboard/tollboard/store/storetest"
)

const credentialRuleFile = `
domain: edge
descriptors:
  - {key: api_key, rate_limit: {unit: day, requests_per_unit: 1}}
  - {key: api_key, value: sk-live-vip, rate_limit: {unit: day, requests_per_unit: 2}}
  - {key: generic_key, rate_limit: {unit: day, requests_per_unit: 1}}
`

func TestCredentialsAreMaskedAndTheirUsageCarriesOver(t *testing.T) {
	s := storetest.OpenEmbedded(t)
	limiter, err := limits.New(t.Context(), s, limits.Options{})
	require.NoError(t, err)
	t.Cleanup(limiter.Close)
	window := limits.Window(24 * time.Hour)
	clearPolicy, err := limiter.Prepare("envoy:edge.api_key_sk-live-vip", limits.Policy{Limits: []limits.Limit{{Limit: 2, Window: window, Algorithm: limits.FixedWindow}}})
	require.NoError(t, err)
	_, err = limiter.Allow(t.Context(), limits.Check{Key: "api_key=sk-live-vip", Prepared: clearPolicy})
	require.NoError(t, err)

	rules, err := envoy.LoadRules(writeRuleDirectory(t, credentialRuleFile))
	require.NoError(t, err)
	service := envoy.New(limiter)
	require.NoError(t, service.SetRules(rules))
	for _, descriptor := range []string{"api_key=sk-live-vip", "api_key=sk-live-other", "generic_key=checkout"} {
		for _, expected := range []rls.RateLimitResponse_Code{rls.RateLimitResponse_OK, rls.RateLimitResponse_OVER_LIMIT} {
			response, err := service.Decide(t.Context(), new(auth.Grant), newRequest(descriptor))
			require.NoError(t, err)
			assert.Equal(t, expected, response.GetOverallCode(), descriptor)
		}
	}

	var shownKeys []string
	for _, key := range limiter.ListMostLimited(10) {
		assert.NotContains(t, key.Policy+key.Key, "sk-live")
		shownKeys = append(shownKeys, key.Key)
	}
	assert.Contains(t, shownKeys, "generic_key=checkout")
	require.NoError(t, s.ScanUsage(t.Context(), func(keys []string) error {
		for _, key := range keys {
			assert.NotContains(t, key, "sk-live")
		}
		return nil
	}))
}
