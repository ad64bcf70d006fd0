// Package packedscore encodes a sorted set's score in a variable number of bytes.
//
// Most scores are integers, and often close to one another, as timestamps are. Such a score
// is stored as its offset from an origin, in up to seven bytes. Any other score is stored as
// an eight-byte float64.
package packedscore

import (
	"math"
	"math/bits"
)

// MaxWidth is the maximum length of an encoded score in bytes.
const MaxWidth = 8

// Origin is the integer that scores are encoded relative to.
type Origin int64

// ChooseOrigin returns an origin that gives values close to score a short encoding.
func ChooseOrigin(score float64) Origin {
	if n, ok := convertToInteger(score); ok {
		return Origin(n)
	}
	return 0
}

// Pack returns a word whose width least significant bytes hold score.
func (o Origin) Pack(score float64) (word uint64, width int) {
	n, ok := convertToInteger(score)
	if !ok {
		return math.Float64bits(score), MaxWidth
	}
	if n -= int64(o); n == 0 {
		return 0, 0
	}
	return uint64(n), bits.Len64(uint64(n^n>>63))/8 + 1
}

// Unpack is the inverse of Pack. It ignores the bytes of word above width.
func (o Origin) Unpack(word uint64, width int) float64 {
	if width == MaxWidth {
		return math.Float64frombits(word)
	}
	unused := uint(64 - 8*width)
	return float64(int64(word<<unused)>>unused + int64(o))
}

// convertToInteger rejects fractions, negative zero, and values whose offset might need eight bytes.
func convertToInteger(score float64) (n int64, ok bool) {
	n = int64(score)
	return n, math.Abs(score) <= 1<<53 && math.Float64bits(float64(n)) == math.Float64bits(score)
}
