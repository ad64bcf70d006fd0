package packedscore_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/engine/internal/packedscore"
)

func TestPackRoundTripsForEveryOrigin(t *testing.T) {
	scores := []float64{0, 0.5, 5e-324, math.MaxFloat64, math.Inf(1)}
	for bit := range 65 {
		power := math.Ldexp(1, bit)
		scores = append(scores, power-1, power, power+1)
	}
	for _, score := range scores {
		scores = append(scores, -score)
	}
	for _, near := range scores {
		origin := packedscore.ChooseOrigin(near)
		for _, score := range scores {
			word, width := origin.Pack(score)
			neighbours := uint64(0xA5A5A5A5A5A5A5A5) << (8 * width)
			actual := origin.Unpack(word&(1<<(8*width)-1)|neighbours, width)
			assert.Equal(t, math.Float64bits(score), math.Float64bits(actual), "%v from %v", score, origin)
		}
	}
}

func TestPackedWidthGrowsWithDistanceFromOrigin(t *testing.T) {
	const now = 1_800_000_000_000
	for score, expected := range map[float64]int{now: 0, now - 128: 1, now + 128: 2, now + 3_600_000: 3, now + 0.5: 8} {
		_, width := packedscore.ChooseOrigin(now).Pack(score)
		assert.Equal(t, expected, width, "%v", score)
	}
}
