// Package memory tunes Go's garbage collector for a process whose heap is mostly
// long-lived data.
//
// By default the heap may double between collections. That collects a small heap
// far too often, and doubles the memory of a large one. The data has few pointers
// and is cheap to mark, so a large heap is collected after growing by a quarter.
// When the process is idle, that headroom is returned to the operating system.
package memory

import (
	"context"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// minHeadroom is the minimum heap growth between collections.
	minHeadroom = 64 << 20
	// minHeap is the runtime's lower bound on the heap size in its GC goal.
	minHeap = 4 << 20
	// overhead is the memory reserved for connections, buffers and Lua states.
	overhead = 24 << 20
	// minLimitHeadroom is the runtime's own memory and some garbage.
	minLimitHeadroom = 14 << 20
)

// GetDefaultLimit returns the memory limit for data, in bytes, that fits the
// container or host, or 0 if its memory size is unknown.
func GetDefaultLimit() int64 {
	available := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if size, err := provider(); err == nil {
			available = min(available, size)
		}
	}
	if available == math.MaxInt64 {
		return 0
	}
	return computeDataLimit(int64(available))
}

// computeDataLimit reserves memory for garbage and for the program's own code.
func computeDataLimit(available int64) int64 { return max((available-2*overhead)/3*2, available/8) }

// GetBufferBudgetSize returns the size of the buffer budget for dataLimit, where 0
// means unlimited. The data, the buffers, the collector's headroom and the program
// then fit in 1.5 times dataLimit plus 64 MiB.
func GetBufferBudgetSize(dataLimit int64) int64 {
	if dataLimit == 0 {
		return math.MaxInt64
	}
	return dataLimit/4 + 16<<20
}

// TuneGarbageCollector sets the process's memory limit from dataLimit, where 0 means
// unlimited, and adjusts the GC percentage until ctx ends. GOMEMLIMIT and GOGC, if
// set, take precedence.
func TuneGarbageCollector(ctx context.Context, dataLimit int64) {
	g := gcTuner{ctx: ctx, setsGCPercent: os.Getenv("GOGC") == ""}
	if dataLimit > 0 && os.Getenv("GOMEMLIMIT") == "" {
		g.memoryLimit = dataLimit + min(dataLimit/4+overhead, math.MaxInt64-dataLimit)
	}
	g.adjustSettings()
	if g.setsGCPercent {
		go releaseMemoryWhenIdle(ctx)
	}
}

// releaseMemoryWhenIdle returns garbage to the system once a burst of work has ended.
// The runtime would otherwise keep it for minutes.
func releaseMemoryWhenIdle(ctx context.Context) {
	const idleBytes = 256 << 10 // allocated in a second
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var previous, allocatedAtRelease int64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		allocated := readRuntimeMetric("/gc/heap/allocs:bytes")
		if allocated-previous < idleBytes && allocated-allocatedAtRelease > computeHeadroom(readRuntimeMetric(liveBytesMetric))/4 {
			debug.FreeOSMemory()
			allocatedAtRelease = allocated
		}
		previous = allocated
	}
}

const (
	liveBytesMetric  = "/gc/heap/live:bytes"
	stackBytesMetric = "/memory/classes/heap/stacks:bytes"
)

func readRuntimeMetric(metric string) int64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func computeHeadroom(live int64) int64 { return max(live/4, minHeadroom) }

type gcTuner struct {
	ctx           context.Context
	setsGCPercent bool
	memoryLimit   int64
}

// adjustSettings sets the next collection's goal, and runs again after it.
func (g gcTuner) adjustSettings() {
	if g.ctx.Err() != nil {
		return
	}
	live := max(readRuntimeMetric(liveBytesMetric), minHeap)
	if g.setsGCPercent {
		debug.SetGCPercent(int(100 * computeHeadroom(live) / live))
	}
	if g.memoryLimit > 0 {
		// Data can exceed dataLimit, as after a restart with a lower one. A memory
		// limit below the live heap would free nothing and cause continuous collection.
		debug.SetMemoryLimit(max(g.memoryLimit, live+live/8+readRuntimeMetric(stackBytesMetric)+minLimitHeadroom))
	}
	runtime.AddCleanup(new(*byte), gcTuner.adjustSettings, g)
}
