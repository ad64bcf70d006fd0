package limits_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/limits"
)

const day = 24 * time.Hour

func TestCallsInOneMillisecondAreCountedSeparately(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		assert.Equal(t, 5, r.countAllowed(8, r.newCheck(5, time.Minute)))
	})
}

func TestConcurrentCallersGetDistinctRemainingCounts(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		remaining := make(chan int64, 1000)
		var callers sync.WaitGroup
		for range 100 {
			callers.Go(func() {
				for range 10 {
					if d, err := r.Allow(t.Context(), r.newCheck(50, time.Hour)); assert.NoError(t, err) && d.Allowed {
						remaining <- d.Remaining
					}
				}
			})
		}
		callers.Wait()
		close(remaining)
		var actual, expected []int64
		for n := range remaining {
			actual, expected = append(actual, n), append(expected, int64(len(expected)))
		}
		assert.Len(t, actual, 50)
		assert.ElementsMatch(t, expected, actual)
	})
}

func TestDenialChargesNothing(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		check := r.newCheck(10, time.Hour)
		r.mustAllow(withCost(8, check))
		expiry := r.getExpiry(check)
		r.clock.Advance(time.Second)

		denied := r.mustAllow(withCost(5, check))
		assert.False(t, denied.Allowed)
		assert.EqualValues(t, 2, denied.Remaining)
		assert.Equal(t, expiry, r.getExpiry(check))
		assert.True(t, r.mustAllow(withCost(2, check)).Allowed)
	})
}

func TestCostAboveTheLimitNeverPasses(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		check := r.newCheck(10, time.Minute)
		d := r.mustAllow(withCost(100, check))
		assert.False(t, d.Allowed)
		assert.Equal(t, limits.Never, d.RetryAfter)
		assert.NotContains(t, collectHeaders(d), "Retry-After")
		assert.EqualValues(t, 10, d.Remaining)
		assert.EqualValues(t, -2, r.getExpiry(check))
	})
}

func TestRetryAfterIsExactAndItsHeaderRoundsUp(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		for wait, header := range map[time.Duration]string{200 * time.Millisecond: "1", 1400 * time.Millisecond: "2", 2 * time.Second: "2"} {
			check := limits.Check{Key: wait.String(), Limit: r.newLimit(1, time.Minute)}
			r.mustAllow(check)
			r.clock.Advance(r.mustAllow(check).RetryAfter - wait)

			d := r.mustAllow(check)
			assert.Equal(t, wait, d.RetryAfter)
			assert.Equal(t, header, collectHeaders(d)["Retry-After"])
			r.clock.Advance(wait - time.Millisecond)
			assert.False(t, r.mustAllow(check).Allowed)
			r.clock.Advance(time.Millisecond)
			assert.True(t, r.mustAllow(check).Allowed)
		}
	})
}

func TestBucketRefillsFractionsExactly(t *testing.T) {
	forEachAlgorithm(t, []limits.Algorithm{limits.TokenBucket}, func(t *testing.T, r *fixture) {
		fast := r.newCheck(6000, time.Second)
		assert.Equal(t, 6000, r.countAllowed(6001, fast))
		r.clock.Advance(time.Millisecond)
		assert.Equal(t, 6, r.countAllowed(10, fast))

		slow := r.newCheck(1, 3*time.Second)
		slow.Limit.Burst = 10
		var last limits.Decision
		for range 10 {
			last = r.mustAllow(slow)
			r.clock.Advance(time.Second)
		}
		assert.EqualValues(t, 3, last.Remaining)
	})
}

func TestChangingTheLimitKeepsUsage(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		r.mustAllow(withCost(8, r.newCheck(10, time.Minute)))
		assert.EqualValues(t, 12, r.peekQuota(r.newCheck(20, time.Minute)).Remaining)
		d := r.mustAllow(r.newCheck(5, time.Minute))
		assert.False(t, d.Allowed)
		assert.Zero(t, d.Remaining)
	})
}

func TestClockRegressionDoesNotBlockKeys(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		check := r.newCheck(10, time.Minute)
		r.mustAllow(withCost(5, check))
		r.clock.Advance(-2 * day)

		d := r.peekQuota(check)
		assert.EqualValues(t, 5, d.Remaining)
		assert.LessOrEqual(t, d.ResetAfter, 2*time.Minute)
		r.clock.Advance(d.ResetAfter)
		assert.EqualValues(t, 10, r.peekQuota(check).Remaining)
	})
}

func TestIdleKeysExpire(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		check := r.newCheck(3, time.Minute)
		d := r.mustAllow(withCost(3, check))
		assert.Equal(t, r.clock.Now().Add(d.ResetAfter).UnixMilli(), r.getExpiry(check))
		r.clock.Advance(d.ResetAfter + time.Millisecond)
		assert.EqualValues(t, -2, r.getExpiry(check))
	})
}

func TestSteadyCallerIsNeverDenied(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		for range 6 * 24 {
			require.True(t, r.mustAllow(r.newCheck(10, time.Hour)).Allowed)
			r.clock.Advance(10 * time.Minute)
		}
	})
}

func TestRefundStopsAtTheLimit(t *testing.T) {
	forEachAlgorithm(t, adjustableAlgorithms, func(t *testing.T, r *fixture) {
		check := r.newCheck(5, time.Minute)
		r.countAllowed(5, check)
		r.requireDecision(r.Refund(t.Context(), "", withCost(2, check)))
		assert.Equal(t, 2, r.countAllowed(5, check))
		assert.EqualValues(t, 5, r.requireDecision(r.Refund(t.Context(), "", withCost(100, check))).Remaining)
		assert.Equal(t, 5, r.countAllowed(8, check))
	})
}

func TestChargeCanExceedTheLimit(t *testing.T) {
	forEachAlgorithm(t, adjustableAlgorithms, func(t *testing.T, r *fixture) {
		check := r.newCheck(10, time.Minute)
		d := r.requireDecision(r.Charge(t.Context(), "", withCost(25, check)))
		assert.False(t, d.Allowed)
		assert.Zero(t, d.Remaining)
		assert.False(t, r.requireDecision(r.Refund(t.Context(), "", withCost(15, check))).Allowed)
		assert.EqualValues(t, 10, r.requireDecision(r.Reset(t.Context(), check)).Remaining)
	})
}

func TestLargestNumbersStayExact(t *testing.T) {
	forEachAlgorithm(t, adjustableAlgorithms[1:], func(t *testing.T, r *fixture) {
		for _, window := range []time.Duration{time.Millisecond, time.Duration(limits.MaxWindow)} {
			check := r.newCheck(limits.MaxLimit, window)
			assert.EqualValues(t, limits.MaxLimit-1, r.mustAllow(check).Remaining)
			assert.False(t, r.mustAllow(withCost(limits.MaxLimit, check)).Allowed)
			assert.True(t, r.mustAllow(withCost(limits.MaxLimit-1, check)).Allowed)

			d := r.requireDecision(r.Charge(t.Context(), "", withCost(limits.MaxLimit, r.newCheck(1, window))))
			assert.Positive(t, d.RetryAfter)
			assert.GreaterOrEqual(t, d.ResetAfter, d.RetryAfter)
		}
	})
}

func TestFullyReplenishedQuotaStoresNoKey(t *testing.T) {
	forEachAlgorithm(t, adjustableAlgorithms, func(t *testing.T, r *fixture) {
		check := r.newCheck(5, day)
		r.mustAllow(check)
		r.requireDecision(r.Refund(t.Context(), "", check))
		r.clock.Advance(time.Millisecond)
		assert.EqualValues(t, -2, r.getExpiry(check))
	})
}

func TestCounterKeepsUsageAfterClockRegression(t *testing.T) {
	forEachAlgorithm(t, []limits.Algorithm{limits.SlidingCounter}, func(t *testing.T, r *fixture) {
		check := r.newCheck(100, time.Minute)
		r.mustAllow(withCost(90, check))
		r.clock.Advance(time.Minute)
		r.mustAllow(check)
		r.clock.Advance(-time.Second)
		assert.EqualValues(t, 9, r.peekQuota(check).Remaining)
	})
}

func TestRoundingInAHugeBucketAdmitsNothing(t *testing.T) {
	forEachAlgorithm(t, []limits.Algorithm{limits.TokenBucket}, func(t *testing.T, r *fixture) {
		check := r.newCheck(123_456_789_012_345, time.Hour)
		r.mustAllow(withCost(check.Limit.Limit, check))
		r.clock.Advance(2_828_529 * time.Millisecond) // The fractional token now rounds up to 1.
		d := r.mustAllow(withCost(r.peekQuota(check).Remaining+1, check))
		assert.False(t, d.Allowed)
		assert.Equal(t, time.Millisecond, d.RetryAfter)
	})
}
