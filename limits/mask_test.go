package limits_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/limits/gateway"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

const apiKey = "sk-live-0123456789abcdef"

func TestMaskKey(t *testing.T) {
	for key, expectedHint := range map[string]string{
		apiKey:                            "...cdef",
		"short":                           "...",
		"Basic YW15OnBhc3N3b3JkMTIzNDU2":  "...",
		"192.0.2.1|" + apiKey + "|secret": "192.0.2.1|...cdef|...",
		"abcd.ef01":                       "...",
	} {
		masked := limits.MaskKey(key)
		assert.Regexp(t, `^[0-9a-f]{32}$`, strings.TrimPrefix(masked, expectedHint+"%sha256:"), key)
		assert.Equal(t, masked, limits.MaskKey(masked))
	}
	assert.Equal(t, "...%sha256:2c26b46b68ffc68ff99b453c1d304134", limits.MaskKey("foo"), "the form is stored")
	for _, address := range []string{"192.0.2.1", "2001:db8::/64"} {
		assert.Equal(t, address, limits.MaskKey(address))
	}
}

// newGatewayConfig has a policy "api" with one limit of each counting algorithm,
// and a gateway rule with the given key.
func newGatewayConfig(key string) gateway.Config {
	var policy limits.Policy
	for _, algorithm := range adjustableAlgorithms {
		policy.Limits = append(policy.Limits, limits.Limit{Limit: 3000, Window: limits.Window(day), Algorithm: algorithm})
	}
	return gateway.Config{
		Policies: map[string]limits.Policy{"api": policy},
		Gateways: map[string]gateway.Gateway{"edge": {Rules: []gateway.Rule{{Policy: "api", Key: []string{key}}}}},
	}
}

func findUsageKeys(t *testing.T, s store.Store, text string) (found []string) {
	require.NoError(t, s.ScanUsage(t.Context(), func(keys []string) error {
		found = append(found, slices.DeleteFunc(keys, func(key string) bool { return !strings.Contains(key, text) })...)
		return nil
	}))
	return found
}

func TestOnlyKeysOfCredentialRulesAreMasked(t *testing.T) {
	for key, isMasked := range map[string]bool{
		"header:authorization": true, "header:Cookie": true, "header:X-Api-Key": true, "query:access_token": true,
		"query:clientSecret": true, "header:X-User": false, "path": false,
	} {
		s := storetest.OpenEmbedded(t)
		r := newFixture(t, s, s.Clock, limits.Options{})
		require.NoError(t, gateway.NewRegistry(r.Limiter).Configure(newGatewayConfig(key)))
		decision := r.mustAllow(limits.Check{Key: apiKey, Policy: "api", Cost: 1000})
		assert.Equal(t, apiKey, decision.Key, "a caller gets its own key back")
		assert.Equal(t, 2, r.countAllowed(3, limits.Check{Key: apiKey, Policy: "api", Cost: 1000}))
		assert.Equal(t, isMasked, len(findUsageKeys(t, s, apiKey)) == 0, key)
		assert.Equal(t, isMasked, r.ListMostLimited(1)[0].Key == limits.MaskKey(apiKey), key)
	}
}

// pausedScanStore delays ScanUsage until resume is closed.
type pausedScanStore struct {
	store.Store
	resume chan struct{}
}

func (s *pausedScanStore) ScanUsage(ctx context.Context, visit func([]string) error) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-s.resume:
		return s.Store.ScanUsage(ctx, visit)
	}
}

func TestClearUsageAndOverridesCarryOver(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		paused, masked := &pausedScanStore{Store: s, resume: make(chan struct{})}, make(chan struct{})
		r := newFixture(t, paused, s.Clock, limits.Options{OnKeysMasked: func() { close(masked) }})
		makeCheck := func(suffix string) limits.Check { return limits.Check{Key: apiKey + suffix, Policy: "api"} }
		active, idle, blocked := makeCheck("-active"), makeCheck("-idle"), makeCheck("-blocked")
		require.NoError(t, gateway.NewRegistry(r.Limiter).Configure(newGatewayConfig("ip")))
		for _, check := range []limits.Check{active, idle} {
			r.requireDecision(r.Charge(t.Context(), "job-1", withCost(1000, check)))
			r.mustAllow(withCost(500, check))
		}
		r.putOverride(blocked, limits.Override{Blocked: true}, time.Hour)

		require.NoError(t, gateway.NewRegistry(r.Limiter).Configure(newGatewayConfig("header:X-Api-Key")))
		requireCarriedOver := func(check limits.Check) {
			t.Helper()
			r.requireDecision(r.Charge(t.Context(), "job-1", withCost(1000, check)))
			for _, limit := range r.peekQuota(check).Limits {
				require.EqualValues(t, 1500, limit.Remaining)
			}
			require.Equal(t, time.Hour, r.mustAllow(blocked).RetryAfter)
		}
		requireCarriedOver(active)

		close(paused.resume)
		<-masked
		requireCarriedOver(idle)
		assert.Empty(t, findUsageKeys(t, s, apiKey))
		overrides := slices.Collect(r.ListOverrides("api", ""))
		require.Len(t, overrides, 1)
		assert.Equal(t, limits.MaskKey(blocked.Key), overrides[0].Key)

		// Another node, whose config has no credential rule, uses the same keys.
		other := newFixture(t, s, s.Clock, limits.Options{})
		require.NoError(t, gateway.NewRegistry(other.Limiter).Configure(newGatewayConfig("ip")))
		testbed.WaitUntil(t, func() error {
			if remaining := other.peekQuota(idle).Remaining; remaining != 1500 {
				return fmt.Errorf("expected 1500 remaining, got %d", remaining)
			}
			return nil
		})
		assert.EqualValues(t, 1500, other.peekQuota(withKey(limits.MaskKey(idle.Key), idle)).Remaining)
		require.NoError(t, r.DeleteOverride(t.Context(), "api", blocked.Key))
		_, err := r.GetOverride("api", blocked.Key)
		require.ErrorIs(t, err, limits.ErrOverrideNotFound)
		assert.NotContains(t, err.Error(), apiKey)
	})
}
