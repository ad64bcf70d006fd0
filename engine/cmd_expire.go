package engine

import (
	"math"

	"github.com/tollboard/tollboard/engine/reply"
)

func expireCommands() []Command {
	const conditions = " [NX | XX | GT | LT]"
	return []Command{
		{Name: "expire", Syntax: "key seconds" + conditions, Arity: -3, Flags: Write, Keys: firstKey, Run: inSeconds.expire},
		{Name: "pexpire", Syntax: "key milliseconds" + conditions, Arity: -3, Flags: Write, Keys: firstKey, Run: inMillis.expire},
		{Name: "expireat", Syntax: "key unix-seconds" + conditions, Arity: -3, Flags: Write, Keys: firstKey, Run: atSeconds.expire},
		{Name: "pexpireat", Syntax: "key unix-milliseconds" + conditions, Arity: -3, Flags: Write, Keys: firstKey, Run: atMillis.expire},
		{Name: "ttl", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: inSeconds.ttl},
		{Name: "pttl", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: inMillis.ttl},
		{Name: "expiretime", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: atSeconds.ttl},
		{Name: "pexpiretime", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: atMillis.ttl},
		{Name: "persist", Syntax: "key", Arity: 2, Flags: Write, Keys: firstKey, Run: persist},
	}
}

// expiryFormat is one of the four ways in which commands give an expiry time.
type expiryFormat struct {
	unit     int64 // in milliseconds
	relative bool
}

var (
	inSeconds = expiryFormat{1000, true}
	inMillis  = expiryFormat{1, true}
	atSeconds = expiryFormat{1000, false}
	atMillis  = expiryFormat{1, false}
)

// parseExpiry returns Unix milliseconds. It rejects a number below minimum.
func (f expiryFormat) parseExpiry(c *Call, arg string, minimum int64) (int64, error) {
	n, err := parseInt(arg)
	if err != nil {
		return 0, err
	}
	at := n * f.unit
	valid := n >= minimum && (f.unit == 1 || at/1000 == n)
	if f.relative {
		valid = valid && at <= math.MaxInt64-c.Tx.Now()
		at += c.Tx.Now()
	}
	if !valid {
		return 0, newErrorf("ERR invalid expire time in '%s' command", c.Command.Name)
	}
	return at, nil
}

func (f expiryFormat) expire(c *Call) error {
	var nx, xx, gt, lt bool
	for _, option := range c.Args[3:] {
		switch {
		case isKeyword(option, "nx"):
			nx = true
		case isKeyword(option, "xx"):
			xx = true
		case isKeyword(option, "gt"):
			gt = true
		case isKeyword(option, "lt"):
			lt = true
		default:
			return newErrorf("ERR Unsupported option %s", truncateArgument(option, 128))
		}
	}
	if nx && (xx || gt || lt) {
		return reply.Error("ERR NX and XX, GT or LT options at the same time are not compatible")
	} else if gt && lt {
		return reply.Error("ERR GT and LT options at the same time are not compatible")
	}
	at, err := f.parseExpiry(c, c.Args[2], math.MinInt64)
	if err != nil {
		return err
	}

	key := c.Args[1]
	current := c.Tx.ExpireAt(key)
	isPersistent := current == 0
	isRejected := !c.Tx.Exists(key) || nx && !isPersistent || xx && isPersistent ||
		gt && (isPersistent || at <= current) || lt && !isPersistent && at >= current
	if !isRejected {
		c.Tx.SetExpiryOrDelete(key, at)
	}
	c.WriteFlag(!isRejected)
	return nil
}

func (f expiryFormat) ttl(c *Call) error {
	switch at := c.Tx.ExpireAt(c.Args[1]); {
	case !c.Tx.Exists(c.Args[1]):
		c.Int(-2)
	case at == 0:
		c.Int(-1)
	default:
		if f.relative {
			at -= c.Tx.Now()
		}
		c.Int(int64((uint64(at) + uint64(f.unit)/2) / uint64(f.unit)))
	}
	return nil
}

func persist(c *Call) error {
	volatile := c.Tx.ExpireAt(c.Args[1]) != 0
	if volatile {
		c.Tx.SetExpiry(c.Args[1], 0)
	}
	c.WriteFlag(volatile)
	return nil
}
