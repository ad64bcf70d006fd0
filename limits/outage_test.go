package limits_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

// faultyStore is a store that derives a key's slot from the first letter of its hash
// tag, can skew its clock, and runs a test hook before each call on usage.
type faultyStore struct {
	store.Store
	skew   time.Duration
	before func(store.Call) error
}

const tagStart = len("tb:u:{")

func (s *faultyStore) Slot(key string) int { return int(key[tagStart]) }
func (s *faultyStore) Now() time.Time      { return s.Store.Now().Add(s.skew) }

func (s *faultyStore) Run(ctx context.Context, call store.Call) (reply.Value, error) {
	if call.Keys[0][:tagStart] == "tb:u:{" && s.before != nil {
		if err := s.before(call); err != nil {
			return reply.Value{}, err
		}
	}
	return s.Store.Run(ctx, call)
}

func (s *faultyStore) RunBatch(ctx context.Context, calls []store.Call) (results []store.Result) {
	for _, call := range calls {
		value, err := s.Run(ctx, call)
		results = append(results, store.Result{Value: value, Err: err})
	}
	return results
}

func newFaultyFixture(t *testing.T, options limits.Options) (*fixture, *faultyStore) {
	s := storetest.OpenEmbedded(t)
	wrapped := &faultyStore{Store: s}
	return newFixture(t, wrapped, s.Clock, options), wrapped
}

func returnUnavailable(store.Call) error { return store.ErrUnavailable }

func TestFailureModes(t *testing.T) {
	r, s := newFaultyFixture(t, limits.Options{Fallback: storetest.OpenEmbedded(t)})
	local := r.definePolicy("local", limits.Policy{}, r.newLimit(3, day))
	allow := r.definePolicy("allow", limits.Policy{OnStoreError: "Allow"}, r.newLimit(3, day))
	deny := r.definePolicy("deny", limits.Policy{OnStoreError: limits.DenyAll}, r.newLimit(3, day))
	trial := r.definePolicy("trial", limits.Policy{OnStoreError: limits.DenyAll, Shadow: true}, r.newLimit(3, day))
	r.mustAllow(local)

	s.before = returnUnavailable
	d := r.mustAllow(local, deny)
	assert.False(t, d.Allowed)
	assert.True(t, d.Degraded)
	assert.Equal(t, time.Second, d.RetryAfter)
	assert.Equal(t, 5, r.countAllowed(5, allow, trial))
	assert.Equal(t, 2, r.countAllowed(5, local, allow))
	assert.Equal(t, 2, r.countAllowed(5, r.newCheck(2, day)))
	assert.Contains(t, r.GetStats(), limits.PolicyStats{Policy: "deny", Denied: 1, Degraded: 1})
	_, err := r.Charge(t.Context(), "", local)
	assert.ErrorIs(t, err, store.ErrUnavailable)
	r.algorithm = limits.Concurrency
	lease := r.mustAllow(r.newCheck(1, day)).Lease

	s.before = nil
	d = r.mustAllow(local)
	assert.False(t, d.Degraded)
	assert.EqualValues(t, 1, d.Remaining)
	held, err := r.Release(t.Context(), lease)
	require.NoError(t, err)
	assert.True(t, held, "a lease is released in the store that granted it")
}

func TestStoreErrorIsReturnedWithoutFallback(t *testing.T) {
	r, s := newFaultyFixture(t, limits.Options{})
	trial := r.definePolicy("trial", limits.Policy{Shadow: true}, r.newLimit(3, day))
	s.before = returnUnavailable
	_, err := r.Allow(t.Context(), r.newCheck(1, day))
	assert.ErrorIs(t, err, store.ErrUnavailable)
	results, err := r.AllowBatch(t.Context(), [][]limits.Check{{r.newCheck(1, day)}, {trial}})
	require.NoError(t, err)
	assert.ErrorIs(t, results[0].Err, store.ErrUnavailable)
	assert.False(t, results[0].Allowed)
	assert.True(t, results[1].Allowed)
}

func TestOnlyDurablePoliciesSync(t *testing.T) {
	r, s := newFaultyFixture(t, limits.Options{})
	durable := r.definePolicy("billing", limits.Policy{Durable: true}, r.newLimit(9, day))
	var noSync []bool
	s.before = func(call store.Call) error {
		noSync = append(noSync, call.NoSync)
		return nil
	}
	r.mustAllow(r.newCheck(9, day))
	r.mustAllow(durable)
	r.mustAllow(r.newCheck(9, day), durable)
	r.requireDecision(r.Charge(t.Context(), "", durable))
	assert.Equal(t, []bool{true, false, false, false}, noSync)
}

// injectBeforeSecondCharge runs a function just before the next request's charge of its second
// slot, which follows two peeks and one charge.
func (s *faultyStore) injectBeforeSecondCharge(fn func() error) {
	calls := 0
	s.before = func(store.Call) error {
		if calls++; calls == 4 {
			return fn()
		}
		return nil
	}
}

func TestChargeAcrossSlotsIsRolledBack(t *testing.T) {
	for _, algorithm := range allAlgorithms {
		t.Run(string(algorithm), func(t *testing.T) {
			r, s := newFaultyFixture(t, limits.Options{})
			r.algorithm = algorithm
			a, b := limits.Check{Key: "a", Limit: r.newLimit(2, time.Minute)}, limits.Check{Key: "b", Limit: r.newLimit(1, day)}

			s.injectBeforeSecondCharge(func() error { return store.ErrUnavailable })
			_, err := r.Allow(t.Context(), a, b)
			assert.ErrorIs(t, err, store.ErrUnavailable)
			assert.EqualValues(t, 2, r.peekQuota(a).Remaining)

			s.injectBeforeSecondCharge(func() error {
				r.clock.Advance(time.Millisecond)
				r.mustAllow(b)
				return nil
			})
			d := r.mustAllow(a, b)
			assert.False(t, d.Allowed)
			assert.Empty(t, d.Lease)
			assert.EqualValues(t, 2, d.Limits[0].Remaining)
			assert.EqualValues(t, 2, r.peekQuota(a).Remaining)

			// A late rollback must not remove usage that other requests have added since.
			r.requireDecision(r.Reset(t.Context(), b))
			s.injectBeforeSecondCharge(func() error {
				r.clock.Advance(2 * time.Minute)
				r.mustAllow(withCost(2, a), b)
				return nil
			})
			assert.False(t, r.mustAllow(a, b).Allowed)
			assert.Zero(t, r.peekQuota(a).Remaining)
		})
	}
}

func TestCalendarFollowsTheStoresClock(t *testing.T) {
	s := storetest.OpenEmbedded(t)
	february := parseTime(t, "2029-02-01T00:00:00Z")
	for _, skew := range []time.Duration{-time.Minute, time.Minute} {
		r := newFixture(t, &faultyStore{Store: s, skew: skew}, s.Clock, limits.Options{})
		check := limits.Check{Key: skew.String(), Limit: limits.Limit{Limit: 1, Window: limits.Month}}
		r.clock.Set(february.Add(-time.Second))
		assert.Equal(t, time.Second, r.mustAllow(check).ResetAfter)
		r.clock.Set(february)
		d := r.mustAllow(check)
		assert.True(t, d.Allowed)
		assert.Equal(t, 28*day, d.ResetAfter)
	}
}

func TestLocalCountingStartsFromTheLastSeenUsage(t *testing.T) {
	for _, algorithm := range allAlgorithms {
		t.Run(string(algorithm), func(t *testing.T) {
			fallback := storetest.OpenEmbedded(t)
			r, s := newFaultyFixture(t, limits.Options{Fallback: fallback})
			r.algorithm = algorithm
			spent, partial := limits.Check{Key: "spent", Limit: r.newLimit(5, day)}, limits.Check{Key: "partial", Limit: r.newLimit(5, day)}
			require.Equal(t, 5, r.countAllowed(6, spent))
			require.Equal(t, 3, r.countAllowed(3, partial))

			s.before = returnUnavailable
			denial := r.mustAllow(spent)
			assert.False(t, denial.Allowed)
			assert.Equal(t, "true", collectHeaders(denial)[limits.DegradedHeader])
			assert.Equal(t, 2, r.countAllowed(5, partial))

			r.clock.Advance(2 * day)
			fallback.Clock.Advance(2 * day)
			assert.Equal(t, 5, r.countAllowed(6, spent))

			assert.Equal(t, 1, r.countAllowed(1, partial))
			s.before = nil
			require.Equal(t, 5, r.countAllowed(6, partial))
			s.before = returnUnavailable
			assert.Zero(t, r.countAllowed(5, partial), "a second outage grants nothing")
		})
	}
}

func TestExhaustedQuotaDeniesDuringPartialFailures(t *testing.T) {
	for name, failure := range map[string]func(store.Call) error{
		"full": func(call store.Call) error {
			if call.Script.AllowOOM {
				return nil
			}
			return store.ErrMemoryFull
		},
		"one slot down": func(call store.Call) error {
			if call.Keys[0][tagStart] == 'b' {
				return store.ErrUnavailable
			}
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, s := newFaultyFixture(t, limits.Options{Fallback: storetest.OpenEmbedded(t)})
			spent, other := limits.Check{Key: "a", Limit: r.newLimit(1, day)}, limits.Check{Key: "b", Limit: r.newLimit(2, day)}
			r.mustAllow(spent)
			s.before = failure
			assert.Equal(t, day, r.mustAllow(spent, other).RetryAfter)
			assert.Equal(t, 2, r.countAllowed(3, other))
			assert.False(t, r.peekQuota(other).Allowed)
		})
	}
}
