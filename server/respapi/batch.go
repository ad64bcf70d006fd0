package respapi

import (
	"errors"

	"github.com/tollboard/tollboard/engine"
)

var errIncomplete = errors.New("incomplete command")

// readBatch waits for a command, and returns it with the complete commands buffered
// after it, up to [engine.PrefetchLen] in total. The slices are valid until the next
// call.
func (r *reader) readBatch(isUnauthenticated bool) ([][]string, error) {
	clear(r.batch)
	first, err := r.readCommand(isUnauthenticated)
	if err != nil {
		return nil, err
	}
	r.batch = append(r.batch[:0], first)
	for !isUnauthenticated && len(r.batch) < engine.PrefetchLen && r.pending != "" && r.pending[0] == '*' {
		pending, start := r.pending, len(r.args)
		r.isNonBlocking = true
		err := r.readArray(false)
		r.isNonBlocking = false
		if err != nil || len(r.args) == start {
			r.pending = pending // The next batch begins here, and may wait or fail.
			break
		}
		r.batch = append(r.batch, r.args[start:len(r.args):len(r.args)])
	}
	return r.batch, r.reserveMemory(len(r.buffer), 0)
}
