package zset

import (
	"math"

	"github.com/tollboard/tollboard/engine/internal/skiplist"
)

// Builder constructs a large Set from sorted entries, much faster than repeated calls of
// Put. The zero Builder is ready to use.
type Builder struct {
	list skiplist.Builder
}

// Add copies an entry. It returns false and adds nothing unless the entry sorts after the
// previous one. A duplicate member keeps its later score.
func (b *Builder) Add(member string, score float64) (inOrder bool) { return b.list.Add(score, member) }

// Build returns the Set and empties b. For exemptTies, see [Limits].
func (b *Builder) Build(exemptTies bool) *Set {
	s := &Set{list: b.list.Build(), commonScore: math.NaN()}
	if exemptTies && s.Len() > 0 {
		_, lowest := s.At(0)
		if _, highest := s.At(s.Len() - 1); lowest == highest {
			s.commonScore = lowest
			return s
		}
	}
	s.buildScoreIndex()
	return s
}

// Entry is a member with its score.
type Entry struct {
	Member string
	Score  float64
}

// Collect returns the Set that calling Put for each entry would produce. entries must be
// distinct and sorted.
func Collect(entries []Entry, limits Limits) *Set {
	if len(entries) <= limits.Entries {
		s := new(Set)
		for _, e := range entries {
			s.Put(e.Member, e.Score, limits)
		}
		return s
	}
	var b Builder
	for _, e := range entries {
		b.Add(e.Member, e.Score)
	}
	return b.Build(limits.ExemptTies)
}
