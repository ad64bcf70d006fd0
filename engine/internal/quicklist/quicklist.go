// Package quicklist is a doubly linked list of listpacks.
//
// Packing reduces memory usage and garbage collection cost, and bounding each pack limits
// the bytes that a write in the middle moves to a few kilobytes.
package quicklist

import (
	"errors"
	"fmt"
	"iter"
	"unsafe"

	"github.com/tollboard/tollboard/engine/internal/listpack"
)

// List is a sequence of values. Indexes must be in range. It copies its inputs. Returned
// slices alias internal storage and are valid until the next write. The zero List is empty
// and ready to use.
type List struct {
	head, tail *node
	// cursor caches the position of the last removal or overwrite until the next insertion. A
	// traversal that removes values resumes there, and so takes linear time.
	cursor      position
	count       int
	nodes       int
	encodedSize int
	bytes       int
}

// A node is never empty.
type node struct {
	prev, next  *node
	pack        listpack.Pack
	encodedSize int32
	shared      bool // a clone may be reading the pack's bytes
}

const nodeSize = int(unsafe.Sizeof(node{}))

// A position identifies a value, or the end of a node.
type position struct {
	node   *node
	first  int // the index in the list of the node's first value
	index  int // within the node
	offset int
}

// Len returns the number of values.
func (l *List) Len() int { return l.count }

// NodeCount returns the number of listpacks.
func (l *List) NodeCount() int { return l.nodes }

// EncodedSize returns the total size of the values in bytes, as [Fill] measures it.
func (l *List) EncodedSize() int { return l.encodedSize }

// Size returns the memory usage of the nodes in bytes.
func (l *List) Size() int { return l.bytes + l.nodes*nodeSize }

// Warm loads the first values into the CPU cache.
func (l *List) Warm() {
	if l.head != nil {
		l.head.pack.Warm()
	}
}

// At returns the value with this index.
func (l *List) At(index int) []byte {
	at := l.seekIndex(index)
	value, _ := at.node.pack.Next(at.offset)
	return value
}

// Ascend yields the values from index to the last, if there are any.
func (l *List) Ascend(index int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if index >= l.count {
			return
		}
		at := l.seekIndex(index)
		for n, offset := at.node, at.offset; n != nil; n, offset = n.next, 0 {
			for offset < n.pack.End() {
				var value []byte
				if value, offset = n.pack.Next(offset); !yield(value) {
					return
				}
			}
		}
	}
}

// Descend yields the values from index to the first, if there are any.
func (l *List) Descend(index int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if index < 0 {
			return
		}
		at := l.seekIndex(index)
		for n, offset := at.node, at.node.pack.Skip(at.offset, 1); n != nil; {
			var value []byte
			if value, offset = n.pack.Prev(offset); !yield(value) {
				return
			}
			if offset == 0 {
				if n = n.prev; n != nil {
					offset = n.pack.End()
				}
			}
		}
	}
}

// seekIndex traverses to index from the nearest of the head, the tail and the cursor. An
// index of Len() returns the end of the tail node.
func (l *List) seekIndex(index int) position {
	at := position{node: l.head}
	if index > l.count/2 {
		n := l.tail.pack.Len()
		at = position{l.tail, l.count - n, n, l.tail.pack.End()}
	}
	if l.cursor.node != nil && l.cursor.computeDistance(index) < at.computeDistance(index) {
		at = l.cursor
	}
	for index < at.first {
		at = position{node: at.node.prev, first: at.first - at.node.prev.pack.Len()}
	}
	for index >= at.first+at.node.pack.Len() && at.node.next != nil {
		at = position{node: at.node.next, first: at.first + at.node.pack.Len()}
	}
	pack, within := &at.node.pack, index-at.first
	if at.computeDistance(index) < min(within, pack.Len()-within) {
		return position{at.node, at.first, within, pack.Skip(at.offset, within-at.index)}
	}
	return position{at.node, at.first, within, pack.Seek(within)}
}

func (p position) computeDistance(index int) int {
	steps := index - p.first - p.index
	return max(steps, -steps)
}

// Clone returns a copy in time proportional to the number of nodes. The two
// lists share each pack until one of them writes to it, and may be used from
// different goroutines. Cloning itself counts as a write to l.
func (l *List) Clone() List {
	clone := List{count: l.count, encodedSize: l.encodedSize}
	for n := l.head; n != nil; n = n.next {
		n.shared = true
		clone.linkNode(clone.tail, &node{pack: n.pack, encodedSize: n.encodedSize, shared: true})
	}
	return clone
}

// Check verifies the links, the packs and the totals.
func (l *List) Check() error {
	found := List{head: l.head}
	for n := l.head; n != nil; n = n.next {
		if err := n.pack.Check(); err != nil {
			return err
		}
		if n.prev != found.tail || n.pack.Len() == 0 || int(n.encodedSize) != n.sumEncodedSizes(0, n.pack.Len()) {
			return fmt.Errorf("quicklist: node %d is empty, or has an invalid prev link or encodedSize", found.nodes)
		}
		if n == l.cursor.node {
			found.cursor = position{n, found.count, l.cursor.index, n.pack.Seek(l.cursor.index)}
		}
		found.tail = n
		found.nodes++
		found.count += n.pack.Len()
		found.encodedSize += int(n.encodedSize)
		found.bytes += n.pack.Size()
	}
	if found != *l {
		return errors.New("quicklist: tail, cursor or a counter does not match the nodes")
	}
	return nil
}
