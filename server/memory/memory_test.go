package memory_test

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/server/memory"
)

func TestHeadroomFollowsHeapSize(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	const dataLimit = 1 << 30
	memory.TuneGarbageCollector(t.Context(), dataLimit)
	assert.Greater(t, debug.SetMemoryLimit(-1), int64(dataLimit))
	assert.Less(t, debug.SetMemoryLimit(-1), int64(dataLimit*1.5))

	isHeadroomBetween := func(low, high uint64) func() bool {
		return func() bool {
			runtime.GC()
			samples := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}, {Name: "/gc/heap/live:bytes"}}
			metrics.Read(samples)
			headroom := (samples[0].Value.Uint64() - samples[1].Value.Uint64()) >> 20
			return low <= headroom && headroom <= high
		}
	}
	require.Eventually(t, isHeadroomBetween(50, 80), time.Minute, time.Millisecond, "a small heap")
	data := make([]byte, 400<<20)
	require.Eventually(t, isHeadroomBetween(90, 110), time.Minute, time.Millisecond, "a large heap")
	runtime.KeepAlive(data)
}

func TestDefaultLimitIsPositive(t *testing.T) {
	assert.Positive(t, memory.GetDefaultLimit())
}
