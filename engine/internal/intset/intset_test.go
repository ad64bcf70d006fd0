package intset_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tollboard/tollboard/engine/internal/intset"
)

func Example() {
	var s intset.Set
	for _, n := range []int64{7, -70_000, 7e12} {
		s.Add(n)
		fmt.Println(s.Width(), s.At(0))
	}
	// Output:
	// 2 7
	// 4 -70000
	// 8 -70000
}

func TestBehavesLikeASortedMap(t *testing.T) {
	members := rapid.OneOf(rapid.Int64Range(-9, 9), rapid.Int64(), rapid.SampledFrom([]int64{
		math.MinInt16 - 1, math.MinInt16, math.MaxInt16, math.MaxInt16 + 1,
		math.MinInt32 - 1, math.MinInt32, math.MaxInt32, math.MaxInt32 + 1,
	}))
	rapid.Check(t, func(t *rapid.T) {
		var s intset.Set
		model := map[int64]bool{}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				n := members.Draw(t, "member")
				require.Equal(t, model[n], s.Has(n))
				require.Equal(t, !model[n], s.Add(n))
				model[n] = true
			},
			"remove": func(t *rapid.T) {
				n := members.Draw(t, "member")
				require.Equal(t, model[n], s.Remove(n))
				delete(model, n)
			},
			"": func(t *rapid.T) {
				require.NoError(t, s.Check())
				require.Equal(t, len(model), s.Len())
				for i, n := range slices.Sorted(maps.Keys(model)) {
					require.Equal(t, n, s.At(i))
				}
			},
		})
	})
}
