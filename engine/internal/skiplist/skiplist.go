// Package skiplist keeps members in order of score, then of bytes, and finds
// them by key or by rank in logarithmic time.
//
// It is a skip list with rank spans and a cache-friendly layout. A tower for each member,
// linked by pointers, would incur a cache miss at every step. Here the lowest level of a
// tower is a packed block of entries, and the nodes of a level between two taller towers are
// an array, the children of the node above:
//
//	[a                 k      ]    a search scans one array,
//	[a     d         ][k      ]    then descends to a child's
//	[a  c][d  f  g  i][k  m  p]
//	 #  #  #  #  #  #  #  #  #     blocks
//
// A list that fits in one block has no upper levels: it is a single byte slice.
package skiplist

import (
	"iter"
	"math"

	"github.com/tollboard/tollboard/engine/internal/packedscore"
)

// List is a sequence of distinct (score, member) entries, ranked from 0. Scores must not be
// NaN. It copies its inputs. Returned slices alias internal storage and are valid until the
// next write. Reads do not modify it. The zero List is empty and ready to use. It must not
// be copied.
type List struct {
	head  node // The top of the first tower, which spans the whole list.
	bytes int
	// first is the initial storage of the first block, so that a list of a few entries needs no
	// separate allocation and no second cache miss.
	first [72]byte
}

// AnyScore returns a score that compares equal to every score, so that [List.Search]
// compares only members. The result is defined only if the members are sorted.
func AnyScore() float64 { return math.NaN() }

// Len returns the number of entries.
func (l *List) Len() int { return l.head.count }

// Size returns the memory usage of the blocks and nodes in bytes.
func (l *List) Size() int { return l.bytes }

// Warm loads the list into the CPU cache if it is a single block.
func (l *List) Warm() { l.head.prefetchData() }

// Search returns the number of entries that come before the given one, and
// whether the entry at that rank has this member.
func (l *List) Search(score float64, member string) (rank int, found bool) {
	k := newKey(score, member)
	n, start := l.seekKey(k, nil)
	i := l.searchBlock(n, k)
	return start + i, i < n.count && string(n.getMember(i)) == member
}

// searchBlock checks the first and last entries first if n is the only block. Small lists
// are often queues, so most of their bytes are then never loaded.
func (l *List) searchBlock(n *node, k key) int {
	if n == &l.head && n.count > 0 {
		if k.score < n.getScore(0) {
			return 0
		} else if k.score > n.getScore(n.count-1) {
			return n.count
		}
	}
	return n.searchKey(k)
}

// Rank returns the rank of an entry, which must be in the list.
func (l *List) Rank(score float64, member string) int {
	n, start := l.seekKey(newKey(score, member), nil)
	return start + n.locateMember(member)
}

// Has reports whether member is in the list, whose entries must all have this score.
func (l *List) Has(score float64, member string) bool {
	n, _ := l.seekKey(newKey(score, member), nil)
	return n.findMember(member, computeTag(member)) >= 0
}

// Find looks for a member whose score is not known. It visits every block.
func (l *List) Find(member string) (score float64, ok bool) {
	return l.head.findScore(member, computeTag(member))
}

// At returns the entry at rank, which must be in range.
func (l *List) At(rank int) (member []byte, score float64) {
	n, i := l.seekRank(rank, nil)
	return n.getMember(i), n.getScore(i)
}

// Ascend yields the entries from rank to the last.
func (l *List) Ascend(rank int) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		for next := rank; next < l.Len(); {
			n, i := l.seekRank(next, nil)
			for next += n.count - i; i < n.count; i++ {
				if !yield(n.getMember(i), n.getScore(i)) {
					return
				}
			}
		}
	}
}

// Descend yields the entries from rank, which must be below Len, to the first.
func (l *List) Descend(rank int) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		for next := rank; next >= 0; {
			n, i := l.seekRank(next, nil)
			for next -= i + 1; i >= 0; i-- {
				if !yield(n.getMember(i), n.getScore(i)) {
					return
				}
			}
		}
	}
}

// Insert adds an entry, which must not be in the list.
func (l *List) Insert(score float64, member string) {
	if l.Len() == 0 {
		l.head.block = block{data: l.first[:0], origin: packedscore.ChooseOrigin(score)}
		l.bytes = len(l.first)
	}
	k := newKey(score, member)
	var p path
	for {
		n, _ := l.seekKey(k, &p)
		i := l.searchBlock(n, k)
		if n.canFit(k) {
			before := cap(n.data)
			n.insertEntry(i, k)
			l.updateCounts(&p, 1, cap(n.data)-before)
			return
		}
		l.splitBlock(&p, n, i, k)
	}
}

// Remove removes an entry, which must be in the list.
func (l *List) Remove(score float64, member string) {
	var p path
	n, _ := l.seekKey(newKey(score, member), &p)
	n.prefetchData()
	i := n.locateMember(member)
	l.removeFrom(&p, n, i, i+1)
}

// RemoveRange removes count entries, starting at rank. They must be in range.
func (l *List) RemoveRange(rank, count int) {
	if count == l.Len() {
		*l = List{}
		return
	}
	var p path
	for count > 0 {
		n, i := l.seekRank(rank, &p)
		blockRemovals := min(count, n.count-i)
		l.removeFrom(&p, n, i, i+blockRemovals)
		count -= blockRemovals
	}
}

// removeFrom removes the entries in [i, j) from n, where p ends.
func (l *List) removeFrom(p *path, n *node, i, j int) {
	before := cap(n.data)
	n.removeEntries(i, j)
	l.updateCounts(p, i-j, cap(n.data)-before)
	if len(n.data) >= maxBlockLen/4 {
		return
	}
	switch _, next := p.findNextBlock(); {
	case next != nil && (n.count == 0 || len(n.data)+len(next.data) <= maxBlockLen*3/4):
		l.mergeNext(p)
	case n.count == 0 && l.Len() > 0:
		l.seekRank(l.Len()-1, p)
		l.mergeNext(p)
	}
}

// updateCounts adds entries to the spans along p, and bytes to the memory usage.
func (l *List) updateCounts(p *path, entries, bytes int) {
	l.bytes += bytes
	for _, s := range p.steps[:p.depth] {
		s.from.count += entries
	}
}

// Clone returns a copy that shares no mutable state with l.
func (l *List) Clone() List {
	clone := *l
	clone.cloneSubtree(&clone.head)
	return clone
}
