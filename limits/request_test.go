package limits_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/limits"
)

func TestChecksAreChargedAtomically(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		user, site := r.newCheck(2, time.Minute), limits.Check{Key: "site", Limit: r.newLimit(10, time.Minute)}
		assert.Equal(t, 1, r.countAllowed(1, user, site))
		assert.Equal(t, 1, r.countAllowed(10, site, user))
		d := r.mustAllow(user, site)
		assert.Equal(t, "k", d.Key)
		assert.True(t, d.Limits[1].Allowed)
		assert.EqualValues(t, 8, d.Limits[1].Remaining)
	})
}

func TestLargestRequestIsChargedAtomically(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		var policy limits.Policy
		for i := range limits.MaxLimits {
			policy.Limits = append(policy.Limits, limits.Limit{Limit: 2, Window: limits.Window(time.Duration(i+1) * time.Hour), Algorithm: allAlgorithms[i%4]})
		}
		checks := slices.Repeat([]limits.Check{r.definePolicy("wide", policy)}, limits.MaxChecks)
		for i := range checks {
			checks[i].Key = fmt.Sprint("user", i)
		}
		require.Equal(t, 1, r.countAllowed(1, checks[limits.MaxChecks/2]))
		assert.Equal(t, 1, r.countAllowed(3, checks...))
		assert.EqualValues(t, 1, r.peekQuota(checks[0]).Remaining)
		assert.EqualValues(t, 1, r.peekQuota(checks[limits.MaxChecks-1]).Remaining)
	})
}

func TestRacingRequestsAreChargedOnlyIfAdmitted(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		site := limits.Check{Key: "site", Limit: r.newLimit(30, time.Hour)}
		var admitted atomic.Int64
		var callers sync.WaitGroup
		for i := range 20 {
			callers.Go(func() {
				user, mine := limits.Check{Key: fmt.Sprint("user", i), Limit: r.newLimit(5, time.Hour)}, int64(0)
				for range 5 {
					if d, err := r.Allow(t.Context(), user, site); assert.NoError(t, err) && d.Allowed {
						mine++
					}
				}
				admitted.Add(mine)
				user.Peek = true
				d, err := r.Allow(t.Context(), user)
				assert.NoError(t, err)
				assert.Equal(t, 5-mine, d.Remaining)
			})
		}
		callers.Wait()
		assert.EqualValues(t, 30, admitted.Load()+int64(r.countAllowed(30, site)))
	})
}

func TestTheLongerWaitIsReported(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		check := r.definePolicy("api", limits.Policy{}, r.newLimit(10, time.Second), r.newLimit(250, day))
		for range 25 {
			r.clock.Advance(2 * time.Second)
			require.Equal(t, 10, r.countAllowed(10, check))
		}
		d := r.mustAllow(check)
		assert.False(t, d.Limits[0].Allowed)
		assert.Greater(t, d.RetryAfter, time.Minute)
		assert.Equal(t, `"api";q=250;w=86400`, collectHeaders(d)["RateLimit-Policy"])
	})
}

func TestRepeatedCheckAddsItsCost(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		check := r.newCheck(5, time.Minute)
		assert.Equal(t, 2, r.countAllowed(4, check, check))
		assert.EqualValues(t, 1, r.mustAllow(check, check).Limits[1].Remaining)
	})
}

func TestIdentitiesNeverShareUsage(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		checks := []limits.Check{r.definePolicy("default", limits.Policy{}, r.newLimit(1, time.Minute)), r.newCheck(1, time.Hour)}
		for _, key := range []string{"k", "K", "k}", "k%7D", "{k}", "k}:default", "k\x00", "é"} {
			checks = append(checks, limits.Check{Key: key, Limit: r.newLimit(1, time.Minute)})
		}
		for _, check := range checks {
			assert.Equal(t, 1, r.countAllowed(2, check), check)
		}
	})
}

func TestRequestIDAppliesOnce(t *testing.T) {
	forEachAlgorithm(t, adjustableAlgorithms, func(t *testing.T, r *fixture) {
		a, b := withCost(3, r.newCheck(10, 30*day)), limits.Check{Key: "b", Limit: r.newLimit(20, 30*day), Cost: 4}
		first := r.requireDecision(r.Charge(t.Context(), "id", a, b))
		r.mustAllow(a)
		assert.Equal(t, first, r.requireDecision(r.Charge(t.Context(), "id", a, b)))

		_, err := r.Refund(t.Context(), "id", a, b)
		assert.ErrorIs(t, err, limits.ErrRequestIDReused)
		fresh := limits.Check{Key: "c", Limit: b.Limit}
		_, err = r.Charge(t.Context(), "id", a, fresh)
		assert.ErrorIs(t, err, limits.ErrRequestIDReused)
		assert.EqualValues(t, 20, r.peekQuota(fresh).Remaining)
		assert.EqualValues(t, 4, r.peekQuota(a).Remaining)
		assert.EqualValues(t, 16, r.peekQuota(b).Remaining)

		r.clock.Advance(day + time.Second)
		assert.Less(t, r.requireDecision(r.Charge(t.Context(), "id", a, b)).Remaining, int64(4))
	})
}

func TestBatchKeepsOrderAndIsRejectedIfOneRequestIsInvalid(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		check, other := r.newCheck(4, time.Minute), limits.Check{Key: "other", Limit: r.newLimit(9, time.Minute)}
		_, err := r.AllowBatch(t.Context(), [][]limits.Check{{check}, {{Key: "k"}}})
		assert.ErrorContains(t, err, "requests[1].policy: is required")

		shadow := r.definePolicy("trial", limits.Policy{Shadow: true}, r.newLimit(9, time.Minute))
		results, err := r.AllowBatch(t.Context(), [][]limits.Check{{check}, {check, other}, {check, shadow}, {check}, {check}})
		require.NoError(t, err)
		for i, result := range results {
			assert.Equal(t, i < 4, result.Allowed)
			assert.EqualValues(t, max(0, 3-i), result.Remaining)
		}
	})
}

func TestInvalidCheckErrorsNameTheField(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		const minute = limits.Window(time.Minute)
		valid := r.newCheck(1, time.Minute)
		for expected, limit := range map[string]limits.Limit{
			"limit: must be":                  {Window: minute},
			"window: must be":                 {Limit: 1},
			"multiple of 1ms":                 {Limit: 1, Window: 1500},
			"algorithm: must be":              {Limit: 1, Window: minute, Algorithm: "leaky"},
			"sliding-counter or token-bucket": {Limit: 100_001, Window: minute},
			"requires the algorithm fixed":    {Limit: 1, Window: limits.Month, Algorithm: limits.TokenBucket},
			"timezone: requires":              {Limit: 1, Window: minute, Timezone: "UTC"},
			"not a time zone":                 {Limit: 1, Window: limits.Day, Timezone: "Berlin"},
			"burst: requires":                 {Limit: 1, Window: minute, Burst: 2},
			"refill within 100 years":         {Limit: 1, Window: minute, Burst: 1e9, Algorithm: "Token-Bucket"},
		} {
			_, err := r.Allow(t.Context(), limits.Check{Key: "k", Limit: limit})
			assert.ErrorIs(t, err, limits.ErrInvalidRequest)
			assert.ErrorContains(t, err, expected)
		}
		for expected, checks := range map[string][]limits.Check{
			"checks: length must be":                        nil,
			"checks[1].key: is required":                    {valid, {Limit: valid.Limit}},
			"at most 512 bytes":                             {{Key: strings.Repeat("é", 257), Limit: valid.Limit}},
			"cost: must be":                                 {withCost(-1, valid)},
			"cost: must be at most 1000 for sliding-window": {withCost(1001, valid)},
			"checks[1].cost: must be at most 1000":          {withCost(600, valid), withCost(600, valid)},
			"mutually exclusive":                            {{Key: "k", Policy: "api", Limit: valid.Limit}},
			`"api" does not exist`:                          {{Key: "k", Policy: "api"}},
			"so it must have the same limit or another key": {valid, r.newCheck(2, time.Minute)},
		} {
			_, err := r.Allow(t.Context(), checks...)
			assert.ErrorContains(t, err, expected)
		}
		assert.True(t, r.mustAllow(valid).Allowed)
	})
}

func FuzzWindow(f *testing.F) {
	for _, text := range []string{"Month", "minute", "90", "1h30m"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var window, again limits.Window
		if window.UnmarshalText([]byte(text)) == nil && window < 1<<52 {
			require.NoError(t, again.UnmarshalText([]byte(window.String())))
			assert.Equal(t, window, again)
		}
	})
}
