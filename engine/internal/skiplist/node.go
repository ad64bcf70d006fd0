package skiplist

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"unsafe"
)

// key is the sort key of an entry.
type key struct {
	score float64
	// prefix is the member's first eight bytes. It decides most comparisons with a separator
	// without dereferencing the separator's member.
	prefix uint64
	member string
}

func newKey(score float64, member string) key {
	var head [8]byte
	copy(head[:], member)
	return key{score, binary.BigEndian.Uint64(head[:]), member}
}

func (k key) isBefore(other key) bool {
	return k.score < other.score || !(k.score > other.score) &&
		(k.prefix < other.prefix || k.prefix == other.prefix && k.member < other.member)
}

// computeSeparator returns a short key that sorts after the entry with member left, and
// not after the entry (rightScore, right). It copies only a prefix of right.
func computeSeparator[L, R string | []byte](left L, rightScore float64, right R) key {
	shared := 0
	for shared < min(len(left), len(right)) && left[shared] == right[shared] {
		shared++
	}
	// A Builder allocates once for either type of right.
	var prefix strings.Builder
	prefixLen := min(shared+1, len(right))
	prefix.Grow(prefixLen)
	for i := range prefixLen {
		prefix.WriteByte(right[i])
	}
	return newKey(rightScore, prefix.String())
}

// A node is one level of a skip list tower. On the lowest level it holds a block, which is
// empty only in an empty list. On higher levels it holds children, and count is its span:
// the number of entries from this tower to the next of at least this height.
type node struct {
	// separator is the lower bound of the keys under this node.
	separator key
	block
	// children is the level below, from this tower to the next of at least this height.
	children []node
}

const (
	maxHeight       = 12
	largeListLength = 1000
	// One tower in 1<<promotionBits reaches the next level.
	promotionBits = 3
	nodeSize      = int(unsafe.Sizeof(node{}))
)

func randomHeight() int {
	return min(1+bits.TrailingZeros64(rand.Uint64())/promotionBits, maxHeight)
}

// A path is the sequence of nodes from the head to a block.
type path struct {
	steps [maxHeight]step
	depth int
}

// A step goes from a node to its child at index.
type step struct {
	from  *node
	index int
}

// seekKey returns the node whose block k belongs in, and the rank of its first entry. It
// records the path in p, unless p is nil.
func (l *List) seekKey(k key, p *path) (n *node, start int) {
	depth := 0
	for n = &l.head; n.children != nil; depth++ {
		children, i := n.children, 0
		for ; i+1 < len(children) && !k.isBefore(children[i+1].separator); i++ {
			start += children[i].count
		}
		if p != nil {
			p.steps[depth] = step{n, i}
		}
		n = &children[i]
	}
	if p != nil {
		p.depth = depth
	}
	return n, start
}

// seekRank returns the node that holds rank and the index in its block. It records the path
// in p, unless p is nil.
func (l *List) seekRank(rank int, p *path) (n *node, index int) {
	depth := 0
	for n = &l.head; n.children != nil; depth++ {
		children, i := n.children, 0
		for ; children[i].count <= rank; i++ {
			rank -= children[i].count
		}
		if p != nil {
			p.steps[depth] = step{n, i}
		}
		n = &children[i]
	}
	if p != nil {
		p.depth = depth
	}
	return n, rank
}

// findNextBlock returns the lowest step that has a next sibling, and the node whose block
// follows the path's. next is nil at the end of the list.
func (p *path) findNextBlock() (at step, next *node) {
	for _, s := range slices.Backward(p.steps[:p.depth]) {
		if s.index+1 < len(s.from.children) {
			next = &s.from.children[s.index+1]
			for next.children != nil {
				next = &next.children[0]
			}
			return s, next
		}
	}
	return step{}, nil
}

// splitBlock splits the block of n, where p ends, so that k can be inserted at index i.
func (l *List) splitBlock(p *path, n *node, i int, k key) {
	height := min(randomHeight(), p.depth+1)
	if height > p.depth {
		l.head = node{count: l.head.count, children: []node{l.head}}
		l.bytes += nodeSize
		n, _ = l.seekKey(k, p)
	}

	// Sequential appends leave the preceding block full. A single entry cannot be split.
	cut := n.count / 2
	if _, next := p.findNextBlock(); n.count == 1 || i == n.count && next == nil {
		cut = i
	}
	var added node
	switch cut {
	case 0:
		added.separator = computeSeparator(k.member, n.getScore(0), n.getMember(0))
	case n.count:
		added.separator = computeSeparator(n.getMember(cut-1), k.score, k.member)
	default:
		added.separator = computeSeparator(n.getMember(cut-1), n.getScore(cut), n.getMember(cut))
	}
	l.bytes -= cap(n.data)
	// The blocks of a large list are allocated at full size. A uniform size avoids heap fragmentation.
	if added.block = n.splitAt(cut); added.count == 0 && l.Len() > largeListLength {
		added.reallocateData(maxBlockLen)
	}
	l.bytes += cap(n.data) + cap(added.data)
	l.bytes += height*nodeSize + len(added.separator.member)

	// On each level below the top, the new node takes the children after the split point.
	top := p.depth - height
	for _, s := range slices.Backward(p.steps[top+1 : p.depth]) {
		kept, rest := s.from.children[:s.index+1], s.from.children[s.index+1:]
		added = node{separator: added.separator, children: slices.Concat([]node{added}, rest)}
		for i := range added.children {
			added.count += added.children[i].count
		}
		s.from.children, s.from.count = slices.Clone(kept), s.from.count-added.count
	}
	s := p.steps[top]
	s.from.children = slices.Concat(s.from.children[:s.index+1], []node{added}, s.from.children[s.index+1:])
}

// mergeNext moves the next block's entries into the block where p ends, and removes the next
// block's tower.
func (l *List) mergeNext(p *path) {
	s, _ := p.findNextBlock()
	children, next := s.from.children, s.index+1
	l.mergeNodes(&children[s.index], &children[next])
	s.from.children = slices.Concat(children[:next], children[next+1:])
	for len(l.head.children) == 1 {
		l.head = l.head.children[0]
		l.bytes -= nodeSize
	}
}

// mergeNodes moves the subtree of next, n's successor on the same level, into n.
func (l *List) mergeNodes(n, next *node) {
	l.bytes -= nodeSize
	if n.children != nil {
		l.mergeNodes(&n.children[len(n.children)-1], &next.children[0])
		n.children, n.count = slices.Concat(n.children, next.children[1:]), n.count+next.count
		return
	}
	l.bytes -= cap(n.data) + cap(next.data) + len(next.separator.member)
	switch {
	case n.count == 0:
		n.block = next.block
	case next.count > 0:
		n.appendBlock(next.block)
	}
	l.bytes += cap(n.data)
}

// findScore scans every block under n for member.
func (n *node) findScore(member string, tag byte) (score float64, ok bool) {
	if n.children == nil {
		if i := n.findMember(member, tag); i >= 0 {
			return n.getScore(i), true
		}
	}
	for i := 0; i < len(n.children) && !ok; i++ {
		score, ok = n.children[i].findScore(member, tag)
	}
	return score, ok
}

// cloneSubtree replaces the child slices and blocks under n with copies.
func (l *List) cloneSubtree(n *node) {
	if n.data != nil {
		l.bytes -= cap(n.data)
		n.reallocateData(len(n.data))
		l.bytes += cap(n.data)
	}
	n.children = slices.Clone(n.children)
	for i := range n.children {
		l.cloneSubtree(&n.children[i])
	}
}
