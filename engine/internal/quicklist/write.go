package quicklist

import "github.com/tollboard/tollboard/engine/internal/listpack"

// maxPreallocation bounds the initial capacity of a new node.
const maxPreallocation = 16 << 10

// Insert adds a value that will have this index, from 0 to Len().
func (l *List) Insert(index int, value string, fill Fill) {
	n, offset := l.prepareInsertion(index, len(value), fill)
	l.modifyNode(n, func() { n.pack.Insert(offset, value) })
	encodedSize := computeEncodedSize(value)
	n.encodedSize += int32(encodedSize)
	l.encodedSize += encodedSize
	l.count++
	l.cursor = position{}
}

// Overwrite replaces the value at index. It returns false and changes nothing if value does
// not fit in the node.
func (l *List) Overwrite(index int, value string, fill Fill) (done bool) {
	at := l.seekIndex(index)
	n, old := at.node, at.node.sumEncodedSizes(at.offset, 1)
	if !fill.Fits(n.pack.Len(), int(n.encodedSize)-old+len(value)) {
		return false
	}
	l.modifyNode(n, func() { n.pack.Replace(at.offset, value) })
	growth := computeEncodedSize(value) - old
	n.encodedSize += int32(growth)
	l.encodedSize += growth
	l.cursor = at
	return true
}

// prepareInsertion finds or creates a node that can hold size more bytes at index. A value
// that exceeds the node limit gets its own node.
func (l *List) prepareInsertion(index, size int, fill Fill) (n *node, offset int) {
	if l.count == 0 {
		return l.linkNode(nil, new(node)), 0
	}
	fits := func(n *node) bool { return n != nil && fill.Fits(n.pack.Len()+1, int(n.encodedSize)+size) }
	at := l.seekIndex(index)
	if fits(at.node) {
		return at.node, at.offset
	}
	before, after := at.node, at.node.next
	if at.index == 0 {
		before, after = at.node.prev, at.node
	} else if at.index < at.node.pack.Len() {
		after = l.splitNode(at)
		// Splits near node boundaries would otherwise leave many tiny nodes.
		l.mergeNext(after, fill)
		if prev := before.prev; l.mergeNext(prev, fill) {
			before = prev
		}
	}
	switch {
	case fits(before):
		return before, before.pack.End()
	case fits(after):
		return after, 0
	case (before == nil || after == nil) && l.nodes > 1:
		// A long list that grows at one end will probably fill this node too.
		capacity := min(at.node.pack.End(), maxPreallocation)
		return l.linkNode(before, &node{pack: listpack.NewWithCapacity(capacity, before == nil)}), 0
	default:
		return l.linkNode(before, new(node)), 0
	}
}

// RemoveRange removes count values, starting at index. Nodes entirely inside the range are
// unlinked without being read.
func (l *List) RemoveRange(index, count int, fill Fill) {
	if count == 0 {
		return
	}
	at := l.seekIndex(index)
	l.count -= count
	for count > 0 {
		n := at.node
		run := min(count, n.pack.Len()-at.index)
		count -= run
		if run == n.pack.Len() {
			l.encodedSize -= int(n.encodedSize)
			l.unlinkNode(n)
			at.node = n.next
			continue
		}
		encodedSize := n.sumEncodedSizes(at.offset, run)
		n.encodedSize -= int32(encodedSize)
		l.encodedSize -= encodedSize
		l.modifyNode(n, func() { n.pack.Delete(at.offset, run) })
		if count > 0 {
			at = position{node: n.next, first: at.first + n.pack.Len()}
		}
	}
	l.cursor = position{}
	if at.node != nil {
		l.cursor = l.mergeAround(at, fill)
	}
}

// mergeAround merges at's node with its neighbors if they are small enough, and returns the
// updated position.
func (l *List) mergeAround(at position, fill Fill) position {
	l.mergeNext(at.node, fill)
	if prev := at.node.prev; prev != nil {
		count, end := prev.pack.Len(), prev.pack.End()
		if l.mergeNext(prev, fill) {
			return position{prev, at.first - count, at.index + count, at.offset + end}
		}
	}
	return at
}

// mergeNext moves the next node's values into n if both fit in half a node, so that the next
// insertion does not split them again. It reports whether it merged.
func (l *List) mergeNext(n *node, fill Fill) bool {
	if n == nil || n.next == nil {
		return false
	}
	next := n.next
	if !fill.FitsInHalf(n.pack.Len()+next.pack.Len(), int(n.encodedSize)+int(next.encodedSize)) {
		return false
	}
	l.modifyNode(n, func() { n.pack.Extend(&next.pack) })
	n.encodedSize += next.encodedSize
	l.unlinkNode(next)
	return true
}

// splitNode moves a node's values from at onwards to a new node, and returns it.
func (l *List) splitNode(at position) *node {
	left, moved := at.node, at.node.pack.Len()-at.index
	right := &node{pack: left.pack.Clone(), encodedSize: int32(left.sumEncodedSizes(at.offset, moved))}
	right.pack.Delete(0, at.index)
	l.modifyNode(left, func() { left.pack.Delete(at.offset, moved) })
	left.encodedSize -= right.encodedSize
	return l.linkNode(left, right)
}

// modifyNode runs a change to n's pack, on a private copy if the pack is shared.
func (l *List) modifyNode(n *node, change func()) {
	l.bytes -= n.pack.Size()
	if n.shared {
		n.pack, n.shared = n.pack.Clone(), false
	}
	change()
	l.bytes += n.pack.Size()
}

// linkNode puts n after prev, or first if prev is nil, and returns it.
func (l *List) linkNode(prev, n *node) *node {
	n.prev, n.next = prev, *l.getNextLink(prev)
	*l.getNextLink(n.prev), *l.getPrevLink(n.next) = n, n
	l.nodes++
	l.bytes += n.pack.Size()
	return n
}

func (l *List) unlinkNode(n *node) {
	*l.getNextLink(n.prev), *l.getPrevLink(n.next) = n.next, n.prev
	l.nodes--
	l.bytes -= n.pack.Size()
}

// getNextLink returns the address of n's next pointer, or of the head pointer if n is nil.
func (l *List) getNextLink(n *node) **node {
	if n == nil {
		return &l.head
	}
	return &n.next
}

// getPrevLink returns the address of n's prev pointer, or of the tail pointer if n is nil.
func (l *List) getPrevLink(n *node) **node {
	if n == nil {
		return &l.tail
	}
	return &n.prev
}

// sumEncodedSizes returns the encoded size of count values, starting at offset.
func (n *node) sumEncodedSizes(offset, count int) (encodedSize int) {
	for range count {
		var value []byte
		value, offset = n.pack.Next(offset)
		encodedSize += computeEncodedSize(value)
	}
	return encodedSize
}
