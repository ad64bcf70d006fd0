package quicklist

import (
	"math/bits"

	"github.com/tollboard/tollboard/internal/number"
)

// Fill bounds a node, as list-max-listpack-size does in Redis: -1 to -5 allow
// 4, 8, 16, 32 or 64 KB, and a positive Fill allows that many values in 8 KB.
type Fill int

// Fits reports whether count values with a total of encodedSize bytes fit in one node.
func (f Fill) Fits(count, encodedSize int) bool {
	encodedSize += listpackOverhead
	if f >= 0 {
		return count <= max(int(f), 1) && encodedSize <= 8<<10
	}
	return encodedSize <= 2<<10<<-max(f, -5)
}

// FitsInHalf reports whether such a node would be at most half full.
func (f Fill) FitsInHalf(count, encodedSize int) bool {
	return f.Fits(2*count, 2*encodedSize+listpackOverhead)
}

// listpackOverhead is the header and terminator of a listpack in Redis.
const listpackOverhead = 7

// computeEncodedSize returns the size of value in a Redis listpack, which encodes integers
// in binary. Measuring nodes that way makes a list change encoding at the same length as in
// Redis, while values are stored as text that can be returned without formatting.
func computeEncodedSize[T string | []byte](value T) int {
	if n, ok := number.ParseInt(value); ok {
		switch width := bits.Len64(uint64(n^n>>63)) + 1; {
		case 0 <= n && n < 128:
			return 2
		case width <= 13:
			return 3
		case width <= 32:
			return 2 + (width+7)/8
		default:
			return 10
		}
	}
	n := len(value) + 1
	if len(value) >= 1<<12 {
		n += 4
	} else if len(value) >= 1<<6 {
		n++
	}
	return n + (bits.Len(uint(n))+6)/7
}
