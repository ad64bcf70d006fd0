package zset

import (
	"math"

	"github.com/tollboard/tollboard/engine/internal/skiplist"
)

// CountByScore returns the number of members whose score is below the given
// one, or at most that if inclusive. It is the rank at which a range of scores
// begins or ends.
func (s *Set) CountByScore(score float64, inclusive bool) int {
	if inclusive {
		if math.IsInf(score, 1) {
			return s.Len()
		}
		score = math.Nextafter(score, math.Inf(1))
	}
	if math.IsInf(score, -1) {
		return 0
	}
	rank, _ := s.list.Search(score, "")
	return rank
}

// CountByMember is [Set.CountByScore] for a range of members. The result is defined only if
// the members are sorted, as they are when all scores are equal.
func (s *Set) CountByMember(member string, inclusive bool) int {
	rank, found := s.list.Search(skiplist.AnyScore(), member)
	if found && inclusive {
		rank++
	}
	return rank
}

// FindLexRank returns the rank at which a range of members begins or, with isEnd,
// before which it ends. isValid is false unless bound is "-", "+", or a member after
// "[" or "(".
func (s *Set) FindLexRank(bound string, isEnd bool) (rank int, isValid bool) {
	switch {
	case bound == "-":
		return 0, true
	case bound == "+":
		return s.Len(), true
	case bound != "" && (bound[0] == '[' || bound[0] == '('):
		return s.CountByMember(bound[1:], isEnd == (bound[0] == '[')), true
	}
	return 0, false
}
