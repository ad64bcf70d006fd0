package engine

import (
	"errors"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/engine/internal/stringarena"
	"github.com/tollboard/tollboard/engine/internal/zset"
	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
)

// A range of scores or members is turned into a range of ranks first. Counting,
// skipping to an offset and removing then work alike for all three, and none iterates
// over members that it does not need.

// scoreOrder is the direction in which a command goes through a sorted set.
type scoreOrder bool

const (
	ascending  scoreOrder = false
	descending scoreOrder = true
)

// visitMembers visits count members from rank first upwards, in this order.
func (o scoreOrder) visitMembers(z *zset.Set, first, count int, visit func(member []byte, score float64)) {
	if count == 0 {
		return
	}
	step := func(member []byte, score float64) bool {
		visit(member, score)
		count--
		return count > 0
	}
	if o == descending {
		z.Descend(first + count - 1)(step)
	} else {
		z.Ascend(first)(step)
	}
}

// rangeKind is what the two ends of a range are.
type rangeKind uint8

const (
	byRank rangeKind = iota
	byScore
	byLex
)

// openRange finds the ranks from low to high in the sorted set at key. As in Redis,
// a bad range is reported before a key of the wrong type.
func (k rangeKind) openRange(c *Call, key, low, high string) (z keyspace.SortedSetHandle, first, count int, err error) {
	z, openErr := c.Tx.SortedSet(key)
	if k == byRank {
		start, stop, err := parseInts(low, high)
		if err != nil {
			return z, 0, 0, err
		}
		first, count = keyspace.ClampRange(start, stop, z.Len())
		return z, first, count, openErr
	}

	rankOf := findScoreRank
	if k == byLex {
		rankOf = findMemberRank
	}
	if first, err = rankOf(z.Set, low, false); err != nil {
		return z, 0, 0, err
	}
	end, err := rankOf(z.Set, high, true)
	if err != nil {
		return z, 0, 0, err
	}
	return z, first, max(end-first, 0), openErr
}

// findScoreRank returns the rank at which a range begins, or before which it ends.
func findScoreRank(z *zset.Set, bound string, isEnd bool) (int, error) {
	text, exclusive := strings.CutPrefix(bound, "(")
	score, ok := number.ParseFloat(text)
	if !ok {
		if score, ok = parseLooseBound(text); !ok {
			return 0, reply.Error("ERR min or max is not a float")
		}
	}
	return z.CountByScore(score, isEnd != exclusive), nil
}

// parseLooseBound reads what Redis accepts as a bound but not for a score: no
// text at all, leading space, and numbers too large or too small to hold.
func parseLooseBound(text string) (float64, bool) {
	if text == "" {
		return 0, true
	}
	text = strings.TrimLeft(text, " \t\n\v\f\r")
	if score, ok := number.ParseFloat(text); ok {
		return score, true
	}
	score, err := strconv.ParseFloat(text, 64)
	return score, errors.Is(err, strconv.ErrRange) || err == nil && score == 0
}

// findMemberRank is findScoreRank for a range of members.
func findMemberRank(z *zset.Set, bound string, isEnd bool) (int, error) {
	rank, isValid := z.FindLexRank(bound, isEnd)
	if !isValid {
		return 0, reply.Error("ERR min or max not valid string range item")
	}
	return rank, nil
}

func (k rangeKind) zcount(c *Call) error {
	_, _, count, err := k.openRange(c, c.Args[1], c.Args[2], c.Args[3])
	if err != nil {
		return err
	}
	c.WriteCount(count)
	return nil
}

func (k rangeKind) zremrange(c *Call) error {
	z, first, count, err := k.openRange(c, c.Args[1], c.Args[2], c.Args[3])
	if err != nil {
		return err
	}
	z.RemoveRange(first, count)
	c.WriteCount(count)
	return nil
}

// rangeQuery is one call of ZRANGE or a variant.
type rangeQuery struct {
	kind  rangeKind
	order scoreOrder
	// fixed is set if the command's name gives the kind and the order.
	fixed, store, withScores bool
	offset, limit            int64
}

func newRangeHandler(kind rangeKind, order scoreOrder) func(*Call) error {
	return rangeQuery{kind: kind, order: order, fixed: true}.zrange
}

func (q *rangeQuery) parseOptions(options []string) (err error) {
	for q.limit = -1; len(options) > 0; options = options[1:] {
		switch option := options[0]; {
		case isKeyword(option, "withscores") && !q.store:
			q.withScores = true
		case isKeyword(option, "limit") && len(options) >= 3:
			if q.offset, q.limit, err = parseInts(options[1], options[2]); err != nil {
				return err
			}
			options = options[2:]
		case isKeyword(option, "rev") && !q.fixed && q.order == ascending:
			q.order = descending
		case isKeyword(option, "byscore") && !q.fixed && q.kind == byRank:
			q.kind = byScore
		case isKeyword(option, "bylex") && !q.fixed && q.kind == byRank:
			q.kind = byLex
		default:
			return errSyntax
		}
	}
	switch {
	case q.kind == byRank && q.limit != -1:
		return reply.Error("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	case q.kind == byLex && q.withScores:
		return reply.Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX")
	}
	return nil
}

// openRange finds the ranks that args select: a key, two ends and options.
func (q *rangeQuery) openRange(c *Call, args []string) (set *zset.Set, first, count int, err error) {
	if err := q.parseOptions(args[3:]); err != nil {
		return nil, 0, 0, err
	}
	low, high := args[1], args[2]
	if q.order == descending && q.kind != byRank {
		low, high = high, low
	}
	z, first, count, err := q.kind.openRange(c, args[0], low, high)
	switch {
	case q.kind == byRank && q.order == descending:
		first = z.Len() - first - count
	case q.kind != byRank:
		first, count = q.applyLimit(first, count)
	}
	return z.Set, first, count, err
}

// applyLimit applies LIMIT to a range of ranks.
func (q *rangeQuery) applyLimit(first, total int) (start, count int) {
	if q.offset < 0 || q.offset >= int64(total) {
		return 0, 0
	}
	skipped := int(q.offset)
	count = total - skipped
	if q.limit >= 0 {
		count = int(min(int64(count), q.limit))
	}
	if q.order == descending {
		return first + total - skipped - count, count
	}
	return first + skipped, count
}

func (q rangeQuery) zrange(c *Call) error {
	z, first, count, err := q.openRange(c, c.Args[1:])
	if err != nil {
		return err
	}
	c.beginMembers(count, q.withScores)
	q.order.visitMembers(z, first, count, func(member []byte, score float64) { c.writeMember(member, score, q.withScores) })
	return nil
}

// beginMembers starts an array for n calls of writeMember.
func (c *Call) beginMembers(n int, withScores bool) {
	if withScores {
		c.BeginPairs(n)
	} else {
		c.Array(n)
	}
}

func (c *Call) writeMember(member []byte, score float64, withScore bool) {
	if withScore {
		c.BeginPair()
	}
	c.BulkBytes(member)
	if withScore {
		c.Double(score)
	}
}

func zrangestore(c *Call) error {
	q := rangeQuery{store: true}
	z, first, count, err := q.openRange(c, c.Args[2:])
	if err != nil {
		return err
	}
	var members stringarena.Arena
	selected := make([]zset.Entry, 0, count)
	ascending.visitMembers(z, first, count, func(member []byte, score float64) {
		selected = append(selected, zset.Entry{Member: members.Copy(member), Score: score})
	})
	return storeSorted(c, selected)
}
