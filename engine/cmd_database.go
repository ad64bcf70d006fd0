package engine

import (
	"math"
	"strconv"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
)

func databaseCommands() []Command {
	return []Command{
		{Name: "dbsize", Arity: 1, Flags: ReadOnly, Run: dbsize},
		{Name: "flushdb", Syntax: "[ASYNC | SYNC]", Arity: -1, Flags: Write | Admin, Run: flushdb},
		{Name: "flushall", Syntax: "[ASYNC | SYNC]", Arity: -1, Flags: Write | Admin, Run: flushall},
		{Name: "swapdb", Syntax: "index index", Arity: 3, Flags: Write | Admin, Run: swapdb},
		{Name: "time", Arity: 1, Run: timeNow},
	}
}

const errNoSuchDB = reply.Error("ERR DB index is out of range")

func parseDB(arg string) (int, error) {
	switch db, err := parseInt(arg); {
	case err != nil:
		return 0, err
	case db < math.MinInt32 || db > math.MaxInt32:
		return 0, newErrorf("ERR value is out of range, value must between %d and %d", math.MinInt32, math.MaxInt32)
	case db < 0 || db >= keyspace.Databases:
		return 0, errNoSuchDB
	default:
		return int(db), nil
	}
}

func dbsize(c *Call) error {
	keys, _ := c.Tx.CountKeys()
	c.WriteCount(keys)
	return nil
}

func flushdb(c *Call) error  { return flushDatabases(c, c.Tx.SelectedDB(), c.Tx.SelectedDB()+1) }
func flushall(c *Call) error { return flushDatabases(c, 0, keyspace.Databases) }

// flushDatabases accepts ASYNC and SYNC alike: memory is always freed in the background.
func flushDatabases(c *Call, from, to int) error {
	if len(c.Args) > 2 || len(c.Args) == 2 && !isKeyword(c.Args[1], "async") && !isKeyword(c.Args[1], "sync") {
		return errSyntax
	}
	for db := from; db < to; db++ {
		c.Engine.markObservedKeysModified(c.Tx, db)
		c.Tx.FlushDB(db)
	}
	c.OK()
	return nil
}

func swapdb(c *Call) error {
	var dbs [2]int
	for i, ordinal := range [...]string{"first", "second"} {
		db, ok := number.ParseInt(c.Args[1+i])
		if !ok || db != int64(int32(db)) {
			return newErrorf("ERR invalid %s DB index", ordinal)
		}
		dbs[i] = int(db)
	}
	a, b := dbs[0], dbs[1]
	if min(a, b) < 0 || max(a, b) >= keyspace.Databases {
		return errNoSuchDB
	}
	if a != b {
		markModified := func() {
			c.Engine.markObservedKeysModified(c.Tx, a)
			c.Engine.markObservedKeysModified(c.Tx, b)
		}
		markModified()
		c.Tx.SwapDB(a, b)
		markModified()
	}
	c.OK()
	return nil
}

func timeNow(c *Call) error {
	now := c.Tx.NowMicro()
	c.Array(2)
	c.writeBulkInt(now / 1e6)
	c.writeBulkInt(now % 1e6)
	return nil
}

// writeBulkInt writes a number as a string.
func (c *Call) writeBulkInt(n int64) { c.BulkBytes(strconv.AppendInt(c.digits[:0], n, 10)) }
