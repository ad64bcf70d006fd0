package engine

import (
	"strconv"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
)

func hashCommands() []Command {
	const allocatingWrite = Write | DenyOOM
	return []Command{
		{Name: "hset", Syntax: "key field value [field value ...]", Arity: -4, Flags: allocatingWrite, Keys: firstKey, Run: hset},
		{Name: "hmset", Syntax: "key field value [field value ...]", Arity: -4, Flags: allocatingWrite, Keys: firstKey, Run: hmset},
		{Name: "hsetnx", Syntax: "key field value", Arity: 4, Flags: allocatingWrite, Keys: firstKey, Run: hsetnx},
		{Name: "hincrby", Syntax: "key field increment", Arity: 4, Flags: allocatingWrite, Keys: firstKey, Run: hincrby},
		{Name: "hincrbyfloat", Syntax: "key field increment", Arity: 4, Flags: allocatingWrite | AmplifiesMemory, Keys: firstKey, Run: hincrbyfloat},
		{Name: "hdel", Syntax: "key field [field ...]", Arity: -3, Flags: Write, Keys: firstKey, Run: hdel},
		{Name: "hget", Syntax: "key field", Arity: 3, Flags: ReadOnly, Keys: firstKey, Run: hget},
		{Name: "hmget", Syntax: "key field [field ...]", Arity: -3, Flags: ReadOnly, Keys: firstKey, Run: hmget},
		{Name: "hexists", Syntax: "key field", Arity: 3, Flags: ReadOnly, Keys: firstKey, Run: hexists},
		{Name: "hstrlen", Syntax: "key field", Arity: 3, Flags: ReadOnly, Keys: firstKey, Run: hstrlen},
		{Name: "hlen", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: hlen},
		{Name: "hgetall", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: (hashFields | hashValues).writeAll},
		{Name: "hkeys", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: hashFields.writeAll},
		{Name: "hvals", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: hashValues.writeAll},
		{Name: "hrandfield", Syntax: "key [count [WITHVALUES]]", Arity: -2, Flags: ReadOnly, Keys: firstKey, Run: hrandfield},
		{Name: "hscan", Syntax: "key cursor [MATCH pattern] [COUNT count]", Arity: -3, Flags: ReadOnly, Keys: firstKey, Run: hscan},
	}
}

func hset(c *Call) error {
	added, err := putFields(c)
	if err == nil {
		c.WriteCount(added)
	}
	return err
}

func hmset(c *Call) error {
	_, err := putFields(c)
	if err == nil {
		c.OK()
	}
	return err
}

func putFields(c *Call) (added int, err error) {
	if len(c.Args)%2 != 0 {
		return 0, newArityError(c.Command.Name)
	}
	h, err := c.Tx.Hash(c.Args[1])
	if err != nil {
		return 0, err
	}
	for i := 2; i < len(c.Args); i += 2 {
		if h.Put(c.Args[i], c.Args[i+1]) {
			added++
		}
	}
	return added, nil
}

func hsetnx(c *Call) error {
	h, err := c.Tx.Hash(c.Args[1])
	if err == nil {
		_, exists := h.Get(c.Args[2])
		c.WriteFlag(!exists && h.Put(c.Args[2], c.Args[3]))
	}
	return err
}

func hincrby(c *Call) error {
	by, err := parseInt(c.Args[3])
	if err != nil {
		return err
	}
	h, err := c.Tx.Hash(c.Args[1])
	if err != nil {
		return err
	}
	value, exists := h.Get(c.Args[2])
	n, ok := number.ParseInt(value)
	if exists && !ok {
		return reply.Error("ERR hash value is not an integer")
	}
	if n, err = addInts(n, by); err == nil {
		h.Put(c.Args[2], string(strconv.AppendInt(c.digits[:0], n, 10)))
		c.Int(n)
	}
	return err
}

func hincrbyfloat(c *Call) error {
	by, ok := parseLongDouble(c.Args[3])
	if !ok {
		return errNotFloat
	} else if by.IsInf() {
		return reply.Error("ERR value is NaN or Infinity")
	}
	h, err := c.Tx.Hash(c.Args[1])
	if err != nil {
		return err
	}
	value, exists := h.Get(c.Args[2])
	if !exists {
		value = []byte("0")
	}
	current, ok := parseLongDouble(string(value))
	if !ok {
		return reply.Error("ERR hash value is not a float")
	}
	sum, err := addLongDoubles(current, by)
	if err == nil {
		h.Put(c.Args[2], sum)
		c.Bulk(sum)
	}
	return err
}

func hdel(c *Call) error {
	h, err := c.Tx.Hash(c.Args[1])
	if err == nil {
		c.WriteCount(countTrue(c.Args[2:], h.Remove))
	}
	return err
}

func hget(c *Call) error {
	h, err := c.Tx.Hash(c.Args[1])
	if err == nil {
		c.writeBulkOrNull(h.Get(c.Args[2]))
	}
	return err
}

func hmget(c *Call) error {
	h, err := c.Tx.Hash(c.Args[1])
	if err != nil {
		return err
	}
	c.Array(len(c.Args) - 2)
	for _, field := range c.Args[2:] {
		c.writeBulkOrNull(h.Get(field))
	}
	return nil
}

func hexists(c *Call) error {
	h, err := c.Tx.Hash(c.Args[1])
	if err == nil {
		_, exists := h.Get(c.Args[2])
		c.WriteFlag(exists)
	}
	return err
}

func hstrlen(c *Call) error {
	h, err := c.Tx.Hash(c.Args[1])
	if err == nil {
		value, _ := h.Get(c.Args[2])
		c.WriteCount(len(value))
	}
	return err
}

func hlen(c *Call) error {
	h, err := c.Tx.Hash(c.Args[1])
	if err == nil {
		c.WriteCount(h.Len())
	}
	return err
}

// hashParts selects whether a command returns a hash's fields, values or both.
type hashParts uint8

const (
	hashFields hashParts = 1 << iota
	hashValues
)

func (parts hashParts) writeAll(c *Call) error {
	h, err := c.Tx.Hash(c.Args[1])
	if err != nil {
		return err
	}
	if parts == hashFields|hashValues {
		c.Map(h.Len())
	} else {
		c.Array(h.Len())
	}
	for field, value := range h.All() {
		if parts&hashFields != 0 {
			c.BulkBytes(field)
		}
		if parts&hashValues != 0 {
			c.BulkBytes(value)
		}
	}
	return nil
}

func hrandfield(c *Call) error {
	if len(c.Args) > 2 {
		return sampleFields(c)
	}
	switch h, err := c.Tx.Hash(c.Args[1]); {
	case err != nil:
		return err
	case h.Len() == 0:
		c.Null()
	default:
		field, _ := h.Random()
		c.BulkBytes(field)
	}
	return nil
}

func sampleFields(c *Call) error {
	count, withValues, err := parseSample(c.Args[2:], "withvalues")
	if err != nil {
		return err
	}
	h, err := c.Tx.Hash(c.Args[1])
	if err != nil {
		return err
	}
	write := func(field, value []byte) {
		if !withValues {
			c.BulkBytes(field)
			return
		}
		c.BeginPair()
		c.BulkBytes(field)
		c.BulkBytes(value)
	}
	return sampler[[]byte]{h.Len(), h.All(), h.Random, write}.writeSample(c, count, withValues)
}

func hscan(c *Call) error {
	h, err := c.Tx.Hash(c.Args[1])
	return scanCollection(c, h.Len(), err, func(s *scanner, cursor uint64) uint64 {
		return h.Scan(cursor, func(field, value []byte) { s.collectIfMatch(field, value) })
	})
}
