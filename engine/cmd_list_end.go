package engine

import (
	"github.com/tollboard/tollboard/engine/internal/list"
	"github.com/tollboard/tollboard/engine/keyspace"
)

// listEnd is the end of a list at which a command works, or from which it counts.
type listEnd bool

const (
	leftEnd  listEnd = false
	rightEnd listEnd = true
)

// getIndex returns the index of the element that is so many steps from this end.
func (end listEnd) getIndex(l *list.List, steps int) int {
	if end == rightEnd {
		return l.Len() - 1 - steps
	}
	return steps
}

// visitElements visits elements away from this end, skipping the first few, for as long
// as visit returns true.
func (end listEnd) visitElements(l *list.List, skip int, visit func(element []byte) bool) {
	if end == rightEnd {
		l.Descend(end.getIndex(l, skip))(visit)
	} else {
		l.Ascend(skip)(visit)
	}
}

// writeElements replies with count elements, skipping the first few.
func (end listEnd) writeElements(c *Call, l *list.List, skip, count int) {
	if count == 0 {
		return
	}
	end.visitElements(l, skip, func(element []byte) bool {
		c.BulkBytes(element)
		count--
		return count > 0
	})
}

// findMatches returns the indexes of up to count matches, from the rank-th match on,
// among the first maxScanned elements. A count or maxScanned of 0 is no limit.
func (end listEnd) findMatches(l *list.List, target string, rank, count, maxScanned int) (found []int) {
	steps := 0
	end.visitElements(l, 0, func(element []byte) bool {
		if string(element) == target {
			if rank--; rank <= 0 {
				found = append(found, end.getIndex(l, steps))
			}
		}
		steps++
		return steps != maxScanned && (count == 0 || len(found) < count)
	})
	return found
}

func (end listEnd) addElement(l *keyspace.ListHandle, element string) {
	if end == rightEnd {
		l.Insert(l.Len(), element)
	} else {
		l.Insert(0, element)
	}
}

// popElements replies with count elements, and removes them.
func (end listEnd) popElements(c *Call, l *keyspace.ListHandle, count int) {
	end.writeElements(c, l.List, 0, count)
	if end == rightEnd {
		l.RemoveRange(l.Len()-count, count)
	} else {
		l.RemoveRange(0, count)
	}
}

// popArray is popElements for up to count elements, as an array.
func (end listEnd) popArray(c *Call, l *keyspace.ListHandle, count int) {
	count = min(count, l.Len())
	c.Array(count)
	end.popElements(c, l, count)
}

func (end listEnd) push(c *Call) error {
	l, err := c.Tx.List(c.Args[1])
	if err != nil {
		return err
	}
	for _, element := range c.Args[2:] {
		end.addElement(&l, element)
	}
	c.WriteCount(l.Len())
	return nil
}

func (end listEnd) pushIfExists(c *Call) error {
	if !c.Tx.Exists(c.Args[1]) {
		c.Int(0)
		return nil
	}
	return end.push(c)
}

func (end listEnd) pop(c *Call) error {
	if len(c.Args) > 3 {
		return newArityError(c.Command.Name)
	}
	count, counted, err := parsePopCount(c)
	if err != nil {
		return err
	}
	switch l, err := c.Tx.List(c.Args[1]); {
	case err != nil:
		return err
	case l.Len() == 0 && counted:
		c.NullArray()
	case l.Len() == 0:
		c.Null()
	case counted:
		end.popArray(c, &l, count)
	default:
		end.popElements(c, &l, 1)
	}
	return nil
}

func (end listEnd) blockingPop(c *Call) error {
	last := len(c.Args) - 1
	timeout, err := parseTimeout(c, c.Args[last])
	if err != nil {
		return err
	}
	key, l, err := openFirstNonEmpty(c.Args[1:last], c.Tx.List)
	if err != nil {
		return err
	} else if l.Len() == 0 {
		return c.Block(c.Args[1:last], keyspace.List, timeout)
	}
	c.Array(2)
	c.Bulk(key)
	end.popElements(c, &l, 1)
	return nil
}

// lmpop is also BLMPOP.
func lmpop(c *Call) error {
	pop, err := parseMultiPop(c.Args[c.Command.Keys.NumKeysIndex:], "left", "right")
	if err != nil {
		return err
	}
	timeout, err := parseTimeoutIfBlocking(c, 1)
	if err != nil {
		return err
	}
	switch key, l, err := openFirstNonEmpty(pop.keys, c.Tx.List); {
	case err != nil:
		return err
	case l.Len() > 0:
		c.Array(2)
		c.Bulk(key)
		listEnd(pop.fromBack).popArray(c, &l, pop.count)
	case c.Command.Flags.Has(Blocking):
		return c.Block(pop.keys, keyspace.List, timeout)
	default:
		c.NullArray()
	}
	return nil
}

// lmove is also BLMOVE.
func lmove(c *Call) error {
	for _, arg := range c.Args[3:5] {
		if !isKeyword(arg, "left") && !isKeyword(arg, "right") {
			return errSyntax
		}
	}
	return moveElement(c, listEnd(isKeyword(c.Args[3], "right")), listEnd(isKeyword(c.Args[4], "right")))
}

// rpoplpush is also BRPOPLPUSH.
func rpoplpush(c *Call) error { return moveElement(c, rightEnd, leftEnd) }

func moveElement(c *Call, from, to listEnd) error {
	timeout, err := parseTimeoutIfBlocking(c, len(c.Args)-1)
	if err != nil {
		return err
	}
	source, err := c.Tx.List(c.Args[1])
	switch {
	case err != nil:
		return err
	case source.Len() == 0 && c.Command.Flags.Has(Blocking) && c.CanBlock():
		return c.Block(c.Args[1:2], keyspace.List, timeout)
	case source.Len() == 0:
		c.Null()
		return nil
	}
	destination, err := c.Tx.List(c.Args[2])
	if err != nil {
		return err
	}
	// Adding comes first, so that a list rotated onto itself is never empty.
	to.addElement(&destination, string(source.At(from.getIndex(source.List, 0))))
	from.popElements(c, &source, 1)
	return nil
}
