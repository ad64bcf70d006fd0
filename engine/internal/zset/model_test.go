package zset_test

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/internal/zset"
)

type entry struct {
	member string
	score  float64
}

// model is a sorted set as a sorted slice.
type model []entry

func (m *model) putEntry(e entry) {
	m.removeMember(e.member)
	i, _ := slices.BinarySearchFunc(*m, e, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(a.member, b.member))
	})
	*m = slices.Insert(*m, i, e)
}

func (m *model) removeMember(member string) {
	*m = slices.DeleteFunc(*m, func(e entry) bool { return e.member == member })
}

func (m *model) findMember(member string) (rank int, score float64, ok bool) {
	if rank = slices.IndexFunc(*m, func(e entry) bool { return e.member == member }); rank < 0 {
		return 0, 0, false
	}
	return rank, (*m)[rank].score, true
}

func (m *model) countMatches(matches func(entry) bool) (n int) {
	for _, e := range *m {
		if matches(e) {
			n++
		}
	}
	return n
}

func collectEntries(entries iter.Seq2[[]byte, float64]) (all model) {
	for member, score := range entries {
		all = append(all, entry{string(member), score})
	}
	return all
}

// A workload generates the entry for each step of a simulation.
type workload struct {
	generateEntry  func(rng *rand.Rand, step int) entry
	membersInOrder bool
}

var workloads = map[string]workload{
	"random scores": {generateEntry: func(rng *rand.Rand, _ int) entry {
		return entry{strconv.Itoa(rng.IntN(1500)), rng.NormFloat64()}
	}},
	"few and extreme scores": {generateEntry: func(rng *rand.Rand, _ int) entry {
		scores := []float64{math.Inf(-1), -math.MaxFloat64, -1, math.Copysign(0, -1), 0, 5e-324, 1, 1 << 53, math.MaxFloat64, math.Inf(1)}
		return entry{strings.Repeat("\x00", rng.IntN(3)) + strconv.Itoa(rng.IntN(500))[1:], scores[rng.IntN(len(scores))]}
	}},
	"equal scores and shared prefixes": {membersInOrder: true, generateEntry: func(rng *rand.Rand, _ int) entry {
		return entry{strings.Repeat("p", 50) + strconv.Itoa(rng.IntN(1500)), 7}
	}},
	"ascending": {membersInOrder: true, generateEntry: func(rng *rand.Rand, step int) entry {
		n := step + rng.IntN(3)
		return entry{fmt.Sprintf("%020d", n), float64(n / 3)}
	}},
	"descending": {generateEntry: func(rng *rand.Rand, step int) entry {
		return entry{strconv.Itoa(step + rng.IntN(3)), -float64(step)}
	}},
	"members longer than a block": {membersInOrder: true, generateEntry: func(rng *rand.Rand, _ int) entry {
		lengths := []int{0, 1, 10, 100, 900, 1990, 4100, 70_000}
		return entry{strconv.Itoa(rng.IntN(15)) + strings.Repeat("x", lengths[rng.IntN(len(lengths))]), 0}
	}},
}

func TestAgainstModel(t *testing.T) {
	encodings := map[string]zset.Limits{
		"listpack": {Entries: math.MaxInt, Value: math.MaxInt}, "skiplist": {}, "converting": defaults,
		"exempting ties": {Entries: 8, Value: 64, ExemptTies: true},
	}
	for encoding, limits := range encodings {
		for name, w := range workloads {
			t.Run(encoding+"/"+name, func(t *testing.T) { runSimulation(t, w, limits) })
		}
	}
}

// runSimulation grows a set and drains it, twice.
func runSimulation(t *testing.T, w workload, limits zset.Limits) {
	const steps = 4000
	rng := rand.New(rand.NewPCG(1, 2))
	set, expected := new(zset.Set), model{}
	for step := range steps {
		e := w.generateEntry(rng, step)
		draining := step%(steps/2) > steps/3
		if len(expected) > 0 && (draining || rng.IntN(8) == 0) {
			e.member = expected[rng.IntN(len(expected))].member
		}
		compareReads(t, set, expected, e, w.membersInOrder)

		_, expectedOld, expectedExisted := expected.findMember(e.member)
		old, existed := expectedOld, expectedExisted
		switch action := rng.IntN(200); {
		case action == 0 || draining && action < 4:
			rank := rng.IntN(len(expected)+1) * rng.IntN(2)
			count := min(rng.IntN(150), len(expected)-rank)
			set.RemoveRange(rank, count)
			expected = slices.Delete(expected, rank, rank+count)
		case action < 20 || draining || existed && w.membersInOrder:
			if old, existed = set.Score(e.member); existed {
				set.Remove(e.member, old)
			}
			expected.removeMember(e.member)
		default:
			old, existed = set.Put(e.member, e.score, limits)
			expected.putEntry(e)
		}
		require.True(t, old == expectedOld && existed == expectedExisted, "step %d", step)

		if step%50 == 0 {
			clone := set.Clone()
			set.RemoveRange(0, set.Len()/2)
			require.NoError(t, set.Check())
			set = clone
			compareContents(t, set, expected, rng.IntN(len(expected)+1))
		}
	}
}

func compareReads(t *testing.T, set *zset.Set, expected model, e entry, membersInOrder bool) {
	require.Equal(t, len(expected), set.Len())
	expectedRank, expectedScore, expectedOK := expected.findMember(e.member)
	rank, score, ok := set.Rank(e.member)
	require.True(t, rank == expectedRank && score == expectedScore && ok == expectedOK, "rank of %.80q", e.member)
	if ok {
		member, score := set.At(rank)
		require.Equal(t, expected[rank].member, string(member))
		require.Equal(t, expectedScore, score)
	}
	require.Equal(t, expected.countMatches(func(o entry) bool { return o.score < e.score }), set.CountByScore(e.score, false))
	require.Equal(t, expected.countMatches(func(o entry) bool { return o.score <= e.score }), set.CountByScore(e.score, true))
	if membersInOrder {
		require.Equal(t, expected.countMatches(func(o entry) bool { return o.member < e.member }), set.CountByMember(e.member, false))
		require.Equal(t, expected.countMatches(func(o entry) bool { return o.member <= e.member }), set.CountByMember(e.member, true))
	}
}

func compareContents(t *testing.T, set *zset.Set, expected model, pivot int) {
	require.NoError(t, set.Check())
	actual := collectEntries(set.Descend(pivot - 1))
	slices.Reverse(actual)
	require.True(t, slices.Equal(expected, append(actual, collectEntries(set.Ascend(pivot))...)), "order around rank %d", pivot)

	scanned := map[string]float64{}
	visit := func(member []byte, score float64) { scanned[string(member)] = score }
	for cursor := set.Scan(0, visit); cursor != 0; {
		cursor = set.Scan(cursor, visit)
	}
	require.Len(t, scanned, len(expected))
	require.Equal(t, len(expected), expected.countMatches(func(e entry) bool { return scanned[e.member] == e.score }))
}
