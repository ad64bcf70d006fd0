package engine

import (
	"math"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
)

func listCommands() []Command {
	const (
		allocatingWrite = Write | DenyOOM
		pushed          = "key element [element ...]"
		moved           = "source destination <LEFT | RIGHT> <LEFT | RIGHT>"
		popped          = "numkeys key [key ...] LEFT | RIGHT [COUNT count]"
	)
	beforeTimeout := KeySpec{First: 1, Last: -2, Step: 1}
	return []Command{
		{Name: "lpush", Syntax: pushed, Arity: -3, Flags: allocatingWrite, Keys: firstKey, Run: leftEnd.push},
		{Name: "rpush", Syntax: pushed, Arity: -3, Flags: allocatingWrite, Keys: firstKey, Run: rightEnd.push},
		{Name: "lpushx", Syntax: pushed, Arity: -3, Flags: allocatingWrite, Keys: firstKey, Run: leftEnd.pushIfExists},
		{Name: "rpushx", Syntax: pushed, Arity: -3, Flags: allocatingWrite, Keys: firstKey, Run: rightEnd.pushIfExists},
		{Name: "lpop", Syntax: "key [count]", Arity: -2, Flags: Write, Keys: firstKey, Run: leftEnd.pop},
		{Name: "rpop", Syntax: "key [count]", Arity: -2, Flags: Write, Keys: firstKey, Run: rightEnd.pop},
		{Name: "lmpop", Syntax: popped, Arity: -4, Flags: Write, Keys: KeySpec{NumKeysIndex: 1}, Run: lmpop},
		{Name: "lmove", Syntax: moved, Arity: 5, Flags: allocatingWrite | AmplifiesMemory, Keys: twoKeys, Run: lmove},
		{Name: "rpoplpush", Syntax: "source destination", Arity: 3, Flags: allocatingWrite | AmplifiesMemory, Keys: twoKeys, Run: rpoplpush},

		{Name: "blpop", Syntax: "key [key ...] timeout", Arity: -3, Flags: Write | Blocking, Keys: beforeTimeout, Run: leftEnd.blockingPop},
		{Name: "brpop", Syntax: "key [key ...] timeout", Arity: -3, Flags: Write | Blocking, Keys: beforeTimeout, Run: rightEnd.blockingPop},
		{Name: "blmpop", Syntax: "timeout " + popped, Arity: -5, Flags: Write | Blocking, Keys: KeySpec{NumKeysIndex: 2}, Run: lmpop},
		{Name: "blmove", Syntax: moved + " timeout", Arity: 6, Flags: allocatingWrite | AmplifiesMemory | Blocking, Keys: twoKeys, Run: lmove},
		{Name: "brpoplpush", Syntax: "source destination timeout", Arity: 4, Flags: allocatingWrite | AmplifiesMemory | Blocking, Keys: twoKeys, Run: rpoplpush},

		{Name: "llen", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: llen},
		{Name: "lindex", Syntax: "key index", Arity: 3, Flags: ReadOnly, Keys: firstKey, Run: lindex},
		{Name: "lrange", Syntax: "key start stop", Arity: 4, Flags: ReadOnly, Keys: firstKey, Run: lrange},
		{Name: "lpos", Syntax: "key element [RANK rank] [COUNT count] [MAXLEN length]", Arity: -3, Flags: ReadOnly, Keys: firstKey, Run: lpos},
		{Name: "lset", Syntax: "key index element", Arity: 4, Flags: allocatingWrite, Keys: firstKey, Run: lset},
		{Name: "linsert", Syntax: "key BEFORE | AFTER pivot element", Arity: 5, Flags: allocatingWrite, Keys: firstKey, Run: linsert},
		{Name: "lrem", Syntax: "key count element", Arity: 4, Flags: Write, Keys: firstKey, Run: lrem},
		{Name: "ltrim", Syntax: "key start stop", Arity: 4, Flags: Write, Keys: firstKey, Run: ltrim},
	}
}

func llen(c *Call) error {
	l, err := c.Tx.List(c.Args[1])
	if err == nil {
		c.WriteCount(l.Len())
	}
	return err
}

// parseListIndex reads an index, which counts from the back if negative, and
// reports whether a list of this length has it.
func parseListIndex(arg string, length int) (index int, inRange bool, err error) {
	n, err := parseInt(arg)
	if n < 0 {
		n += int64(length)
	}
	return int(n), 0 <= n && n < int64(length), err
}

func lindex(c *Call) error {
	l, err := c.Tx.List(c.Args[1])
	if err != nil {
		return err
	}
	switch index, inRange, err := parseListIndex(c.Args[2], l.Len()); {
	case err != nil && l.Len() > 0:
		return err
	case inRange:
		c.BulkBytes(l.At(index))
	default:
		c.Null()
	}
	return nil
}

func lset(c *Call) error {
	l, err := c.Tx.List(c.Args[1])
	if err != nil {
		return err
	}
	switch index, inRange, err := parseListIndex(c.Args[2], l.Len()); {
	case l.Len() == 0:
		return errNoSuchKey
	case err != nil:
		return err
	case !inRange:
		return reply.Error("ERR index out of range")
	default:
		l.Replace(index, c.Args[3])
		c.OK()
		return nil
	}
}

// openListRange reads "key start stop".
func openListRange(c *Call) (l keyspace.ListHandle, first, count int, err error) {
	start, stop, err := parseInts(c.Args[2], c.Args[3])
	if err != nil {
		return l, 0, 0, err
	}
	l, err = c.Tx.List(c.Args[1])
	first, count = keyspace.ClampRange(start, stop, l.Len())
	return l, first, count, err
}

func lrange(c *Call) error {
	l, first, count, err := openListRange(c)
	if err == nil {
		c.Array(count)
		leftEnd.writeElements(c, l.List, first, count)
	}
	return err
}

func ltrim(c *Call) error {
	l, first, count, err := openListRange(c)
	if err == nil {
		l.RemoveRange(first+count, l.Len()-first-count)
		l.RemoveRange(0, first)
		c.OK()
	}
	return err
}

func linsert(c *Call) error {
	after := isKeyword(c.Args[2], "after")
	if !after && !isKeyword(c.Args[2], "before") {
		return errSyntax
	}
	l, err := c.Tx.List(c.Args[1])
	if err != nil {
		return err
	}
	switch pivot := leftEnd.findMatches(l.List, c.Args[3], 1, 1, 0); {
	case l.Len() == 0:
	case len(pivot) == 0:
		c.Int(-1)
		return nil
	case after:
		l.Insert(pivot[0]+1, c.Args[4])
	default:
		l.Insert(pivot[0], c.Args[4])
	}
	c.WriteCount(l.Len())
	return nil
}

// splitSignedCount splits a count whose sign chooses the end to count from.
func splitSignedCount(n int) (listEnd, int) {
	if n < 0 {
		return rightEnd, -n
	}
	return leftEnd, n
}

func lrem(c *Call) error {
	n, err := parseInt(c.Args[2])
	if err != nil {
		return err
	}
	l, err := c.Tx.List(c.Args[1])
	if err != nil {
		return err
	}
	end, count := splitSignedCount(int(max(n, -math.MaxInt64)))
	found := end.findMatches(l.List, c.Args[3], 1, count, 0)
	// Each removal is near the last, where the list resumes without a search.
	for removed := 0; removed < len(found); {
		first, run := found[removed], 1
		for removed+run < len(found) && max(found[removed+run]-first, first-found[removed+run]) == run {
			run++
		}
		if end == leftEnd {
			l.RemoveRange(first-removed, run)
		} else {
			l.RemoveRange(first-run+1, run)
		}
		removed += run
	}
	c.WriteCount(len(found))
	return nil
}

func lpos(c *Call) (err error) {
	rank, count, counted, maxScanned := 1, 1, false, 0
	for options := c.Args[3:]; len(options) > 0; options = options[2:] {
		switch {
		case len(options) < 2:
			err = errSyntax
		case isKeyword(options[0], "rank"):
			if rank, err = parseSignedCount(options[1]); err == nil && rank == 0 {
				err = reply.Error("ERR RANK can't be zero: use 1 to start from the first match, " +
					"2 from the second ... or use negative to start from the end of the list")
			}
		case isKeyword(options[0], "count"):
			counted = true
			count, err = parseAtLeast(options[1], 0, "ERR COUNT can't be negative")
		case isKeyword(options[0], "maxlen"):
			maxScanned, err = parseAtLeast(options[1], 0, "ERR MAXLEN can't be negative")
		default:
			err = errSyntax
		}
		if err != nil {
			return err
		}
	}
	l, err := c.Tx.List(c.Args[1])
	if err != nil {
		return err
	}
	end, rank := splitSignedCount(rank)
	found := end.findMatches(l.List, c.Args[2], rank, count, maxScanned)
	if counted {
		c.Array(len(found))
	} else if len(found) == 0 {
		c.Null()
	}
	for _, index := range found {
		c.WriteCount(index)
	}
	return nil
}
