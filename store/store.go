// Package store defines the interface between Tollboard's rules and their storage.
//
// Every limiter algorithm and leaderboard operation is a [Script] over ordinary Redis
// commands, and a [Store] runs it atomically: in this process (package embedded) or on
// Valkey or Redis (package valkey). [Data] runs users' own commands and scripts on the
// same backend.
package store

import (
	"context"
	"time"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/apierror"
)

var (
	// ErrUnavailable is returned when the store cannot be reached, or cannot
	// make a write as durable as was requested. The call may have been applied.
	ErrUnavailable = apierror.New(apierror.Unavailable, "store_unavailable", "the store is unavailable")
	// ErrMemoryFull is returned for a write that is rejected at the memory limit.
	// Nothing was changed. [apierror.Full] matches both it and [ErrDiskFull].
	ErrMemoryFull = apierror.New(apierror.Full, "memory_full", "memory is full")
	// ErrDiskFull is returned for a write that is rejected because the data
	// directory has no free space. Nothing was changed.
	ErrDiskFull = apierror.New(apierror.Full, "disk_full", "the disk is full")
)

// Store runs the service's own scripts. It is safe for concurrent use, and
// keeps none of a Call's slices once it has returned.
type Store interface {
	// Run runs one script atomically. An error that the script raises or
	// returns comes back as a [reply.Error].
	Run(ctx context.Context, call Call) (reply.Value, error)
	// RunBatch runs independent calls, each atomically, and those on one slot in order.
	// The calls share one round trip or disk sync.
	RunBatch(ctx context.Context, calls []Call) []Result
	// Slot returns the key's slot. All keys of a Call must have the same slot.
	Slot(key string) int
	// Now estimates what TIME would return to a script, without a round trip.
	Now() time.Time
	// HasCapacity reports whether a write to a key of the [Usage] family stays
	// within the memory reserved for limiter state. Run does not enforce this
	// bound. A store with more than one slot always reports true.
	HasCapacity(usageKey string) bool
	// ScanUsage calls visit with the keys of the [Usage] family, a page at a
	// time, until it returns an error. A key that exists throughout the scan is
	// visited at least once.
	ScanUsage(ctx context.Context, visit func(keys []string) error) error
}

// Call is one run of a script.
type Call struct {
	Script *Script
	// Keys lists every key that the script touches. See [Key].
	Keys []string
	Args []string
	// NoSync returns without waiting for the disk or a replica. Otherwise a
	// call returns only when what it wrote would survive a crash and, on the
	// embedded store, what it read would too.
	NoSync bool
}

// Result is the outcome of one call in a batch.
type Result struct {
	Value reply.Value
	Err   error
}

// Data runs users' own commands, EVAL among them.
type Data interface {
	// Do returns one reply for each command, in the shapes of RESP2. A command
	// that fails gives a reply of [reply.KindError]; so do blocking and
	// connection commands, which are rejected by name. An atomic batch that is
	// rejected before it runs returns a [reply.Error].
	Do(ctx context.Context, batch Batch) ([]reply.Value, error)
	// Scan returns one page of a database's keys, as SCAN does, and the next cursor, which
	// is empty at the end.
	Scan(ctx context.Context, query ScanQuery) (keys []string, next string, err error)
}

// NewConnectionRequiredError returns the error with which [Data] rejects a blocking or
// connection command.
func NewConnectionRequiredError(command string) reply.Error {
	return reply.Error("ERR '" + command + "' blocks or belongs to a connection, so it is only available over RESP")
}

// Batch is a list of commands for one database.
type Batch struct {
	DB       int
	Commands [][]string
	// Atomic runs the commands as MULTI and EXEC would.
	Atomic bool
	// ReadOnly rejects commands and scripts that may write.
	ReadOnly bool
	// Admin permits FLUSHALL, FLUSHDB, SWAPDB and CONFIG, in scripts too.
	Admin bool
	// ReserveReplies, unless it is nil, is called by the embedded store with the
	// size of the replies as they grow. If it returns false, the current reply
	// becomes [reply.ErrTooLarge], and later commands are not run.
	ReserveReplies func(size int) bool
}

// ScanQuery selects keys. Empty fields select everything, from the start.
type ScanQuery struct {
	DB     int
	Cursor string
	Match  string
	Type   string
	// Count is a hint of how many keys to examine.
	Count int
	// ReserveReplies is as in [Batch].
	ReserveReplies func(size int) bool
}
