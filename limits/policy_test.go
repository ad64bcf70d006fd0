package limits_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/store/storetest"
)

func TestShadowCountsButNeverDenies(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		trial, enforced := r.definePolicy("trial", limits.Policy{Shadow: true}, r.newLimit(1, time.Minute)), r.definePolicy("real", limits.Policy{}, r.newLimit(3, time.Minute))
		assert.Equal(t, 3, r.countAllowed(5, trial, enforced))
		assert.Equal(t, []limits.PolicyStats{
			{Policy: "default"}, {Policy: "real", Allowed: 3, Denied: 2}, {Policy: "trial", Allowed: 1, ShadowDenied: 4},
		}, r.GetStats())

		d := r.mustAllow(trial)
		assert.True(t, d.Allowed)
		assert.True(t, d.ShadowDenied)
		assert.Zero(t, d.RetryAfter)
		assert.Empty(t, collectHeaders(d))

		trial.Key = "fresh"
		r.mustAllow(trial, enforced)
		assert.EqualValues(t, 1, r.peekQuota(trial).Remaining, "a denied request does not charge a shadow policy")
	})
}

func TestOverridesKeepUsage(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		check := r.definePolicy("api", limits.Policy{}, r.newLimit(2, day))
		r.definePolicy("pro", limits.Policy{}, r.newLimit(5, day))
		assert.Equal(t, 2, r.countAllowed(9, check))
		r.putOverride(check, limits.Override{Plan: "pro"}, 0)
		assert.Equal(t, 3, r.countAllowed(9, check))
		r.putOverride(check, limits.Override{Limits: []limits.Limit{r.newLimit(6, day)}}, 0)
		assert.Equal(t, 1, r.countAllowed(9, check))
		assert.Equal(t, 2, r.countAllowed(9, limits.Check{Key: "other", Policy: "api"}))

		r.putOverride(check, limits.Override{Unlimited: true}, time.Second)
		assert.Equal(t, 9, r.countAllowed(9, check))
		assert.True(t, r.mustAllow(check).Unlimited)
		assert.False(t, r.mustAllow(check, r.newCheck(7, day)).Unlimited, "a real limit is more restrictive")
		r.clock.Advance(time.Second)
		assert.Zero(t, r.countAllowed(9, check))

		r.putOverride(check, limits.Override{Plan: "pro"}, 0)
		require.NoError(t, r.DeletePolicy(t.Context(), "pro"))
		assert.EqualValues(t, 2, r.peekQuota(check).Limit)
	})
}

func TestBlockedOverrideIsIndependentOfWindow(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		const years = 30 * 365 * day
		check, unrelated := r.definePolicy("api", limits.Policy{}, r.newLimit(5, time.Minute)), r.newCheck(5, day)
		for ttl, wait := range map[time.Duration]time.Duration{0: limits.Never, years: years - 2*time.Minute} {
			r.putOverride(check, limits.Override{Blocked: true}, ttl)
			r.clock.Advance(2 * time.Minute)
			d := r.mustAllow(unrelated, check)
			assert.False(t, d.Allowed)
			assert.True(t, d.Blocked)
			assert.Equal(t, wait, d.RetryAfter)
		}
		assert.EqualValues(t, 5, r.peekQuota(unrelated).Remaining)
		require.NoError(t, r.DeleteOverride(t.Context(), "api", "k"))
		assert.True(t, r.mustAllow(check).Allowed)
	})
}

func TestDeletingAPolicyDeletesItsOverrides(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		check, otherPolicy := r.definePolicy("api", limits.Policy{}, r.newLimit(5, day)), r.definePolicy("api2", limits.Policy{}, r.newLimit(5, day))
		r.putOverride(check, limits.Override{Blocked: true}, 0)
		r.putOverride(otherPolicy, limits.Override{Blocked: true}, 0)
		require.NoError(t, r.DeletePolicy(t.Context(), "api"))
		assert.ErrorIs(t, r.DeletePolicy(t.Context(), "api"), limits.ErrPolicyNotFound)

		r.definePolicy("api", limits.Policy{}, r.newLimit(5, day))
		assert.True(t, r.mustAllow(check).Allowed)
		assert.Len(t, slices.Collect(r.ListOverrides("api2", "")), 1)
	})
}

func TestNodesShareDefinitionsAndUsage(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		other := newFixture(t, r.store, r.clock, limits.Options{})
		check := r.definePolicy("api", limits.Policy{Durable: true}, r.newLimit(1, day))
		other.putOverride(check, limits.Override{Limits: []limits.Limit{r.newLimit(3, day)}}, 0)
		require.Eventually(t, func() bool { return r.peekQuota(check).Limit == 3 }, testbed.WaitTimeout, 10*time.Millisecond)
		assert.Equal(t, 3, r.countAllowed(2, check)+other.countAllowed(2, check))
	})
}

func TestConfiguredPoliciesAreReadOnly(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		configure := func(limit int64) error {
			return r.Configure(limits.Config{Policies: map[string]limits.Policy{"api": {Limits: []limits.Limit{r.newLimit(limit, day)}}}})
		}
		check := r.definePolicy("api", limits.Policy{}, r.newLimit(100, day))
		require.NoError(t, configure(2))
		assert.Equal(t, 2, r.countAllowed(9, check))
		assert.ErrorContains(t, configure(0), "policies.api.limits[0].limit: must be")
		assert.Zero(t, r.countAllowed(9, check))
		require.NoError(t, configure(3))
		assert.Equal(t, 1, r.countAllowed(9, check))

		_, err := r.PutPolicy(t.Context(), "api", limits.Policy{Limits: []limits.Limit{r.newLimit(1, day)}})
		assert.ErrorIs(t, err, limits.ErrPolicyReadOnly)
		assert.ErrorIs(t, r.DeletePolicy(t.Context(), "api"), limits.ErrPolicyReadOnly)
		require.Len(t, r.ListPolicies(), 1)
		assert.True(t, r.ListPolicies()[0].ReadOnly)
	})
}

func TestMostLimitedSurvivesAFloodOfKeys(t *testing.T) {
	s := storetest.OpenEmbedded(t)
	r := newFixture(t, s, s.Clock, limits.Options{})
	overLimit := withCost(2, r.newCheck(1, day))
	for i := range 20_000 {
		if i%50 == 0 {
			r.mustAllow(overLimit)
		}
		r.mustAllow(limits.Check{Key: fmt.Sprint(i), Limit: overLimit.Limit, Cost: 2})
	}
	assert.Equal(t, []limits.LimitedKey{{Policy: "default", Key: "k", Denied: 400, Last: s.Clock.Now()}}, r.ListMostLimited(1))
	assert.Less(t, len(r.ListMostLimited(20_000)), 1000)
	r.clock.Advance(10 * time.Minute)
	assert.Empty(t, r.ListMostLimited(1))
}
