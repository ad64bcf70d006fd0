// Package cpucache loads memory into the CPU cache before it is used.
package cpucache

import "runtime"

// LineSize is the size of a CPU cache line in bytes.
const LineSize = 64

// Prefetch reads one byte of each cache line in the first limit bytes of b. The
// CPU overlaps these loads, whereas a search would incur one miss at a time.
func Prefetch(b []byte, limit int) {
	if b = b[:min(len(b), limit)]; len(b) == 0 {
		return
	}
	sum := b[len(b)-1]
	for i := 0; i < len(b); i += LineSize {
		sum += b[i]
	}
	runtime.KeepAlive(sum)
}
