package limits_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/limits"
)

func TestLeases(t *testing.T) {
	forEachAlgorithm(t, []limits.Algorithm{limits.Concurrency}, func(t *testing.T, r *fixture) {
		check, other := r.newCheck(3, time.Minute), limits.Check{Key: "other", Limit: r.newLimit(9, time.Hour)}
		kept, freed := r.mustAllow(check, other).Lease, r.mustAllow(withCost(2, check)).Lease
		assert.Empty(t, r.mustAllow(check).Lease)
		assert.Empty(t, r.peekQuota(other).Lease)

		for _, expected := range []bool{true, false} {
			held, err := r.Release(t.Context(), freed)
			require.NoError(t, err)
			assert.Equal(t, expected, held)
			assert.EqualValues(t, 2, r.peekQuota(check).Remaining)
		}
		_, err := r.Renew(t.Context(), freed)
		assert.ErrorIs(t, err, limits.ErrLeaseNotFound)

		for range 3 {
			r.clock.Advance(59 * time.Second)
			ttl, err := r.Renew(t.Context(), kept)
			require.NoError(t, err)
			assert.Equal(t, time.Minute, ttl)
		}
		assert.EqualValues(t, 2, r.peekQuota(check).Remaining)
		assert.EqualValues(t, 8, r.peekQuota(other).Remaining)
		r.clock.Advance(time.Minute)
		_, err = r.Renew(t.Context(), kept)
		assert.ErrorIs(t, err, limits.ErrLeaseNotFound)
		assert.EqualValues(t, 3, r.peekQuota(check).Remaining)

		_, err = r.Refund(t.Context(), "", check)
		assert.ErrorContains(t, err, "release the lease")
		_, err = r.Release(t.Context(), kept[:len(kept)-4])
		assert.ErrorIs(t, err, limits.ErrInvalidRequest)
	})
}

func FuzzLease(f *testing.F) {
	f.Add("gICAgCAA0A8CAAJr")
	f.Fuzz(func(t *testing.T, text string) {
		if policies, err := limits.Lease(text).ListPolicies(); err == nil {
			assert.NotEmpty(t, policies)
		} else {
			assert.ErrorIs(t, err, limits.ErrInvalidRequest)
		}
	})
}

func TestExpiredLeaseHoldsNoPermits(t *testing.T) {
	forEachAlgorithm(t, []limits.Algorithm{limits.Concurrency}, func(t *testing.T, r *fixture) {
		brief, long := r.newCheck(1, time.Minute), r.newCheck(1, time.Hour)
		lease := r.mustAllow(brief, long).Lease
		r.clock.Advance(time.Minute)
		_, err := r.Renew(t.Context(), lease)
		assert.ErrorIs(t, err, limits.ErrLeaseNotFound)
		assert.True(t, r.mustAllow(brief, long).Allowed)
	})
}

func TestLeasesDoNotBoundACharge(t *testing.T) {
	forEachAlgorithm(t, []limits.Algorithm{limits.Concurrency}, func(t *testing.T, r *fixture) {
		check := r.definePolicy("llm", limits.Policy{}, r.newLimit(4, time.Minute), limits.Limit{Limit: 9000, Window: limits.Day})
		assert.EqualValues(t, 4000, r.requireDecision(r.Charge(t.Context(), "", withCost(5000, check))).Limits[1].Remaining)
	})
}
