package limits_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/clock"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

var (
	// adjustableAlgorithms excludes Concurrency, which supports neither refunds nor
	// charges.
	adjustableAlgorithms = []limits.Algorithm{limits.SlidingWindow, limits.SlidingCounter, limits.TokenBucket, limits.FixedWindow}
	allAlgorithms        = append([]limits.Algorithm{limits.Concurrency}, adjustableAlgorithms...)
)

// fixture is a limiter whose calls must succeed.
type fixture struct {
	*limits.Limiter
	t     *testing.T
	store store.Store
	clock *clock.Fake
	// algorithm is used by newLimit.
	algorithm limits.Algorithm
}

func newFixture(t *testing.T, s store.Store, clock *clock.Fake, options limits.Options) *fixture {
	l, err := limits.New(t.Context(), s, options)
	require.NoError(t, err)
	t.Cleanup(l.Close)
	return &fixture{Limiter: l, t: t, store: s, clock: clock}
}

func forEachStore(t *testing.T, test func(t *testing.T, r *fixture)) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) { test(t, newFixture(t, s, s.Clock, limits.Options{})) })
}

func forEachAlgorithm(t *testing.T, algorithms []limits.Algorithm, test func(t *testing.T, r *fixture)) {
	for _, algorithm := range algorithms {
		t.Run(string(algorithm), func(t *testing.T) {
			forEachStore(t, func(t *testing.T, r *fixture) {
				r.algorithm = algorithm
				test(t, r)
			})
		})
	}
}

func (r *fixture) newLimit(limit int64, window time.Duration) limits.Limit {
	return limits.Limit{Limit: limit, Window: limits.Window(window), Algorithm: r.algorithm}
}

// newCheck applies an inline limit to the key "k".
func (r *fixture) newCheck(limit int64, window time.Duration) limits.Check {
	return limits.Check{Key: "k", Limit: r.newLimit(limit, window)}
}

func withCost(cost int64, check limits.Check) limits.Check {
	check.Cost = cost
	return check
}

// definePolicy stores a policy, and returns a check of it on the key "k".
func (r *fixture) definePolicy(name string, policy limits.Policy, more ...limits.Limit) limits.Check {
	r.t.Helper()
	policy.Limits = append(policy.Limits, more...)
	_, err := r.PutPolicy(r.t.Context(), name, policy)
	require.NoError(r.t, err)
	return limits.Check{Key: "k", Policy: name}
}

func (r *fixture) putOverride(check limits.Check, override limits.Override, ttl time.Duration) {
	r.t.Helper()
	_, err := r.PutOverride(r.t.Context(), check.Policy, check.Key, override, ttl)
	require.NoError(r.t, err)
}

func (r *fixture) requireDecision(decision limits.Decision, err error) limits.Decision {
	r.t.Helper()
	require.NoError(r.t, err)
	return decision
}

func (r *fixture) mustAllow(checks ...limits.Check) limits.Decision {
	r.t.Helper()
	return r.requireDecision(r.Allow(r.t.Context(), checks...))
}

func (r *fixture) peekQuota(check limits.Check) limits.Decision {
	r.t.Helper()
	check.Peek = true
	return r.mustAllow(check)
}

// countAllowed repeats a request, and returns how many were allowed.
func (r *fixture) countAllowed(times int, checks ...limits.Check) (allowed int) {
	r.t.Helper()
	batch := make([][]limits.Check, times)
	for i := range batch {
		batch[i] = checks
	}
	results, err := r.AllowBatch(r.t.Context(), batch)
	require.NoError(r.t, err)
	for _, result := range results {
		require.NoError(r.t, result.Err)
		if result.Allowed {
			allowed++
		}
	}
	return allowed
}

var expiryScript = store.NewScript("expiry", "#!lua", "return redis.call('PEXPIRETIME', KEYS[1])")

// getExpiry returns when the usage of an inline check expires, or -2 if there is none.
func (r *fixture) getExpiry(check limits.Check) int64 {
	r.t.Helper()
	letter := map[limits.Algorithm]string{
		limits.SlidingWindow: "w", limits.SlidingCounter: "c", limits.TokenBucket: "b", limits.FixedWindow: "f", limits.Concurrency: "l",
	}[check.Limit.Algorithm]
	key := "tb:u:{" + check.Key + "}::" + letter + check.Limit.Window.String()
	response, err := r.store.Run(r.t.Context(), store.Call{Script: expiryScript, Keys: []string{key}})
	require.NoError(r.t, err)
	return response.Int
}

func collectHeaders(decision limits.Decision) map[string]string {
	all := map[string]string{}
	decision.VisitHeaders(make([]byte, 0, 64), false, func(name string, value []byte) { all[name] = string(value) })
	return all
}
