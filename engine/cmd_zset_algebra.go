package engine

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/engine/internal/set"
	"github.com/tollboard/tollboard/engine/internal/stringarena"
	"github.com/tollboard/tollboard/engine/internal/zset"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
)

// storeSorted replaces the command's first key with entries, and writes their count.
func storeSorted(c *Call, entries []zset.Entry) error {
	c.Tx.PutSortedSet(c.Args[1], zset.Collect(entries, c.Tx.EncodingLimits().SortedSet))
	c.WriteCount(len(entries))
	return nil
}

// scoredSet is what ZUNION and related commands read.
type scoredSet interface {
	Len() int
	Score(member string) (float64, bool)
	allMembers() iter.Seq2[[]byte, float64]
}

type sortedInput struct{ *zset.Set }

func (s sortedInput) allMembers() iter.Seq2[[]byte, float64] { return s.Ascend(0) }

// plainInput is a set, whose members all score 1.
type plainInput struct{ *set.Set }

func (s plainInput) Score(member string) (float64, bool) { return 1, s.Has(member) }

func (s plainInput) allMembers() iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		s.All()(func(member []byte) bool { return yield(member, 1) })
	}
}

type weightedSet struct {
	scoredSet
	weight float64
}

// scoredOperator is a way to combine sorted sets.
type scoredOperator uint8

const (
	scoredUnion scoredOperator = iota
	scoredInter
	scoredDiff
)

// combination is one call of ZUNION, ZINTER, ZDIFF or a variant.
type combination struct {
	operator  scoredOperator
	inputs    []weightedSet
	aggregate func(total, score float64) float64
	stringarena.Arena
}

// Infinity times zero, and opposite infinities added, count as zero.
func zeroIfNaN(score float64) float64 {
	if math.IsNaN(score) {
		return 0
	}
	return score
}

var aggregates = map[string]func(total, score float64) float64{
	"sum": func(total, score float64) float64 { return zeroIfNaN(total + score) },
	"min": func(total, score float64) float64 {
		if score < total {
			return score
		}
		return total
	},
	"max": func(total, score float64) float64 {
		if score > total {
			return score
		}
		return total
	},
}

// openInputs reads a count of keys and opens them. It returns the options that follow.
func (o scoredOperator) openInputs(c *Call, args []string) (combination, []string, error) {
	m := combination{operator: o, aggregate: aggregates["sum"]}
	n, err := parseInt(args[0])
	switch {
	case err != nil:
		return m, nil, err
	case n < 1:
		return m, nil, newErrorf("ERR at least 1 input key is needed for '%s' command", c.Command.Name)
	case n >= int64(len(args)):
		return m, nil, errSyntax
	}
	for _, key := range args[1 : n+1] {
		if z, err := c.Tx.SortedSet(key); err == nil {
			m.inputs = append(m.inputs, weightedSet{sortedInput{z.Set}, 1})
		} else if s, err := c.Tx.Set(key); err == nil {
			m.inputs = append(m.inputs, weightedSet{plainInput{s.Set}, 1})
		} else {
			return m, nil, err
		}
	}
	return m, args[n+1:], nil
}

// computeResult runs the combination that args give, and sorts the result.
func (o scoredOperator) computeResult(c *Call, args []string) (result []zset.Entry, withScores bool, err error) {
	m, options, err := o.openInputs(c, args)
	for err == nil && len(options) > 0 {
		if isKeyword(options[0], "withscores") && !c.Command.Flags.Has(Write) {
			withScores, options = true, options[1:]
		} else {
			options, err = m.parseOption(options)
		}
	}
	if err != nil {
		return nil, false, err
	}
	result = slices.SortedFunc(m.iterateResult(), func(a, b zset.Entry) int {
		if order := cmp.Compare(a.Score, b.Score); order != 0 {
			return order
		}
		return strings.Compare(a.Member, b.Member)
	})
	return result, withScores, nil
}

// parseOption reads WEIGHTS or AGGREGATE, and returns what follows.
func (m *combination) parseOption(options []string) ([]string, error) {
	switch name, values := options[0], options[1:]; {
	case m.operator == scoredDiff:
	case isKeyword(name, "weights") && len(values) >= len(m.inputs):
		for i := range m.inputs {
			weight, ok := number.ParseFloat(values[i])
			if !ok {
				return nil, reply.Error("ERR weight value is not a float")
			}
			m.inputs[i].weight = weight
		}
		return values[len(m.inputs):], nil
	case isKeyword(name, "aggregate") && len(values) >= 1:
		if m.aggregate = aggregates[toLowerASCII(values[0])]; m.aggregate != nil {
			return values[1:], nil
		}
	}
	return nil, errSyntax
}

// iterateResult yields the result, in no order.
func (m *combination) iterateResult() iter.Seq[zset.Entry] {
	if m.operator == scoredDiff {
		return m.yieldDifference
	}
	// An intersection need only iterate over the smallest set. A union adds in the same
	// order, as Redis does, so that sums round alike.
	slices.SortStableFunc(m.inputs, func(a, b weightedSet) int { return a.Len() - b.Len() })
	if m.operator == scoredInter {
		return m.yieldIntersection
	}
	return m.yieldUnion
}

func (m *combination) yieldUnion(yield func(zset.Entry) bool) {
	size := m.inputs[len(m.inputs)-1].Len()
	totals, indexes := make([]zset.Entry, 0, size), make(map[string]int, size)
	for _, input := range m.inputs {
		for member, score := range input.allMembers() {
			score = zeroIfNaN(score * input.weight)
			if i, ok := indexes[string(member)]; ok {
				totals[i].Score = m.aggregate(totals[i].Score, score)
			} else {
				copied := m.Copy(member)
				indexes[copied], totals = len(totals), append(totals, zset.Entry{Member: copied, Score: score})
			}
		}
	}
	slices.Values(totals)(yield)
}

func (m *combination) yieldIntersection(yield func(zset.Entry) bool) {
candidates:
	for member, score := range m.inputs[0].allMembers() {
		candidate := zset.Entry{Member: m.Copy(member), Score: zeroIfNaN(score * m.inputs[0].weight)}
		for _, input := range m.inputs[1:] {
			score, ok := input.Score(candidate.Member)
			if !ok {
				continue candidates
			}
			candidate.Score = m.aggregate(candidate.Score, score*input.weight)
		}
		if !yield(candidate) {
			return
		}
	}
}

func (m *combination) yieldDifference(yield func(zset.Entry) bool) {
	first, others := m.inputs[0], m.inputs[1:]
	// Looking up each member in each set would be quadratic over many small sets, so those
	// smaller than the first are merged into one.
	merged := map[string]bool{}
	others = slices.DeleteFunc(others, func(other weightedSet) bool {
		if other.Len() >= first.Len()/2 {
			return false
		}
		for member := range other.allMembers() {
			merged[m.Copy(member)] = true
		}
		return true
	})
	for member, score := range first.allMembers() {
		candidate := zset.Entry{Member: m.Copy(member), Score: score}
		excluded := merged[candidate.Member] || slices.ContainsFunc(others, func(other weightedSet) bool {
			_, ok := other.Score(candidate.Member)
			return ok
		})
		if !excluded && !yield(candidate) {
			return
		}
	}
}

func (o scoredOperator) writeResult(c *Call) error {
	result, withScores, err := o.computeResult(c, c.Args[1:])
	if err != nil {
		return err
	}
	c.beginMembers(len(result), withScores)
	var member []byte
	for _, m := range result {
		member = append(member[:0], m.Member...)
		c.writeMember(member, m.Score, withScores)
	}
	return nil
}

func (o scoredOperator) storeResult(c *Call) error {
	result, _, err := o.computeResult(c, c.Args[2:])
	if err != nil {
		return err
	}
	return storeSorted(c, result)
}

func zintercard(c *Call) error {
	m, options, err := scoredInter.openInputs(c, c.Args[1:])
	if err != nil {
		return err
	}
	limit, err := parseCardLimit(options)
	if err != nil {
		return err
	}
	count := 0
	for range m.iterateResult() {
		if count++; count == limit {
			break
		}
	}
	c.WriteCount(count)
	return nil
}
