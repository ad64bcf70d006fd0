package zset_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/internal/zset"
)

var defaults = zset.Limits{Entries: 128, Value: 64}

func TestEncodingFollowsLimits(t *testing.T) {
	var many, long zset.Set
	for i := range defaults.Entries {
		many.Put(strconv.Itoa(i), 0, defaults)
	}
	many.Put("0", 1, defaults)
	long.Put(strings.Repeat("x", defaults.Value), 0, defaults)
	assert.Equal(t, "listpack", many.Encoding())
	assert.Equal(t, "listpack", long.Encoding())

	many.Put("one more", 0, defaults)
	many.RemoveRange(0, 100)
	long.Put(strings.Repeat("x", defaults.Value+1), 0, defaults)
	assert.Equal(t, "skiplist", many.Encoding())
	assert.Equal(t, "skiplist", long.Encoding())
}

func TestTiesNeedNoTableUntilAScoreDiffers(t *testing.T) {
	const n = 10_000
	limits := zset.Limits{Entries: 128, Value: 64, ExemptTies: true}
	var set zset.Set
	for i := range n {
		set.Put(strconv.Itoa(i), 7, limits)
	}
	tied := set.Size()
	old, existed := set.Put("5", 8, limits)
	assert.True(t, existed && old == 7)
	assert.Less(t, tied, set.Size()*2/3)
	assert.Equal(t, n, set.Len())
	require.NoError(t, set.Check())
}

func TestABuiltSetKeepsTheLaterScoreOfARepeatedMember(t *testing.T) {
	for _, exemptTies := range []bool{false, true} {
		for _, scores := range []int{1, 2} {
			var b zset.Builder
			for i := range 1000 * scores {
				require.True(t, b.Add(fmt.Sprintf("%03d", i%1000), float64(1+i/1000)))
			}
			assert.False(t, b.Add("000", 1), "out of order")
			set := b.Build(exemptTies)
			require.NoError(t, set.Check())
			rank, score, _ := set.Rank("500")
			assert.Equal(t, []int{1000, 500, scores}, []int{set.Len(), rank, int(score)})
		}
	}
}

func TestSlidingWindowIsSmallAndDoesNotAllocate(t *testing.T) {
	var window zset.Set
	now := int64(1_800_000_000_000)
	hit := func() {
		now++
		window.RemoveRange(0, window.CountByScore(float64(now-100), true))
		window.Put(string(strconv.AppendInt(make([]byte, 0, 8), now%10_000, 10)), float64(now), defaults)
	}
	for range 20_000 {
		hit()
	}
	assert.Equal(t, 100, window.Len())
	assert.Less(t, window.Size(), 1400)
	assert.Zero(t, testing.AllocsPerRun(1000, hit))
}

func TestLargeSetIsCompact(t *testing.T) {
	const n = 100_000
	set, _ := buildSet(n, "player:", randomScore)
	assert.Less(t, set.Size()/n, 65)
	set.RemoveRange(10, n-20)
	assert.Less(t, set.Size(), n)
}

func randomScore() float64 { return float64(rand.IntN(1e9)) }

func buildSet(n int, prefix string, score func() float64) (set *zset.Set, member func() string) {
	set = new(zset.Set)
	var all strings.Builder
	for _, i := range rand.Perm(n) {
		name := fmt.Sprintf("%s%07d", prefix, i)
		set.Put(name, score(), defaults)
		all.WriteString(name)
	}
	// Reading the names in turn keeps the benchmark's own cache misses out.
	names, width, next := all.String(), all.Len()/n, 0
	return set, func() string {
		next = (next + 1) % n
		return names[next*width:][:width]
	}
}

func BenchmarkMillion(b *testing.B) {
	const n = 1_000_000
	run := func(name, prefix string, score func() float64) {
		b.Run(name, func(b *testing.B) {
			set, member := buildSet(n, prefix, score)
			b.Run("Rank", func(b *testing.B) {
				for b.Loop() {
					set.Rank(member())
				}
			})
			b.Run("Put", func(b *testing.B) {
				for b.Loop() {
					set.Put(member(), score(), defaults)
				}
				b.ReportMetric(float64(set.Size())/n, "B/member")
			})
		})
	}
	run("scores", "player:", randomScore)
	run("prefixes", strings.Repeat("p", 30), func() float64 { return 0 })
}

func Example() {
	var board zset.Set
	limits := zset.Limits{Entries: 128, Value: 64}
	board.Put("ada", 30, limits)
	board.Put("bo", 10, limits)
	board.Put("cy", 20, limits)
	for member, score := range board.Descend(board.Len() - 1) {
		fmt.Println(string(member), score)
	}
	// Output:
	// ada 30
	// cy 20
	// bo 10
}
