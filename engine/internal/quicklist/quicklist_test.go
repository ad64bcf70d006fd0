package quicklist_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/internal/quicklist"
)

// Package list compares the values with a model; these tests check the node structure.

func Example() {
	var l quicklist.List
	for _, v := range []string{"a", "b", "c"} {
		l.Insert(l.Len(), v, 2)
	}
	fmt.Println(l.NodeCount(), string(l.At(2)))
	// Output: 2 c
}

func buildList(n int, fill quicklist.Fill) *quicklist.List {
	l := new(quicklist.List)
	for i := range n {
		l.Insert(i, "value", fill)
	}
	return l
}

func TestPushesFillEachNode(t *testing.T) {
	l := buildList(1000, 10)
	for range 1000 {
		l.Insert(0, "value", 10)
	}
	require.Equal(t, 200, l.NodeCount())
	require.NoError(t, l.Check())
}

func TestRemovalsMergeUnderfullNodes(t *testing.T) {
	l := buildList(10_000, 100)
	for i := range 100 {
		l.RemoveRange(i, 99, 100)
	}
	require.LessOrEqual(t, l.NodeCount(), 4)
	require.NoError(t, l.Check())
}

func TestInsertionsAtOneIndexDoNotFragmentNodes(t *testing.T) {
	for _, index := range []func(length int) int{
		func(int) int { return 1 },
		func(length int) int { return length / 2 },
		func(length int) int { return length - 1 },
	} {
		l := buildList(100, 100)
		for range 9900 {
			l.Insert(index(l.Len()), "value", 100)
		}
		require.LessOrEqual(t, l.NodeCount(), 400)
		require.NoError(t, l.Check())
	}
}

func TestAHugeValueGetsItsOwnNode(t *testing.T) {
	l := buildList(10, -2)
	l.Insert(5, strings.Repeat("x", 1<<20), -2)
	require.Equal(t, 3, l.NodeCount())
	require.Less(t, l.Size(), 1<<20+32<<10)
}

func TestCloneCopiesNoValues(t *testing.T) {
	l := buildList(100_000, -2)
	allocations := testing.AllocsPerRun(1, func() { l.Clone() })
	require.LessOrEqual(t, int(allocations), l.NodeCount()+1)
}
