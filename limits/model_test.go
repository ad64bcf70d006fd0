package limits_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/limits"
)

// model is a reference implementation of an algorithm: it stores the time of every unit
// of cost, and finds retry delays by testing each millisecond.
type model struct {
	algorithm            limits.Algorithm
	limit, window, burst int64
	hits                 []int64
	// debt is a bucket's at the time of stamp, in tokens times the window.
	debt, stamp int64
}

func (m *model) countHitsBetween(from, to int64) (n int64) {
	for _, hit := range m.hits {
		if from <= hit && hit < to {
			n++
		}
	}
	return n
}

func (m *model) getDebtAt(now int64) int64 { return max(0, m.debt-(now-m.stamp)*m.limit) }

// getRemaining is negative after a charge past the limit.
func (m *model) getRemaining(now int64) int64 {
	opens := now - now%m.window
	roundUp := func(n int64) int64 { return (n + m.window - 1) / m.window }
	switch m.algorithm {
	case limits.TokenBucket:
		return m.burst - roundUp(m.getDebtAt(now))
	case limits.FixedWindow:
		return m.limit - m.countHitsBetween(opens, now+1)
	case limits.SlidingCounter:
		return m.limit - m.countHitsBetween(opens, now+1) - roundUp(m.countHitsBetween(opens-m.window, opens)*(opens+m.window-now))
	default:
		return m.limit - m.countHitsBetween(now-m.window+1, now+1)
	}
}

func (m *model) addCost(now, cost int64) {
	m.debt, m.stamp = max(0, m.getDebtAt(now)+cost*m.window), now
	m.hits = slices.DeleteFunc(m.hits, func(hit int64) bool { return hit < now-2*m.window })
	if cost < 0 {
		m.hits = m.hits[:max(0, int64(len(m.hits))+cost)]
	}
	for range cost {
		m.hits = append(m.hits, now)
	}
}

func (m *model) getRetryAfter(now, cost int64) time.Duration {
	if cost > m.burst {
		return limits.Never
	}
	then := now
	for m.getRemaining(then) < cost {
		then++
	}
	return time.Duration(then-now) * time.Millisecond
}

func TestAlgorithmsAgreeWithTheirModels(t *testing.T) {
	forEachAlgorithm(t, allAlgorithms, func(t *testing.T, r *fixture) {
		for seed := range uint64(12) {
			compareWithModels(t, r, seed, r.algorithm)
		}
	})
}

func TestMixedAlgorithmsOnOneKeyAgreeWithTheirModels(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		for seed := range uint64(12) {
			compareWithModels(t, r, seed, adjustableAlgorithms...)
		}
	})
}

// compareWithModels sends requests of one to three checks along a random timeline.
// The checks take the algorithms in turn, and share a key until one repeats.
func compareWithModels(t *testing.T, r *fixture, seed uint64, algorithms ...limits.Algorithm) {
	rng := rand.New(rand.NewPCG(seed, 1))
	models, checks := make([]*model, 1+seed%3), make([]limits.Check, 1+seed%3)
	for i := range models {
		r.algorithm = algorithms[(int(seed)+i)%len(algorithms)]
		m := &model{algorithm: r.algorithm, limit: 1 + rng.Int64N(12), window: 1 + rng.Int64N(60)}
		checks[i] = limits.Check{Key: fmt.Sprint(seed, "-", i/len(algorithms)), Limit: r.newLimit(m.limit, time.Duration(m.window)*time.Millisecond)}
		if m.burst = m.limit; r.algorithm == limits.TokenBucket {
			m.burst = 1 + rng.Int64N(15)
			checks[i].Limit.Burst = m.burst
		}
		models[i] = m
	}
	for step := range 120 {
		r.clock.Advance(time.Duration(rng.Int64N(3)*rng.Int64N(6000)) * time.Microsecond)
		now, needs, retries := r.clock.Now().UnixMilli(), make([]int64, len(models)), make([]time.Duration, len(models))
		for i := range checks {
			checks[i].Cost, checks[i].Peek = 1+rng.Int64N(2)*rng.Int64N(5), rng.IntN(8) == 0
		}
		var actual limits.Decision
		sign, adjusts := int64(1), r.algorithm != limits.Concurrency && rng.IntN(5) == 0
		switch {
		case !adjusts:
			actual = r.mustAllow(checks...)
		case rng.IntN(2) == 0:
			actual = r.requireDecision(r.Charge(t.Context(), "", checks...))
		default:
			actual, sign = r.requireDecision(r.Refund(t.Context(), "", checks...)), -1
		}

		for i, m := range models {
			if needs[i] = checks[i].Cost; checks[i].Peek || adjusts {
				needs[i] = 1
			}
			if adjusts && !checks[i].Peek {
				m.addCost(now, sign*checks[i].Cost)
			}
			retries[i] = m.getRetryAfter(now, needs[i])
		}
		where := fmt.Sprintf("seed %d, step %d", seed, step)
		require.Equal(t, slices.Max(retries), actual.RetryAfter, where)
		require.Equal(t, actual.RetryAfter == 0, actual.Allowed, where)
		for i, m := range models {
			if actual.Allowed && !adjusts && !checks[i].Peek {
				m.addCost(now, checks[i].Cost)
			}
			status := actual.Status
			if actual.Limits != nil {
				status = actual.Limits[i]
			}
			require.Equal(t, retries[i], status.RetryAfter, where)
			require.Equal(t, max(0, m.getRemaining(now)), status.Remaining, where)
			require.Equal(t, m.getRetryAfter(now, m.burst), status.ResetAfter, where)
		}
	}
}
