package compiled

import "github.com/tollboard/tollboard/engine/keyspace"

func (rt *Runtime) openSortedSet(key string) keyspace.SortedSetHandle {
	return mustSucceed(rt.tx.SortedSet(key))
}

// ZAdd is ZADD.
func (rt *Runtime) ZAdd(key string, score float64, member string) float64 {
	z := rt.openSortedSet(key)
	_, existed := z.Put(member, score)
	return countIf(!existed)
}

// ZAddNX is ZADD with NX.
func (rt *Runtime) ZAddNX(key string, score float64, member string) float64 {
	z := rt.openSortedSet(key)
	if _, exists := z.Score(member); exists {
		return 0
	}
	z.Put(member, score)
	return 1
}

// ZRem is ZREM.
func (rt *Runtime) ZRem(key, member string) float64 {
	z := rt.openSortedSet(key)
	return countIf(z.Remove(member))
}

// ZCard is ZCARD.
func (rt *Runtime) ZCard(key string) float64 { return float64(rt.openSortedSet(key).Len()) }

// ZScore is ZSCORE.
func (rt *Runtime) ZScore(key, member string) Optional[float64] {
	score, exists := rt.openSortedSet(key).Score(member)
	return Optional[float64]{score, exists}
}

func findScoreRange(z *keyspace.SortedSetHandle, low, high float64) (first, count int) {
	first = z.CountByScore(low, false)
	return first, max(z.CountByScore(high, true)-first, 0)
}

func findRankRange(z *keyspace.SortedSetHandle, start, stop float64) (first, count int) {
	return keyspace.ClampRange(mustBeInteger(start), mustBeInteger(stop), z.Len())
}

// ZCount is ZCOUNT.
func (rt *Runtime) ZCount(key string, low, high float64) float64 {
	z := rt.openSortedSet(key)
	_, count := findScoreRange(&z, low, high)
	return float64(count)
}

// ZLexCount is ZLEXCOUNT.
func (rt *Runtime) ZLexCount(key, low, high string) float64 {
	z := rt.openSortedSet(key)
	first, isLowValid := z.FindLexRank(low, false)
	end, isHighValid := z.FindLexRank(high, true)
	if !isLowValid || !isHighValid {
		raiseError("min or max not valid string range item")
	}
	return float64(max(end-first, 0))
}

// ZRange is ZRANGE by rank.
func (rt *Runtime) ZRange(key string, start, stop float64) *Array[string] {
	z := rt.openSortedSet(key)
	first, count := findRankRange(&z, start, stop)
	return rt.copyMembers(&z, first, count)
}

// ZRangeByScore is ZRANGE with BYSCORE.
func (rt *Runtime) ZRangeByScore(key string, low, high float64) *Array[string] {
	z := rt.openSortedSet(key)
	first, count := findScoreRange(&z, low, high)
	return rt.copyMembers(&z, first, count)
}

func (rt *Runtime) copyMembers(z *keyspace.SortedSetHandle, first, count int) *Array[string] {
	members := make([]string, 0, count)
	if count > 0 {
		for member := range z.Ascend(first) {
			if members = append(members, rt.CopyString(member)); len(members) == count {
				break
			}
		}
	}
	return NewArray(members...)
}

// ScoredMember is the first two elements of the reply of ZRANGE with WITHSCORES.
type ScoredMember struct {
	Member string
	Score  float64
}

// ZRangeFirst is ZRANGE with WITHSCORES, of which only the first member can be read.
// It raises an error if the range is empty.
func (rt *Runtime) ZRangeFirst(key string, start, stop float64) ScoredMember {
	z := rt.openSortedSet(key)
	first, count := findRankRange(&z, start, stop)
	if count == 0 {
		panic(errIndex)
	}
	member, score := z.At(first)
	return ScoredMember{rt.CopyString(member), score}
}

// ZRemRangeByRank is ZREMRANGEBYRANK.
func (rt *Runtime) ZRemRangeByRank(key string, start, stop float64) float64 {
	z := rt.openSortedSet(key)
	first, count := findRankRange(&z, start, stop)
	z.RemoveRange(first, count)
	return float64(count)
}

// ZRemRangeByScore is ZREMRANGEBYSCORE.
func (rt *Runtime) ZRemRangeByScore(key string, low, high float64) float64 {
	z := rt.openSortedSet(key)
	first, count := findScoreRange(&z, low, high)
	z.RemoveRange(first, count)
	return float64(count)
}
