package slab

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIDsAreStableAndReused(t *testing.T) {
	type storedValue struct {
		number uint32
		value  int
	}
	rng := rand.New(rand.NewPCG(1, 0))
	var s Slab[int]
	var live []storedValue
	peakCount := 0
	for step := range 20_000 {
		if addsInFour := []int{3, 1}[step/2000%2]; len(live) == 0 || rng.IntN(4) < addsInFour {
			live = append(live, storedValue{s.Add(step), step})
			peakCount = max(peakCount, len(live))
			continue
		}
		i := rng.IntN(len(live))
		require.Equal(t, live[i].value, *s.At(live[i].number))
		s.Remove(live[i].number)
		live = slices.Delete(live, i, i+1)
	}
	assert.LessOrEqual(t, len(s.pages), peakCount/pageSlots+1)
}

func TestEmptiedPagesAreFreed(t *testing.T) {
	const n = 20 * pageSlots
	inOrder := slices.Sorted(slices.Values(rand.Perm(n)))
	for name, order := range map[string][]int{"in order": inOrder, "shuffled": rand.New(rand.NewPCG(1, 0)).Perm(n)} {
		var s Slab[int]
		for i := range n {
			require.EqualValues(t, i, s.Add(i))
		}
		for _, i := range order {
			s.Remove(uint32(i))
		}
		assert.Len(t, slices.DeleteFunc(s.pages, func(p *page[int]) bool { return p == nil }), 1, name)
	}
}
