package limits

// Bounds on the work of one call. Each limit that it evaluates counts as
// [LimitWork]. A [SlidingWindow] or [Concurrency] limit adds its cost,
// because it stores one entry for each unit of cost.
const (
	// LimitWork is the work of evaluating one limit, relative to storing one entry.
	LimitWork = 2
	// MaxRequestWork bounds a request, which runs atomically and so delays other
	// keys for as long as it takes.
	MaxRequestWork = 5_000
	// MaxBatchWork bounds all requests of a batch together.
	MaxBatchWork = 30_000
)

// maxPipelinedWork is the work after which a batch waits for the store's
// responses, so that other callers' requests are served in between.
const maxPipelinedWork = 768

// GetWork returns the units of work of evaluating a limit at a cost. The limit
// must have its defaults, as those of [PreparedPolicy.ListLimits] do.
func (l *Limit) GetWork(cost int64) int64 {
	if l.usesLog() {
		return LimitWork + cost
	}
	return LimitWork
}

// ValidateWork returns an [ErrInvalidRequest] error for field if work exceeds maxWork.
func ValidateWork(field string, work, maxWork int64) error {
	if work <= maxWork {
		return nil
	}
	return newInvalidError("%s: total work must be at most %d, got at least %d; each limit of each check counts as %d, "+
		"and a sliding-window or concurrency limit adds its cost", field, maxWork, work, LimitWork)
}
