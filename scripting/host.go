// Package scripting runs Lua scripts on an engine, with the results that Redis
// gives.
//
// [New] registers EVAL and the related commands with the engine. User scripts run within
// budgets for time, memory and nesting; a script that exceeds a budget is aborted and its
// writes are rolled back. Built-in scripts are [Program]s, which are trusted, and so run
// without budgets and in parallel.
package scripting

import (
	"cmp"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// The defaults for zero fields of [Options].
const (
	DefaultTimeout   = time.Second
	DefaultMaxMemory = 64 << 20
	DefaultMaxSource = 256 << 10
	DefaultMaxDepth  = 1000
)

// maxDepthLimit keeps recursion far below the maximum size of a goroutine stack.
const maxDepthLimit = 10_000

// Options holds the limits of user scripts. A zero field selects its default.
type Options struct {
	// Timeout is how long a script may run.
	Timeout time.Duration
	// MaxMemory is the maximum memory usage of a script in bytes, including its writes and their undo log.
	MaxMemory int
	// MaxSource is the length of the longest script, in bytes.
	MaxSource int
	// MaxDepth is how deeply source, JSON and replies may nest; at most 10,000.
	MaxDepth int
	// Logger receives the messages of redis.log. Nil discards them.
	Logger *slog.Logger
}

// AbortCounts counts the scripts that were aborted and rolled back, by cause.
type AbortCounts struct {
	Time, Memory, Depth, Killed uint64
}

// Host runs the scripts of one engine. It is safe for concurrent use.
type Host struct {
	engine      *engine.Engine
	opts        Options
	cache       scriptCache
	watchdog    watchdog
	abortCounts [vm.Killed + 1]atomic.Uint64

	budgeted, trusted sync.Pool // of *runner
}

// New registers the scripting commands with e, which must have no sessions yet.
func New(e *engine.Engine, opts Options) *Host {
	opts.Timeout = cmp.Or(opts.Timeout, DefaultTimeout)
	opts.MaxMemory = cmp.Or(opts.MaxMemory, DefaultMaxMemory)
	opts.MaxSource = cmp.Or(opts.MaxSource, DefaultMaxSource)
	opts.MaxDepth = min(cmp.Or(opts.MaxDepth, DefaultMaxDepth), maxDepthLimit)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))

	h := &Host{engine: e, opts: opts}
	h.cache.removeAll()
	h.watchdog.timeout = opts.Timeout
	h.budgeted.New = func() any { return h.newRunner(vm.Budget{Memory: opts.MaxMemory, Depth: opts.MaxDepth}) }
	h.trusted.New = func() any { return h.newRunner(vm.Budget{}) }
	e.RegisterCommands("scripting", h.buildCommands()...)
	return h
}

// AbortCounts returns the number of scripts aborted since [New].
func (h *Host) AbortCounts() AbortCounts {
	return AbortCounts{
		Time:   h.abortCounts[vm.TimedOut].Load(),
		Memory: h.abortCounts[vm.OutOfMemory].Load() + h.abortCounts[vm.ArrayTooLong].Load(),
		Depth:  h.abortCounts[vm.NestingTooDeep].Load(),
		Killed: h.abortCounts[vm.Killed].Load(),
	}
}
