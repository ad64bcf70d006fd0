package engine

import "github.com/tollboard/tollboard/engine/keyspace"

// popMembers removes the first count members in this order, after visiting each.
func (o scoreOrder) popMembers(z *keyspace.SortedSetHandle, count int, visit func(member []byte, score float64)) {
	first := 0
	if o == descending {
		first = z.Len() - count
	}
	o.visitMembers(z.Set, first, count, visit)
	z.RemoveRange(first, count)
}

func (c *Call) writeMemberAndScore(member []byte, score float64) {
	c.BulkBytes(member)
	c.Double(score)
}

func (o scoreOrder) zpop(c *Call) error {
	count, counted, err := parsePopCount(c)
	if err != nil {
		return err
	}
	z, err := c.Tx.SortedSet(c.Args[1])
	if err != nil {
		return err
	}
	if count = min(count, z.Len()); counted {
		c.BeginPairs(count)
		o.popMembers(&z, count, func(member []byte, score float64) { c.writeMember(member, score, true) })
	} else {
		c.Array(2 * count)
		o.popMembers(&z, count, c.writeMemberAndScore)
	}
	return nil
}

func (o scoreOrder) bzpop(c *Call) error {
	last := len(c.Args) - 1
	timeout, err := parseTimeout(c, c.Args[last])
	if err != nil {
		return err
	}
	key, z, err := openFirstNonEmpty(c.Args[1:last], c.Tx.SortedSet)
	if err != nil {
		return err
	} else if z.Len() == 0 {
		return c.Block(c.Args[1:last], keyspace.SortedSet, timeout)
	}
	c.Array(3)
	c.Bulk(key)
	o.popMembers(&z, 1, c.writeMemberAndScore)
	return nil
}

// zmpop is also BZMPOP.
func zmpop(c *Call) error {
	pop, err := parseMultiPop(c.Args[c.Command.Keys.NumKeysIndex:], "min", "max")
	if err != nil {
		return err
	}
	timeout, err := parseTimeoutIfBlocking(c, 1)
	if err != nil {
		return err
	}
	switch key, z, err := openFirstNonEmpty(pop.keys, c.Tx.SortedSet); {
	case err != nil:
		return err
	case z.Len() > 0:
		count := min(pop.count, z.Len())
		c.Array(2)
		c.Bulk(key)
		c.Array(count)
		scoreOrder(pop.fromBack).popMembers(&z, count, func(member []byte, score float64) {
			c.Array(2)
			c.writeMemberAndScore(member, score)
		})
	case c.Command.Flags.Has(Blocking):
		return c.Block(pop.keys, keyspace.SortedSet, timeout)
	default:
		c.NullArray()
	}
	return nil
}
