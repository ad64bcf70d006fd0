package limits_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/internal/clock"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/embedded"
	"github.com/tollboard/tollboard/store/storetest"
)

const memoryCap = 1 << 20

var quietOptions = limits.Options{Logger: slog.New(slog.DiscardHandler)}

// newCappedFixture returns a limiter on a store with a memory cap, and a function
// that returns the bytes of its limiter state.
func newCappedFixture(t *testing.T) (r *fixture, getUsedBytes func() int64) {
	fake := clock.NewFake(storetest.StartTime)
	s, err := embedded.Open(embedded.Options{Now: fake.Now, MaxMemory: memoryCap})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return newFixture(t, s, fake, quietOptions), func() int64 { return s.Engine().Keyspace().UsedBytes(keyspace.UsageArea) }
}

// floodUntilOverflow sends new keys until 100 have been counted in the overflow table.
func (r *fixture) floodUntilOverflow(check limits.Check) {
	r.t.Helper()
	for i, overflowCount := 0, 0; overflowCount < 100; i++ {
		require.Less(r.t, i, 100_000, "expected an overflow")
		if check.Key = "flood-" + strconv.Itoa(i); r.mustAllow(check).Degraded {
			overflowCount++
		}
	}
}

func withKey(key string, check limits.Check) limits.Check {
	check.Key = key
	return check
}

func TestKeyFloodLeavesKnownKeysAndOtherPoliciesExact(t *testing.T) {
	for _, algorithm := range allAlgorithms {
		t.Run(string(algorithm), func(t *testing.T) {
			r, getUsedBytes := newCappedFixture(t)
			r.algorithm = algorithm
			perSecond := limits.Limit{Limit: 10, Window: limits.Window(time.Second), Algorithm: limits.TokenBucket}
			flooded := r.definePolicy("flooded", limits.Policy{}, perSecond, r.newLimit(5, 30*day))
			other := r.definePolicy("other", limits.Policy{}, r.newLimit(5, 30*day))
			r.countAllowed(2, flooded)
			assert.Empty(t, r.ListOverflowingPolicies())

			r.floodUntilOverflow(flooded)
			assert.Less(t, getUsedBytes(), int64(memoryCap/2))
			assert.Equal(t, []string{"flooded"}, r.ListOverflowingPolicies())
			r.clock.Advance(time.Minute) // The known key's bucket expires.

			known := r.mustAllow(flooded).Limits[1]
			assert.False(t, known.Degraded)
			assert.EqualValues(t, 2, known.Remaining)
			for i := range 100 {
				for _, check := range []limits.Check{other, r.newCheck(5, 30*day)} {
					decision := r.mustAllow(withKey(strconv.Itoa(i), check))
					require.False(t, decision.Degraded)
					require.EqualValues(t, 4, decision.Remaining)
				}
			}
		})
	}
}

// switchableStore reports no capacity while isFull is set.
type switchableStore struct {
	store.Store
	isFull atomic.Bool
}

func (s *switchableStore) HasCapacity(usageKey string) bool {
	if !s.isFull.Load() {
		return true
	}
	result, err := s.Run(context.Background(), store.Call{Script: typeScript, Keys: []string{usageKey}})
	return err == nil && result.Text == "string"
}

var typeScript = store.NewScript("type", "#!lua", "return redis.call('TYPE', KEYS[1]).ok")

func newSwitchableFixture(t *testing.T, algorithm limits.Algorithm) (*fixture, *switchableStore) {
	s := storetest.OpenEmbedded(t)
	switchable := &switchableStore{Store: s}
	r := newFixture(t, switchable, s.Clock, quietOptions)
	r.algorithm = algorithm
	return r, switchable
}

func TestOverflowTableLimitsAndExpires(t *testing.T) {
	for _, algorithm := range allAlgorithms {
		t.Run(string(algorithm), func(t *testing.T) {
			r, s := newSwitchableFixture(t, algorithm)
			check := r.newCheck(5, time.Hour)
			s.isFull.Store(true)
			first := r.mustAllow(check)
			assert.True(t, first.Degraded)
			assert.EqualValues(t, 4, first.Remaining)
			assert.Empty(t, first.Lease)
			assert.Equal(t, limits.Never, r.mustAllow(withCost(6, check)).RetryAfter)
			assert.Equal(t, 2, r.countAllowed(2, check))

			s.isFull.Store(false)
			assert.Equal(t, 2, r.countAllowed(5, check), "usage in the table still counts once there is capacity")
			denial := r.mustAllow(check)
			r.clock.Advance(denial.RetryAfter)
			assert.True(t, r.peekQuota(check).Allowed)

			r.clock.Advance(3 * time.Hour)
			assert.False(t, r.mustAllow(check).Degraded)
			assert.Empty(t, r.ListOverflowingPolicies())
		})
	}
}

func TestOverflowTableNeverUndercounts(t *testing.T) {
	for _, algorithm := range allAlgorithms {
		t.Run(string(algorithm), func(t *testing.T) {
			r, s := newSwitchableFixture(t, algorithm)
			var exactCount, allowedCount int
			for seed := range uint64(20) {
				rng := rand.New(rand.NewPCG(seed, 2))
				m := &model{algorithm: algorithm, limit: 2 + rng.Int64N(12), window: 10 + rng.Int64N(50)}
				m.burst = m.limit
				check := withKey(fmt.Sprint(seed), r.newCheck(m.limit, time.Duration(m.window)*time.Millisecond))
				for step := range 300 {
					if rng.IntN(20) == 0 {
						s.isFull.Store(!s.isFull.Load())
					}
					r.clock.Advance(time.Duration(rng.Int64N(3)*rng.Int64N(8)) * time.Millisecond)
					now, cost, location := r.clock.Now().UnixMilli(), 1+rng.Int64N(2), fmt.Sprintf("seed %d, step %d", seed, step)
					if algorithm != limits.Concurrency && rng.IntN(10) == 0 {
						r.requireDecision(r.Charge(t.Context(), "", withCost(cost, check)))
						m.addCost(now, cost)
						continue
					}
					fits, decision := m.getRemaining(now) >= cost, r.mustAllow(withCost(cost, check))
					if fits {
						exactCount++
					}
					if decision.Allowed {
						require.True(t, fits, location)
						m.addCost(now, cost)
						allowedCount++
					}
					require.LessOrEqual(t, decision.Remaining, max(0, m.getRemaining(now)), location)
				}
			}
			assert.Greater(t, allowedCount, exactCount/2, "the table must also admit")
		})
	}
}

func TestOverflowTableIsAtomic(t *testing.T) {
	r, s := newSwitchableFixture(t, limits.SlidingWindow)
	s.isFull.Store(true)
	a, b := withKey("a", r.newCheck(50, time.Hour)), withKey("b", r.newCheck(70, day))
	var allowedCount atomic.Int64
	var callers sync.WaitGroup
	for i := range 8 {
		checks := [][]limits.Check{{a, b}, {b, a}}[i%2]
		callers.Go(func() { allowedCount.Add(int64(r.countAllowed(20, checks...))) })
	}
	callers.Wait()
	assert.EqualValues(t, 50, allowedCount.Load())
	assert.EqualValues(t, 20, r.peekQuota(b).Remaining)
}

func TestRefundDoesNotLowerTheOverflowTable(t *testing.T) {
	for _, algorithm := range adjustableAlgorithms {
		r, s := newSwitchableFixture(t, algorithm)
		s.isFull.Store(true)
		check := r.newCheck(3, time.Hour)
		r.countAllowed(3, check)
		assert.True(t, r.requireDecision(r.Refund(t.Context(), "", check)).Degraded, algorithm)
		assert.Zero(t, r.countAllowed(1, check), algorithm)
	}
}

func TestGrowthOfExistingKeysIsBounded(t *testing.T) {
	r, getUsedBytes := newCappedFixture(t)
	check := r.definePolicy("tokens", limits.Policy{}, r.newLimit(10_000, day))
	const keyCount = 20
	for i := range keyCount {
		r.mustAllow(withKey(strconv.Itoa(i), check))
	}
	allowedCost := 1
	for round := range 10 {
		for i := range keyCount {
			if r.mustAllow(withCost(1000, withKey(strconv.Itoa(i), check))).Allowed && i == 0 {
				allowedCost += 1000
			}
		}
		require.Less(t, getUsedBytes(), int64(memoryCap/2), "round %d", round)
	}
	assert.Equal(t, 9001, allowedCost)
	assert.Equal(t, []string{"tokens"}, r.ListOverflowingPolicies())
	assert.False(t, r.mustAllow(r.newCheck(5, day)).Degraded)
}

func TestFloodThatRepeatsItsKeysLeavesOthersTheirOwnUsage(t *testing.T) {
	r, getUsedBytes := newCappedFixture(t)
	flooded, other := r.definePolicy("flooded", limits.Policy{}, r.newLimit(20, time.Hour)), r.definePolicy("other", limits.Policy{}, r.newLimit(5, time.Hour))
	r.mustAllow(flooded)
	for _, cost := range []int64{1, 9, 9} {
		for i := range 2500 {
			r.mustAllow(withCost(cost, withKey(strconv.Itoa(i), flooded)))
		}
	}
	assert.Less(t, getUsedBytes(), int64(memoryCap*5/8))
	exact := r.peekQuota(flooded)
	assert.False(t, exact.Degraded)
	assert.EqualValues(t, 19, exact.Remaining)
	assert.Equal(t, 19, r.countAllowed(20, flooded), "a set that cannot grow is still counted alone")
	for i := range 100 {
		require.False(t, r.mustAllow(withKey(strconv.Itoa(i), other)).Degraded)
	}
}

func TestStateLoadedAboveTheShareLeavesOtherPoliciesExact(t *testing.T) {
	directory := t.TempDir()
	for _, maxMemory := range []int64{4 * memoryCap, memoryCap} {
		s, err := embedded.Open(embedded.Options{Dir: directory, MaxMemory: maxMemory, Logger: quietOptions.Logger})
		require.NoError(t, err)
		r := newFixture(t, s, nil, quietOptions)
		if maxMemory > memoryCap {
			r.floodUntilOverflow(r.definePolicy("flooded", limits.Policy{}, r.newLimit(5, day)))
		} else {
			assert.True(t, r.mustAllow(limits.Check{Key: "new", Policy: "flooded"}).Degraded)
			assert.False(t, r.mustAllow(r.definePolicy("other", limits.Policy{}, r.newLimit(5, day))).Degraded)
		}
		r.Close()
		require.NoError(t, s.Close())
	}
}

func TestIdempotencyRecordsOfOneKeyDoNotAffectOthers(t *testing.T) {
	r, getUsedBytes := newCappedFixture(t)
	heavy := r.definePolicy("api", limits.Policy{}, limits.Limit{Limit: 50_000, Window: limits.Month})
	var requestID string
	for i := range 2000 {
		requestID = strings.Repeat("x", 500) + strconv.Itoa(i)
		r.requireDecision(r.Charge(t.Context(), requestID, heavy))
	}
	assert.Less(t, getUsedBytes(), int64(memoryCap/8))

	replay := r.requireDecision(r.Charge(t.Context(), requestID, heavy))
	assert.True(t, replay.Degraded)
	assert.EqualValues(t, 48_000, replay.Remaining)
	assert.EqualValues(t, 49_999, r.requireDecision(r.Charge(t.Context(), strings.Repeat("x", 500)+"0", heavy)).Remaining, "a stored record returns the first response")
	_, err := r.Charge(t.Context(), requestID, withCost(2, heavy))
	assert.ErrorIs(t, err, limits.ErrRequestIDReused)
	assert.Equal(t, []string{"api"}, r.ListOverflowingPolicies())

	for range 2 {
		decision := r.requireDecision(r.Charge(t.Context(), "job-1", withKey("other", heavy)))
		assert.False(t, decision.Degraded)
		assert.EqualValues(t, 49_999, decision.Remaining)
	}
}

func TestRestartKeepsTheBoundAndClearsTheOverflowTable(t *testing.T) {
	fake, directory := clock.NewFake(storetest.StartTime), t.TempDir()
	for restart := range 2 {
		s, err := embedded.Open(embedded.Options{Dir: directory, Now: fake.Now, MaxMemory: memoryCap})
		require.NoError(t, err)
		r := newFixture(t, s, fake, quietOptions)
		check := r.definePolicy("api", limits.Policy{}, limits.Limit{Limit: 1000, Window: limits.Month})
		if restart == 0 {
			r.floodUntilOverflow(check)
		}
		decision := r.mustAllow(withCost(500, check))
		assert.InDelta(t, 500, decision.Remaining, 5)
		r.floodUntilOverflow(check)
		assert.Less(t, s.Engine().Keyspace().UsedBytes(keyspace.UsageArea), int64(memoryCap/2))
		r.Close()
		require.NoError(t, s.Close())
	}
}
