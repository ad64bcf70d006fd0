package engine

import (
	"math"
	"strconv"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
)

func incrby(c *Call) error {
	by, err := parseInt(c.Args[2])
	if err != nil {
		return err
	}
	return incrementKey(c, by)
}

func decrby(c *Call) error {
	by, err := parseInt(c.Args[2])
	if err != nil {
		return err
	} else if by == math.MinInt64 {
		return reply.Error("ERR decrement would overflow")
	}
	return incrementKey(c, -by)
}

func incrementKey(c *Call, by int64) error {
	value, exists, err := c.Tx.String(c.Args[1])
	if err != nil {
		return err
	}
	n, ok := number.ParseInt(value)
	if exists && !ok {
		return errNotInteger
	}
	if n, err = addInts(n, by); err == nil {
		c.Tx.SetString(c.Args[1], string(strconv.AppendInt(c.digits[:0], n, 10)), keyspace.KeepExpiry)
		c.Int(n)
	}
	return err
}

func incrbyfloat(c *Call) error {
	value, exists, err := c.Tx.String(c.Args[1])
	if err != nil {
		return err
	} else if !exists {
		value = []byte("0")
	}
	current, currentOK := parseLongDouble(string(value))
	by, byOK := parseLongDouble(c.Args[2])
	if !currentOK || !byOK {
		return errNotFloat
	}
	sum, err := addLongDoubles(current, by)
	if err == nil {
		c.Tx.SetString(c.Args[1], sum, keyspace.KeepExpiry)
		c.Bulk(sum)
	}
	return err
}
