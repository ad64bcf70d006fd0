package engine

import (
	"github.com/tollboard/tollboard/engine/internal/set"
	"github.com/tollboard/tollboard/engine/keyspace"
)

func setCommands() []Command {
	const allocatingWrite = Write | DenyOOM
	return []Command{
		{Name: "sadd", Syntax: "key member [member ...]", Arity: -3, Flags: allocatingWrite, Keys: firstKey, Run: sadd},
		{Name: "srem", Syntax: "key member [member ...]", Arity: -3, Flags: Write, Keys: firstKey, Run: srem},
		{Name: "smove", Syntax: "source destination member", Arity: 4, Flags: Write, Keys: twoKeys, Run: smove},
		{Name: "spop", Syntax: "key [count]", Arity: -2, Flags: Write, Keys: firstKey, Run: spop},
		{Name: "scard", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: scard},
		{Name: "sismember", Syntax: "key member", Arity: 3, Flags: ReadOnly, Keys: firstKey, Run: sismember},
		{Name: "smismember", Syntax: "key member [member ...]", Arity: -3, Flags: ReadOnly, Keys: firstKey, Run: smismember},
		{Name: "smembers", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: smembers},
		{Name: "srandmember", Syntax: "key [count]", Arity: -2, Flags: ReadOnly, Keys: firstKey, Run: srandmember},
		{Name: "sscan", Syntax: "key cursor [MATCH pattern] [COUNT count]", Arity: -3, Flags: ReadOnly, Keys: firstKey, Run: sscan},

		{Name: "sinter", Syntax: "key [key ...]", Arity: -2, Flags: ReadOnly, Keys: allKeys, Run: setOperator(set.Intersection).writeResult},
		{Name: "sunion", Syntax: "key [key ...]", Arity: -2, Flags: ReadOnly, Keys: allKeys, Run: sunion},
		{Name: "sdiff", Syntax: "key [key ...]", Arity: -2, Flags: ReadOnly, Keys: allKeys, Run: setOperator(set.Difference).writeResult},
		{Name: "sinterstore", Syntax: "destination key [key ...]", Arity: -3, Flags: allocatingWrite | AmplifiesMemory, Keys: allKeys, Run: setOperator(set.Intersection).storeResult},
		{Name: "sunionstore", Syntax: "destination key [key ...]", Arity: -3, Flags: allocatingWrite | AmplifiesMemory, Keys: allKeys, Run: setOperator(set.Union).storeResult},
		{Name: "sdiffstore", Syntax: "destination key [key ...]", Arity: -3, Flags: allocatingWrite | AmplifiesMemory, Keys: allKeys, Run: setOperator(set.Difference).storeResult},
		{Name: "sintercard", Syntax: "numkeys key [key ...] [LIMIT limit]", Arity: -3, Flags: ReadOnly, Keys: KeySpec{NumKeysIndex: 1}, Run: sintercard},
	}
}

func sadd(c *Call) error {
	s, err := c.Tx.Set(c.Args[1])
	if err == nil {
		c.WriteCount(countTrue(c.Args[2:], s.Add))
	}
	return err
}

func srem(c *Call) error {
	s, err := c.Tx.Set(c.Args[1])
	if err == nil {
		c.WriteCount(countTrue(c.Args[2:], s.Remove))
	}
	return err
}

func smove(c *Call) error {
	from, err := c.Tx.Set(c.Args[1])
	if err != nil {
		return err
	}
	to, err := c.Tx.Set(c.Args[2])
	if err != nil && from.Len() > 0 {
		return err
	}
	member := c.Args[3]
	found := from.Has(member)
	if found && c.Args[1] != c.Args[2] {
		from.Remove(member)
		to.Add(member)
	}
	c.WriteFlag(found)
	return nil
}

func spop(c *Call) error {
	count, counted, err := parsePopCount(c)
	if err != nil {
		return err
	}
	s, err := c.Tx.Set(c.Args[1])
	switch {
	case err != nil:
		return err
	case counted && count >= s.Len():
		c.writeSetMembers(s.Set)
		c.Tx.Delete(c.Args[1])
	case counted:
		c.Set(count)
		c.popMembers(&s, count)
	case s.Len() == 0:
		c.Null()
	default:
		c.popMembers(&s, 1)
	}
	return nil
}

func (c *Call) popMembers(s *keyspace.SetHandle, count int) {
	for range count {
		member := s.AppendRandom(c.digits[:0])
		c.BulkBytes(member)
		s.Remove(string(member))
	}
}

func scard(c *Call) error {
	s, err := c.Tx.Set(c.Args[1])
	if err == nil {
		c.WriteCount(s.Len())
	}
	return err
}

func sismember(c *Call) error {
	s, err := c.Tx.Set(c.Args[1])
	if err == nil {
		c.WriteFlag(s.Has(c.Args[2]))
	}
	return err
}

func smismember(c *Call) error {
	s, err := c.Tx.Set(c.Args[1])
	if err != nil {
		return err
	}
	c.Array(len(c.Args) - 2)
	for _, member := range c.Args[2:] {
		c.WriteFlag(s.Has(member))
	}
	return nil
}

func smembers(c *Call) error {
	s, err := c.Tx.Set(c.Args[1])
	if err == nil {
		c.writeSetMembers(s.Set)
	}
	return err
}

func (c *Call) writeSetMembers(s *set.Set) {
	c.Set(s.Len())
	for member := range s.All() {
		c.BulkBytes(member)
	}
}

func srandmember(c *Call) error {
	if len(c.Args) > 2 {
		return sampleSet(c)
	}
	switch s, err := c.Tx.Set(c.Args[1]); {
	case err != nil:
		return err
	case s.Len() == 0:
		c.Null()
	default:
		c.BulkBytes(s.AppendRandom(c.digits[:0]))
	}
	return nil
}

func sampleSet(c *Call) error {
	if len(c.Args) > 3 {
		return errSyntax
	}
	count, err := parseSignedCount(c.Args[2])
	if err != nil {
		return err
	}
	s, err := c.Tx.Set(c.Args[1])
	if err != nil {
		return err
	}
	return newSetSampler(c, s.Set).writeSample(c, count, false)
}

// none is the value that goes with a member of a set.
type none struct{}

func newSetSampler(c *Call, s *set.Set) sampler[none] {
	return sampler[none]{
		length: s.Len(),
		all: func(yield func([]byte, none) bool) {
			s.All()(func(member []byte) bool { return yield(member, none{}) })
		},
		pickRandom: func() ([]byte, none) { return s.AppendRandom(c.digits[:0]), none{} },
		write:      func(member []byte, _ none) { c.BulkBytes(member) },
	}
}

func sscan(c *Call) error {
	members, err := c.Tx.Set(c.Args[1])
	return scanCollection(c, members.Len(), err, func(s *scanner, cursor uint64) uint64 {
		return members.Scan(cursor, func(member []byte) { s.collectIfMatch(member) })
	})
}
