package limits_test

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/store/embedded"
)

func newBenchmarkLimiter(b *testing.B) *limits.Limiter {
	return openLimiter(b, openEmbedded(b, embedded.Options{}))
}

func generateUserKeys(n int) (keys []string) {
	for i := range n {
		keys = append(keys, "user:"+strconv.Itoa(i))
	}
	return keys
}

func BenchmarkAllow(b *testing.B) {
	for _, algorithm := range allAlgorithms {
		for name, keys := range map[string][]string{"spread": generateUserKeys(100_000), "hot": generateUserKeys(1)} {
			b.Run(string(algorithm)+"/"+name, func(b *testing.B) {
				l, check := newBenchmarkLimiter(b), limits.Check{Limit: limits.Limit{Limit: 100, Window: limits.Window(time.Minute), Algorithm: algorithm}}
				b.ReportAllocs()
				for b.Loop() {
					check.Key = keys[rand.IntN(len(keys))]
					if _, err := l.Allow(b.Context(), check); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkAllowTwoLimits(b *testing.B) {
	l, keys := newBenchmarkLimiter(b), generateUserKeys(100_000)
	_, err := l.PutPolicy(b.Context(), "api", limits.Policy{Limits: []limits.Limit{
		{Limit: 100, Window: limits.Window(time.Minute)}, {Limit: 50_000, Window: limits.Month},
	}})
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := l.Allow(b.Context(), limits.Check{Key: keys[rand.IntN(len(keys))], Policy: "api"}); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkMemory reports the live heap for each key, after 1 hit and after 100.
func BenchmarkMemory(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	keys := generateUserKeys(5000)
	for _, algorithm := range allAlgorithms {
		b.Run(string(algorithm), func(b *testing.B) {
			l, limit := newBenchmarkLimiter(b), limits.Limit{Limit: 100, Window: limits.Window(365 * day), Algorithm: algorithm}
			empty := heap()
			for hits := 1; hits <= 100; hits++ {
				for _, key := range keys {
					if _, err := l.Allow(b.Context(), limits.Check{Key: key, Limit: limit}); err != nil {
						b.Fatal(err)
					}
				}
				if hits == 1 || hits == 100 {
					b.ReportMetric((heap()-empty)/float64(len(keys)), "B/key@"+strconv.Itoa(hits))
				}
			}
		})
	}
}
