package skiplist

import (
	"encoding/binary"

	"github.com/tollboard/tollboard/engine/internal/packedscore"
)

// Builder constructs a List from sorted entries. It packs one block at a time, and searches
// the list only to link that block. The zero Builder is ready to use.
type Builder struct {
	list   List
	origin packedscore.Origin
	// The regions of the block being packed, and its first and last entries.
	entries, slots, tags []byte
	first                key
	lastScore            float64
	lastMember           []byte
}

// Add copies an entry. It returns false and adds nothing unless the entry sorts after the
// previous one.
func (b *Builder) Add(score float64, member string) (inOrder bool) {
	if len(b.tags) > 0 && (score < b.lastScore || score == b.lastScore && member <= string(b.lastMember)) {
		return false
	}
	if len(b.entries)+len(b.slots)+len(b.tags)+scoreLen+len(member)+overheadLen > maxBlockLen {
		b.flushBlock()
	}
	if b.list.Len() == 0 && len(b.tags) == 0 {
		b.origin = packedscore.ChooseOrigin(score)
	}
	if len(b.tags) == 0 {
		b.first = newKey(score, member)
	}
	start := len(b.entries)
	word, width := b.origin.Pack(score)
	b.entries = binary.LittleEndian.AppendUint64(b.entries, word)
	b.entries = append(b.entries[:start+width], member...)
	b.slots = binary.LittleEndian.AppendUint16(b.slots, uint16(width<<offsetBits|start))
	b.tags = append(b.tags, computeTag(member))
	b.lastScore, b.lastMember = score, b.entries[start+width:]
	return true
}

// flushBlock appends the packed block to the list. Its first entry did not fit in the
// previous block, so inserting that entry creates a new node.
func (b *Builder) flushBlock() {
	if len(b.tags) == 0 {
		return
	}
	data := newBlockData(len(b.entries) + len(b.slots) + len(b.tags))
	packed := block{append(append(append(data, b.entries...), b.slots...), b.tags...), len(b.tags), b.origin}
	b.entries, b.slots, b.tags = b.entries[:0], b.slots[:0], b.tags[:0]

	b.list.Insert(b.first.score, b.first.member)
	var p path
	n, _ := b.list.seekKey(b.first, &p)
	before := cap(n.data)
	n.block = packed
	b.list.updateCounts(&p, packed.count-1, cap(n.data)-before)
}

// Build returns the List and empties b.
func (b *Builder) Build() List {
	b.flushBlock()
	list := b.list
	*b = Builder{}
	return list
}
