package skiplist

import (
	"errors"
	"fmt"
)

// Check returns the first violated invariant, or nil. It reads the entire list.
func (l *List) Check() error {
	var c checker
	if err := c.visitNode(&l.head, 0); err != nil {
		return fmt.Errorf("skiplist: at rank %d: %w", c.rank, err)
	}
	if c.bytes != l.bytes {
		return fmt.Errorf("skiplist: found %d bytes, but the counter is %d", c.bytes, l.bytes)
	}
	return nil
}

// checker holds the state of an in-order traversal.
type checker struct {
	last               key
	rank, bytes, depth int
}

func (c *checker) visitNode(n *node, depth int) error {
	if n.children == nil {
		return c.visitBlock(n, depth)
	}
	if n.children[0].separator != n.separator {
		return errors.New("a node's separator differs from its first child's")
	}
	start := c.rank
	for i := range n.children {
		if err := c.visitNode(&n.children[i], depth+1); err != nil {
			return err
		}
		c.bytes += nodeSize
	}
	if n.count != c.rank-start {
		return fmt.Errorf("a span of %d covers %d entries", n.count, c.rank-start)
	}
	return nil
}

func (c *checker) visitBlock(n *node, depth int) error {
	c.bytes += cap(n.data) + len(n.separator.member)
	switch {
	case n.count == 0 && depth == 0:
		return nil
	case n.count == 0:
		return errors.New("empty block")
	case c.rank > 0 && depth != c.depth:
		return errors.New("blocks are at different depths")
	case c.rank > 0 && (!c.last.isBefore(n.separator) || n.getKey(0).isBefore(n.separator)):
		return errors.New("a separator is not between the adjacent keys")
	}
	if err := n.checkEntries(); err != nil {
		return err
	}
	c.last, c.rank, c.depth = n.getKey(n.count-1), c.rank+n.count, depth
	return nil
}

func (b *block) checkEntries() error {
	if b.count > 1 && len(b.data) > maxBlockLen {
		return errors.New("oversized block")
	}
	for i := range b.count {
		k := b.getKey(i)
		if b.findTag(i, computeTag(k.member)) != i {
			return fmt.Errorf("entry %d has the wrong tag", i)
		}
		if i > 0 && !b.getKey(i-1).isBefore(k) {
			return fmt.Errorf("entry %d is out of order", i)
		}
	}
	return nil
}
