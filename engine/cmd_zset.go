package engine

import (
	"math"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
)

func sortedSetCommands() []Command {
	const (
		limit   = " [LIMIT offset count]"
		inputs  = "numkeys key [key ...]"
		weights = inputs + " [WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX]"
		ranges  = "start stop [BYSCORE|BYLEX] [REV]" + limit
		pops    = inputs + " MIN|MAX [COUNT count]"
	)
	var (
		counted               = KeySpec{NumKeysIndex: 1}
		destinationAndNumKeys = KeySpec{First: 1, Last: 1, Step: 1, NumKeysIndex: 2}
		allButLastKeys        = KeySpec{First: 1, Last: -2, Step: 1}
	)
	return []Command{
		{Name: "zadd", Syntax: "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", Arity: -4, Flags: Write | DenyOOM, Keys: firstKey, Run: zaddOptions{}.zadd},
		{Name: "zincrby", Syntax: "key increment member", Arity: 4, Flags: Write | DenyOOM, Keys: firstKey, Run: zaddOptions{incr: true}.zadd},
		{Name: "zrem", Syntax: "key member [member ...]", Arity: -3, Flags: Write, Keys: firstKey, Run: zrem},
		{Name: "zcard", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: zcard},
		{Name: "zscore", Syntax: "key member", Arity: 3, Flags: ReadOnly, Keys: firstKey, Run: zscore},
		{Name: "zmscore", Syntax: "key member [member ...]", Arity: -3, Flags: ReadOnly, Keys: firstKey, Run: zmscore},
		{Name: "zrank", Syntax: "key member [WITHSCORE]", Arity: -3, Flags: ReadOnly, Keys: firstKey, Run: ascending.zrank},
		{Name: "zrevrank", Syntax: "key member [WITHSCORE]", Arity: -3, Flags: ReadOnly, Keys: firstKey, Run: descending.zrank},
		{Name: "zrandmember", Syntax: "key [count [WITHSCORES]]", Arity: -2, Flags: ReadOnly, Keys: firstKey, Run: zrandmember},
		{Name: "zscan", Syntax: "key cursor [MATCH pattern] [COUNT count]", Arity: -3, Flags: ReadOnly, Keys: firstKey, Run: zscan},

		{Name: "zcount", Syntax: "key min max", Arity: 4, Flags: ReadOnly, Keys: firstKey, Run: byScore.zcount},
		{Name: "zlexcount", Syntax: "key min max", Arity: 4, Flags: ReadOnly, Keys: firstKey, Run: byLex.zcount},
		{Name: "zremrangebyrank", Syntax: "key start stop", Arity: 4, Flags: Write, Keys: firstKey, Run: byRank.zremrange},
		{Name: "zremrangebyscore", Syntax: "key min max", Arity: 4, Flags: Write, Keys: firstKey, Run: byScore.zremrange},
		{Name: "zremrangebylex", Syntax: "key min max", Arity: 4, Flags: Write, Keys: firstKey, Run: byLex.zremrange},
		{Name: "zrange", Syntax: "key " + ranges + " [WITHSCORES]", Arity: -4, Flags: ReadOnly, Keys: firstKey, Run: rangeQuery{}.zrange},
		{Name: "zrangestore", Syntax: "destination source " + ranges, Arity: -5, Flags: Write | DenyOOM | AmplifiesMemory, Keys: twoKeys, Run: zrangestore},
		{Name: "zrevrange", Syntax: "key start stop [WITHSCORES]", Arity: -4, Flags: ReadOnly, Keys: firstKey, Run: newRangeHandler(byRank, descending)},
		{Name: "zrangebyscore", Syntax: "key min max [WITHSCORES]" + limit, Arity: -4, Flags: ReadOnly, Keys: firstKey, Run: newRangeHandler(byScore, ascending)},
		{Name: "zrevrangebyscore", Syntax: "key max min [WITHSCORES]" + limit, Arity: -4, Flags: ReadOnly, Keys: firstKey, Run: newRangeHandler(byScore, descending)},
		{Name: "zrangebylex", Syntax: "key min max" + limit, Arity: -4, Flags: ReadOnly, Keys: firstKey, Run: newRangeHandler(byLex, ascending)},
		{Name: "zrevrangebylex", Syntax: "key max min" + limit, Arity: -4, Flags: ReadOnly, Keys: firstKey, Run: newRangeHandler(byLex, descending)},

		{Name: "zpopmin", Syntax: "key [count]", Arity: -2, Flags: Write, Keys: firstKey, Run: ascending.zpop},
		{Name: "zpopmax", Syntax: "key [count]", Arity: -2, Flags: Write, Keys: firstKey, Run: descending.zpop},
		{Name: "bzpopmin", Syntax: "key [key ...] timeout", Arity: -3, Flags: Write | Blocking, Keys: allButLastKeys, Run: ascending.bzpop},
		{Name: "bzpopmax", Syntax: "key [key ...] timeout", Arity: -3, Flags: Write | Blocking, Keys: allButLastKeys, Run: descending.bzpop},
		{Name: "zmpop", Syntax: pops, Arity: -4, Flags: Write, Keys: counted, Run: zmpop},
		{Name: "bzmpop", Syntax: "timeout " + pops, Arity: -5, Flags: Write | Blocking, Keys: KeySpec{NumKeysIndex: 2}, Run: zmpop},

		{Name: "zunion", Syntax: weights + " [WITHSCORES]", Arity: -3, Flags: ReadOnly, Keys: counted, Run: scoredUnion.writeResult},
		{Name: "zinter", Syntax: weights + " [WITHSCORES]", Arity: -3, Flags: ReadOnly, Keys: counted, Run: scoredInter.writeResult},
		{Name: "zdiff", Syntax: inputs + " [WITHSCORES]", Arity: -3, Flags: ReadOnly, Keys: counted, Run: scoredDiff.writeResult},
		{Name: "zunionstore", Syntax: "destination " + weights, Arity: -4, Flags: Write | DenyOOM | AmplifiesMemory, Keys: destinationAndNumKeys, Run: scoredUnion.storeResult},
		{Name: "zinterstore", Syntax: "destination " + weights, Arity: -4, Flags: Write | DenyOOM | AmplifiesMemory, Keys: destinationAndNumKeys, Run: scoredInter.storeResult},
		{Name: "zdiffstore", Syntax: "destination " + inputs, Arity: -4, Flags: Write | DenyOOM | AmplifiesMemory, Keys: destinationAndNumKeys, Run: scoredDiff.storeResult},
		{Name: "zintercard", Syntax: inputs + " [LIMIT limit]", Arity: -3, Flags: ReadOnly, Keys: counted, Run: zintercard},
	}
}

// zaddOptions are the keywords that may come before ZADD's first score.
type zaddOptions struct {
	nx, xx, gt, lt, ch, incr bool
}

// parseOptions reads the options, and returns the scores and members that follow.
func (o *zaddOptions) parseOptions(args []string) (pairs []string, err error) {
	for len(args) > 0 && o.parseOption(args[0]) {
		args = args[1:]
	}
	switch {
	case len(args) == 0 || len(args)%2 != 0:
		return nil, errSyntax
	case o.nx && o.xx:
		return nil, reply.Error("ERR XX and NX options at the same time are not compatible")
	case o.nx && (o.gt || o.lt) || o.gt && o.lt:
		return nil, reply.Error("ERR GT, LT, and/or NX options at the same time are not compatible")
	case o.incr && len(args) > 2:
		return nil, reply.Error("ERR INCR option supports a single increment-element pair")
	}
	return args, nil
}

func (o *zaddOptions) parseOption(arg string) bool {
	switch {
	case arg < "A": // A score, as it nearly always is.
		return false
	case isKeyword(arg, "nx"):
		o.nx = true
	case isKeyword(arg, "xx"):
		o.xx = true
	case isKeyword(arg, "gt"):
		o.gt = true
	case isKeyword(arg, "lt"):
		o.lt = true
	case isKeyword(arg, "ch"):
		o.ch = true
	case isKeyword(arg, "incr"):
		o.incr = true
	default:
		return false
	}
	return true
}

// computeScore returns the score that member should get, if the options allow one.
func (o *zaddOptions) computeScore(z *keyspace.SortedSetHandle, member string, score float64) (float64, bool) {
	if *o == (zaddOptions{ch: o.ch}) {
		return score, true
	}
	old, exists := z.Score(member)
	if !exists {
		return score, !o.xx
	}
	if o.incr {
		score += old
	}
	isRejected := o.nx || o.gt && score <= old || o.lt && score >= old
	return score, !isRejected
}

func (o zaddOptions) zadd(c *Call) error {
	pairs, err := o.parseOptions(c.Args[2:])
	if err != nil {
		return err
	}
	// All the scores are read first, so that a bad one changes nothing.
	scores := make([]float64, 0, 8)
	for i := 0; i < len(pairs); i += 2 {
		score, err := parseFloat(pairs[i])
		if err != nil {
			return err
		}
		scores = append(scores, score)
	}
	z, err := c.Tx.SortedSet(c.Args[1])
	if err != nil {
		return err
	}

	counted := 0
	for i, score := range scores {
		member := pairs[2*i+1]
		score, allowed := o.computeScore(&z, member, score)
		if allowed && math.IsNaN(score) {
			return reply.Error("ERR resulting score is not a number (NaN)")
		}
		if allowed {
			if old, existed := z.Put(member, score); !existed || o.ch && old != score {
				counted++
			}
		}
		if o.incr {
			c.writeScoreOrNull(score, allowed)
			return nil
		}
	}
	c.WriteCount(counted)
	return nil
}

func (c *Call) writeScoreOrNull(score float64, ok bool) {
	if ok {
		c.Double(score)
	} else {
		c.Null()
	}
}

func zrem(c *Call) error {
	z, err := c.Tx.SortedSet(c.Args[1])
	if err != nil {
		return err
	}
	c.WriteCount(countTrue(c.Args[2:], z.Remove))
	return nil
}

func zcard(c *Call) error {
	z, err := c.Tx.SortedSet(c.Args[1])
	if err != nil {
		return err
	}
	c.WriteCount(z.Len())
	return nil
}

func zscore(c *Call) error {
	z, err := c.Tx.SortedSet(c.Args[1])
	if err != nil {
		return err
	}
	c.writeScoreOrNull(z.Score(c.Args[2]))
	return nil
}

func zmscore(c *Call) error {
	z, err := c.Tx.SortedSet(c.Args[1])
	if err != nil {
		return err
	}
	c.Array(len(c.Args) - 2)
	for _, member := range c.Args[2:] {
		c.writeScoreOrNull(z.Score(member))
	}
	return nil
}

func (o scoreOrder) zrank(c *Call) error {
	withScore := len(c.Args) > 3
	if len(c.Args) > 4 {
		return newArityError(c.Command.Name)
	} else if withScore && !isKeyword(c.Args[3], "withscore") {
		return errSyntax
	}
	z, err := c.Tx.SortedSet(c.Args[1])
	if err != nil {
		return err
	}
	rank, score, ok := z.Rank(c.Args[2])
	if o == descending {
		rank = z.Len() - 1 - rank
	}
	switch {
	case ok && withScore:
		c.Array(2)
		c.WriteCount(rank)
		c.Double(score)
	case ok:
		c.WriteCount(rank)
	case withScore:
		c.NullArray()
	default:
		c.Null()
	}
	return nil
}

func zrandmember(c *Call) error {
	if len(c.Args) > 2 {
		return sampleScored(c)
	}
	switch z, err := c.Tx.SortedSet(c.Args[1]); {
	case err != nil:
		return err
	case z.Len() == 0:
		c.Null()
	default:
		member, _ := z.Random()
		c.BulkBytes(member)
	}
	return nil
}

func sampleScored(c *Call) error {
	count, withScores, err := parseSample(c.Args[2:], "withscores")
	if err != nil {
		return err
	}
	z, err := c.Tx.SortedSet(c.Args[1])
	if err != nil {
		return err
	}
	write := func(member []byte, score float64) { c.writeMember(member, score, withScores) }
	return sampler[float64]{z.Len(), z.Ascend(0), z.Random, write}.writeSample(c, count, withScores)
}

func zscan(c *Call) error {
	z, err := c.Tx.SortedSet(c.Args[1])
	var text []byte
	return scanCollection(c, z.Len(), err, func(s *scanner, cursor uint64) uint64 {
		return z.Scan(cursor, func(member []byte, score float64) {
			text = number.AppendFloat(text[:0], score)
			s.collectIfMatch(member, text)
		})
	})
}
