package skiplist_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/internal/skiplist"
)

// The zset package compares every operation with a model. These tests add what
// only shows in a list with many levels.

func TestTallListKeepsRanksAsItGrowsAndShrinks(t *testing.T) {
	const n = 30_000
	prefix := strings.Repeat("p", 200)
	name := func(i int) string { return fmt.Sprintf("%s%06d", prefix, i) }
	order := rand.New(rand.NewPCG(3, 4)).Perm(n)

	var list skiplist.List
	for _, i := range order {
		list.Insert(0, name(i))
	}
	require.NoError(t, list.Check())
	for _, i := range order {
		require.Equal(t, i, list.Rank(0, name(i)))
		if i%1000 == 0 {
			rank, found := list.Search(skiplist.AnyScore(), name(i)+"+")
			require.Equal(t, i+1, rank)
			require.False(t, found)
		}
	}

	for _, i := range order {
		if i%100 != 0 {
			list.Remove(0, name(i))
		}
	}
	require.NoError(t, list.Check())
	require.Equal(t, n/100, list.Len())
	for rank := range list.Len() {
		member, _ := list.At(rank)
		require.Equal(t, name(100*rank), string(member))
	}
}

func TestAppendingInOrderFillsBlocks(t *testing.T) {
	const n, packedLen = 50_000, 14 + 3
	var list skiplist.List
	for i := range n {
		list.Insert(0, fmt.Sprintf("%014d", i))
	}
	require.NoError(t, list.Check())
	assert.Less(t, list.Size(), n*packedLen*112/100)
}

func TestAHugeMemberIsNotCopiedForItsNeighbours(t *testing.T) {
	var list skiplist.List
	huge := strings.Repeat("h", 5<<20)
	list.Insert(0, huge)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, score := range []float64{-1, 1, 0, -1, 1} {
		list.Insert(score, "small")
		list.Remove(score, "small")
	}
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(len(huge)))
	require.NoError(t, list.Check())
}

func Example() {
	var list skiplist.List
	list.Insert(20, "bo")
	list.Insert(10, "cy")
	list.Insert(20, "ada")
	fmt.Println(list.Rank(20, "bo"))
	// Output: 2
}
