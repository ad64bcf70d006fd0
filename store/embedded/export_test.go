package embedded

import "github.com/tollboard/tollboard/engine/journal"

// OpenOn is Open on a simulated directory, whose crash does not end the process.
func OpenOn(dir journal.Dir, opts Options) (*Store, error) {
	opts.reservedBytes, opts.onFailure = 4<<10, func(error) {}
	return openOnDir(dir, opts)
}

// OpenWithDefaultReserve is Open on a simulated directory.
var OpenWithDefaultReserve = openOnDir
