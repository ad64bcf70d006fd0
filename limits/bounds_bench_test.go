package limits_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/embedded"
	"github.com/tollboard/tollboard/store/valkey"
)

func openLimiter(b *testing.B, s store.Store) *limits.Limiter {
	l, err := limits.New(b.Context(), s, quietOptions)
	require.NoError(b, err)
	b.Cleanup(l.Close)
	return l
}

func openEmbedded(b *testing.B, options embedded.Options) *embedded.Store {
	s, err := embedded.Open(options)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, s.Close()) })
	return s
}

// BenchmarkFalseDenials reports the percentage of new keys whose first request is
// denied after a flood of keys that made one request each.
func BenchmarkFalseDenials(b *testing.B) {
	for _, floodSize := range []int{100_000, 300_000, 1_000_000} {
		b.Run(strconv.Itoa(floodSize), func(b *testing.B) {
			l := openLimiter(b, openEmbedded(b, embedded.Options{MaxMemory: 16 << 20}))
			countDenials := func(prefix string, count int, limit int64, peek bool) (denialCount int) {
				check := limits.Check{Limit: limits.Limit{Limit: limit, Window: limits.Window(time.Hour)}, Peek: peek}
				for i := range count {
					check.Key = prefix + strconv.Itoa(i)
					decision, err := l.Allow(b.Context(), check)
					require.NoError(b, err)
					if !decision.Allowed {
						denialCount++
					}
				}
				return denialCount
			}
			countDenials("flood-", floodSize, 100, false)
			for _, limit := range []int64{5, 20, 100} {
				b.ReportMetric(float64(countDenials("new-", 10_000, limit, true))/100, fmt.Sprintf("%%denied@%d", limit))
			}
		})
	}
}

// BenchmarkLargestRequest times requests at [limits.MaxRequestWork]. Each runs
// atomically, so its duration is the longest that it can delay another key.
func BenchmarkLargestRequest(b *testing.B) {
	stores := map[string]func(*testing.B) store.Store{
		"embedded":    func(b *testing.B) store.Store { return openEmbedded(b, embedded.Options{Dir: b.TempDir()}) },
		"overflowing": func(b *testing.B) store.Store { return openEmbedded(b, embedded.Options{MaxMemory: 1}) },
		"valkey": func(b *testing.B) store.Store {
			s, err := valkey.Open(b.Context(), testbed.StartValkey(b).URL(), valkey.Options{Logger: quietOptions.Logger})
			require.NoError(b, err)
			b.Cleanup(func() { require.NoError(b, s.Close()) })
			return s
		},
	}
	for name, openStore := range stores {
		for _, shape := range []struct{ checks, limits, cost int }{{1, 5, 998}, {100, 16, 1}, {100, 5, 8}} {
			b.Run(fmt.Sprintf("%s/%dx%dx%d", name, shape.checks, shape.limits, shape.cost), func(b *testing.B) {
				l := openLimiter(b, openStore(b))
				var policy limits.Policy
				for i := range shape.limits {
					policy.Limits = append(policy.Limits, limits.Limit{Limit: limits.MaxLogLimit, Window: limits.Window(time.Duration(i+1) * time.Hour)})
				}
				prepared, err := l.Prepare("api", policy)
				require.NoError(b, err)
				var checks []limits.Check
				for _, key := range generateUserKeys(shape.checks) {
					checks = append(checks, limits.Check{Key: key, Prepared: prepared, Cost: int64(shape.cost)})
				}
				var durations []time.Duration
				b.ReportAllocs()
				for b.Loop() {
					start := time.Now()
					decision, err := l.Allow(b.Context(), checks...)
					durations = append(durations, time.Since(start))
					require.NoError(b, err)
					require.True(b, decision.Allowed, "run with -benchtime 100x or less")
				}
				b.ReportMetric(slices.Max(durations).Seconds()*1000, "max-ms")
			})
		}
	}
}
