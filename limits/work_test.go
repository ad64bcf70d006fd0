package limits_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

func TestWorkOfARequestAndABatchIsBounded(t *testing.T) {
	s := storetest.OpenEmbedded(t)
	r := newFixture(t, s, s.Clock, limits.Options{})
	var policy limits.Policy
	for i := range limits.MaxLimits {
		policy.Limits = append(policy.Limits, r.newLimit(100_000, time.Duration(i+1)*time.Hour))
	}
	check := r.definePolicy("api", policy)
	makeChecks := func(count int, cost int64) (checks []limits.Check) {
		for i := range count {
			checks = append(checks, limits.Check{Key: strconv.Itoa(i), Policy: "api", Cost: cost, Peek: cost == 0})
		}
		return checks
	}

	_, err := r.Allow(t.Context(), makeChecks(100, 1000)...)
	assert.ErrorIs(t, err, limits.ErrInvalidRequest)
	assert.ErrorContains(t, err, "total work must be at most 5000, got at least 16032")
	_, err = r.Charge(t.Context(), "", makeChecks(100, 2)...)
	assert.ErrorIs(t, err, limits.ErrInvalidRequest)
	_, err = r.AllowBatch(t.Context(), slices.Repeat([][]limits.Check{makeChecks(100, 0)}, 1000))
	assert.ErrorContains(t, err, "requests: total work must be at most 30000")
	assert.EqualValues(t, 100_000, r.peekQuota(withKey("0", check)).Remaining)

	assert.True(t, r.mustAllow(makeChecks(100, 1)...).Allowed)
	assert.True(t, r.mustAllow(withCost(250, check)).Allowed)
	assert.Equal(t, 625, r.countAllowed(625, check))
}

var sizeScript = store.NewScript("size", "#!lua", "return redis.call('ZCARD', KEYS[1])")

func TestLargeSlidingWindowIsTrimmedInBoundedSteps(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		check := r.newCheck(1010, time.Minute)
		r.mustAllow(withCost(1000, check))
		r.clock.Advance(30 * time.Second)
		r.mustAllow(withCost(10, check))
		r.clock.Advance(30 * time.Second)

		assert.EqualValues(t, 999, r.mustAllow(check).Remaining)
		size, err := r.store.Run(t.Context(), store.Call{Script: sizeScript, Keys: []string{"tb:u:{k}::w1m"}})
		require.NoError(t, err)
		assert.EqualValues(t, 1011-17, size.Int)

		check.Limit.Limit = 11
		assert.Equal(t, 30*time.Second, r.mustAllow(check).RetryAfter, "stale entries do not delay a retry")
		assert.EqualValues(t, 11, r.requireDecision(r.Refund(t.Context(), "", withCost(50, check))).Remaining)
		assert.Equal(t, 11, r.countAllowed(12, check))
	})
}

func TestExpiredLeaseInALargeSetIsNotHeld(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		r.algorithm = limits.Concurrency
		check := r.newCheck(1000, time.Minute)
		r.mustAllow(withCost(500, check))
		r.clock.Advance(time.Second)
		expired := r.mustAllow(check).Lease
		r.clock.Advance(30 * time.Second)
		r.mustAllow(check)
		r.clock.Advance(30 * time.Second)

		_, err := r.Renew(t.Context(), expired)
		assert.ErrorIs(t, err, limits.ErrLeaseNotFound)
		assert.EqualValues(t, 999, r.peekQuota(check).Remaining)
	})
}
