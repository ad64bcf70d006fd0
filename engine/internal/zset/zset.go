// Package zset is the sorted set: distinct members, in order of score and then
// of bytes.
//
// Both encodings store their entries in a [skiplist.List], so order, rank and range are
// implemented once. A small set, the "listpack", is only that list: usually one packed
// block, in which a member is found by scanning one byte per entry. A set that exceeds its
// [Limits] converts permanently to a "skiplist" by adding a hash table from member to score.
package zset

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"unsafe"

	"github.com/tollboard/tollboard/engine/internal/dict"
	"github.com/tollboard/tollboard/engine/internal/packedscore"
	"github.com/tollboard/tollboard/engine/internal/skiplist"
)

// Limits holds the thresholds above which a set builds its hash table.
type Limits struct {
	// Entries and Value are the maximum member count and member length of a small set.
	Entries, Value int
	// ExemptTies omits the hash table at any size while all scores are equal, since the list can
	// then be searched by member. That halves memory usage, but Scan visits all members in one
	// call, and a second distinct score builds the entire table at once.
	ExemptTies bool
}

// Set is a sorted set, ranked from 0. Scores must not be NaN. It copies its inputs. Returned
// slices alias internal storage and are valid until the next write. Reads do not modify it.
// The zero Set is empty and ready to use.
type Set struct {
	scores *dict.Dict // Nil while the set is small.
	list   skiplist.List
	// commonScore is the only score that the members have had, or NaN if there were several.
	commonScore float64
}

// Len returns the number of members.
func (s *Set) Len() int { return s.list.Len() }

// Encoding returns the name that OBJECT ENCODING reports.
func (s *Set) Encoding() string {
	if s.scores == nil {
		return "listpack"
	}
	return "skiplist"
}

// Size returns the memory usage of the set in bytes.
func (s *Set) Size() int {
	size := int(unsafe.Sizeof(*s)) + s.list.Size()
	if s.scores != nil {
		size += int(unsafe.Sizeof(*s.scores)) + s.scores.Size()
	}
	return size
}

// Score returns the score of member.
func (s *Set) Score(member string) (float64, bool) {
	switch {
	case s.scores != nil:
		value, ok := s.scores.Get(member)
		return decodeScore(value), ok
	case math.IsNaN(s.commonScore):
		return s.list.Find(member)
	case s.list.Has(s.commonScore, member):
		return s.commonScore, true
	default:
		return 0, false
	}
}

// Rank returns the rank and score of member.
func (s *Set) Rank(member string) (rank int, score float64, ok bool) {
	if score, ok = s.Score(member); !ok {
		return 0, 0, false
	}
	return s.list.Rank(score, member), score, true
}

// Prefetch loads the buckets of up to [dict.PrefetchLen] members into the CPU cache.
func (s *Set) Prefetch(members []string) {
	if s.scores != nil {
		s.scores.Prefetch(members)
	}
}

// Warm loads a small set into the CPU cache.
func (s *Set) Warm() { s.list.Warm() }

// At returns the member at rank, which must be in range, and its score.
func (s *Set) At(rank int) (member []byte, score float64) { return s.list.At(rank) }

// Random returns a uniformly random member and its score. s must not be empty.
func (s *Set) Random() (member []byte, score float64) { return s.At(rand.IntN(s.Len())) }

// Ascend yields members and scores from rank to the last.
func (s *Set) Ascend(rank int) iter.Seq2[[]byte, float64] { return s.list.Ascend(rank) }

// Descend yields members and scores from rank, which must be below Len, to the first.
func (s *Set) Descend(rank int) iter.Seq2[[]byte, float64] { return s.list.Descend(rank) }

// Scan visits some members and returns the cursor for the next call. A scan starts and ends
// at cursor 0, and visits every member that is present throughout.
func (s *Set) Scan(cursor uint64, visit func(member []byte, score float64)) uint64 {
	if s.scores != nil {
		return s.scores.Scan(cursor, func(member, value []byte) { visit(member, decodeScore(value)) })
	}
	for member, score := range s.Ascend(0) {
		visit(member, score)
	}
	return 0
}

// Put sets the score of member, and returns its previous score and whether it existed.
func (s *Set) Put(member string, score float64, limits Limits) (old float64, existed bool) {
	if s.scores == nil {
		old, existed = s.Score(member)
		if s.convertIfNeeded(member, score, existed, limits); s.scores == nil {
			score = normalizeZero(score)
		}
	}
	if s.scores != nil {
		old, existed = s.swapScore(member, score)
	}
	if existed {
		if old == score {
			return old, true
		}
		s.list.Remove(old, member)
	}
	s.list.Insert(score, member)
	return old, existed
}

// convertIfNeeded updates commonScore for a member's new score, and builds the hash table if
// the set would exceed limits.
func (s *Set) convertIfNeeded(member string, score float64, existed bool, limits Limits) {
	if s.Len() == 0 {
		s.commonScore = normalizeZero(score)
	} else if score != s.commonScore {
		s.commonScore = math.NaN()
	}
	exceedsLimits := !existed && (s.Len() >= limits.Entries || len(member) > limits.Value)
	if limits.ExemptTies {
		exceedsLimits = math.IsNaN(s.commonScore) && (exceedsLimits || s.Len() > limits.Entries)
	}
	if exceedsLimits {
		s.buildScoreIndex()
	}
}

// Remove removes member, which must be in the set with this score.
func (s *Set) Remove(member string, score float64) {
	if s.scores != nil {
		s.scores.Delete(member)
	}
	s.list.Remove(score, member)
}

// RemoveRange removes count members, starting at rank. They must be in range.
func (s *Set) RemoveRange(rank, count int) {
	if s.scores != nil {
		left := count
		for member := range s.Ascend(rank) {
			if left--; left < 0 {
				break
			}
			s.scores.DeleteBytes(member)
		}
	}
	s.list.RemoveRange(rank, count)
}

// Clone returns an independent copy in the same encoding.
func (s *Set) Clone() *Set {
	clone := &Set{list: s.list.Clone(), commonScore: s.commonScore}
	if s.scores != nil {
		clone.scores = s.scores.Clone()
	}
	return clone
}

// Check returns the first violated invariant, or nil. It reads the entire set.
func (s *Set) Check() error {
	if err := s.list.Check(); err != nil {
		return err
	}
	for member, score := range s.Ascend(0) {
		if found, ok := s.Score(string(member)); !ok || math.Float64bits(found) != math.Float64bits(score) {
			return fmt.Errorf("zset: %q is ranked at %v, but Score returns %v, %t", member, score, found, ok)
		}
	}
	if s.scores == nil {
		return nil
	}
	if s.scores.Len() != s.Len() {
		return fmt.Errorf("zset: %d scores for %d members", s.scores.Len(), s.Len())
	}
	return s.scores.Check()
}

// buildScoreIndex converts the set to the skiplist encoding. A member that was added to a
// [Builder] twice keeps its later score.
func (s *Set) buildScoreIndex() {
	var scores dict.Builder
	var buffer [packedscore.MaxWidth]byte
	for member, score := range s.Ascend(0) {
		scores.AddBytes(member, encodeScore(&buffer, score))
	}
	s.scores = scores.Build(func(member, score []byte) { s.list.Remove(decodeScore(score), string(member)) })
}

// swapScore stores score in the table, unless an equal one is there.
func (s *Set) swapScore(member string, score float64) (old float64, existed bool) {
	var buffer [packedscore.MaxWidth]byte
	encoded := encodeScore(&buffer, score)
	value, existed := s.scores.Get(member)
	switch old = decodeScore(value); {
	case !existed || old != score && len(value) != len(encoded):
		s.scores.Set(member, encoded)
	case old != score:
		copy(value, encoded)
	}
	return old, existed
}

// normalizeZero converts -0 to 0: as in Redis, the listpack encoding has no negative zero.
func normalizeZero(score float64) float64 {
	if score == 0 {
		return 0
	}
	return score
}

func encodeScore(buffer *[packedscore.MaxWidth]byte, score float64) []byte {
	word, width := packedscore.Origin(0).Pack(score)
	binary.LittleEndian.PutUint64(buffer[:], word)
	return buffer[:width]
}

func decodeScore(value []byte) float64 {
	var word uint64
	for i, b := range value {
		word |= uint64(b) << (8 * i)
	}
	return packedscore.Origin(0).Unpack(word, len(value))
}
