// Package listpack packs a short sequence of strings into one byte slice, which can be
// traversed in both directions.
//
// An entry is its length, its bytes, and its length again, mirrored:
//
//	| uvarint | bytes… | tniravu |
//
// No entry stores its neighbor's length, so an update never cascades as it could in a
// ziplist. The block keeps spare capacity at the end that last grew, so pushes and pops at
// both ends take amortized constant time.
package listpack

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/bits"
	"slices"

	"github.com/tollboard/tollboard/engine/internal/cpucache"
)

// maxSpareCapacity bounds the capacity reserved for growth, which a very large entry would
// otherwise inflate.
const maxSpareCapacity = 4096

// Pack is a sequence of entries addressed by byte offset: the first is at 0, and [Pack.End]
// is just past the last. It copies its inputs. Returned slices alias internal storage, are
// valid until the next write, and must not be passed to a write. The zero Pack is empty and
// ready to use.
type Pack struct {
	block []byte // unused bytes, then the entries; spare capacity follows
	head  int32  // where the entries start
	count int32
}

// NewWithCapacity returns an empty Pack that can grow by n bytes at the front or back
// without reallocating.
func NewWithCapacity(n int, atFront bool) Pack {
	block := slices.Grow([]byte(nil), n)
	if atFront {
		block = block[:cap(block)]
	}
	return Pack{block: block, head: int32(len(block))}
}

// Len returns the number of entries.
func (p *Pack) Len() int { return int(p.count) }

// End returns the offset past the last entry.
func (p *Pack) End() int { return len(p.block) - int(p.head) }

// Size returns the memory usage of the block in bytes.
func (p *Pack) Size() int { return cap(p.block) }

// Warm loads the first entries into the CPU cache.
func (p *Pack) Warm() { cpucache.Prefetch(p.getEntries(), 16*cpucache.LineSize) }

func (p *Pack) getEntries() []byte { return p.block[p.head:] }

// Next returns the entry at offset, and the offset of the one after it.
func (p *Pack) Next(offset int) (value []byte, next int) {
	b := p.block[int(p.head)+offset:]
	n, width := uint64(b[0]), 1
	if n >= 0x80 {
		n, width = binary.Uvarint(b)
	}
	end := width + int(n)
	return b[width:end:end], offset + end + width
}

// Prev returns the entry that ends at offset, and its own offset.
func (p *Pack) Prev(offset int) (value []byte, prev int) {
	b := p.getEntries()
	n, width := 0, 0
	for more := true; more; width++ {
		digit := b[offset-1-width]
		n |= int(digit&0x7f) << (7 * width)
		more = digit >= 0x80
	}
	end := offset - width
	return b[end-n : end : end], end - n - width
}

// Skip returns the offset n entries after offset, or before it if n is negative.
func (p *Pack) Skip(offset, n int) int {
	b := p.getEntries()
	for ; n > 0; n-- {
		if short := int(b[offset]); short < 0x80 {
			offset += short + 2
		} else {
			_, offset = p.Next(offset)
		}
	}
	for ; n < 0; n++ {
		if short := int(b[offset-1]); short < 0x80 {
			offset -= short + 2
		} else {
			_, offset = p.Prev(offset)
		}
	}
	return offset
}

// Seek returns the offset of the entry at index, traversing from the nearer end. Seek(Len()) is End().
func (p *Pack) Seek(index int) int {
	if index <= p.Len()/2 {
		return p.Skip(0, index)
	}
	return p.Skip(p.End(), index-p.Len())
}

// Find returns the offset of the first entry equal to value. It compares one
// entry in every stride, so that a stride of 2 searches the keys of pairs.
func (p *Pack) Find(value string, stride int) (offset int, found bool) {
	b := p.getEntries()
	for skip := 0; offset < len(b); skip-- {
		n, width := uint64(b[offset]), 1
		if n >= 0x80 {
			n, width = binary.Uvarint(b[offset:])
		}
		start := offset + width
		end := start + int(n)
		if skip == 0 {
			if string(b[start:end]) == value {
				return offset, true
			}
			skip = stride
		}
		offset = end + width
	}
	return offset, false
}

// All yields the entries in order.
func (p *Pack) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for offset := 0; offset < p.End(); {
			var value []byte
			if value, offset = p.Next(offset); !yield(value) {
				return
			}
		}
	}
}

// Insert adds an entry at offset, before the one that was there.
func (p *Pack) Insert(offset int, value string) {
	encodeEntry(p.spliceBytes(offset, 0, entryLen(value)), value)
	p.count++
}

// Append adds an entry at the end.
func (p *Pack) Append(value string) { p.Insert(p.End(), value) }

// Replace changes the entry at offset.
func (p *Pack) Replace(offset int, value string) {
	_, next := p.Next(offset)
	encodeEntry(p.spliceBytes(offset, next-offset, entryLen(value)), value)
}

// Delete removes n entries, starting with the one at offset.
func (p *Pack) Delete(offset, n int) {
	p.spliceBytes(offset, p.Skip(offset, n)-offset, 0)
	p.count -= int32(n)
}

// Extend appends the entries of another pack.
func (p *Pack) Extend(other *Pack) {
	copy(p.spliceBytes(p.End(), 0, other.End()), other.getEntries())
	p.count += other.count
}

// Clone returns a copy that shares nothing with p.
func (p *Pack) Clone() Pack { return Pack{block: slices.Clone(p.getEntries()), count: p.count} }

// Check verifies that forward and backward traversal find the same entries.
func (p *Pack) Check() error {
	count := 0
	for offset := 0; offset < p.End(); count++ {
		_, next := p.Next(offset)
		if _, prev := p.Prev(next); prev != offset {
			return fmt.Errorf("listpack: the entry at %d points back to %d", offset, prev)
		}
		offset = next
	}
	if count != p.Len() {
		return fmt.Errorf("listpack: found %d entries, but count is %d", count, p.Len())
	}
	return nil
}

func entryLen(value string) int {
	width := (bits.Len(uint(len(value))|1) + 6) / 7
	return len(value) + 2*width
}

func encodeEntry(entry []byte, value string) {
	width := binary.PutUvarint(entry, uint64(len(value)))
	copy(entry[width:], value)
	for i := range width {
		entry[len(entry)-1-i] = entry[i]
	}
}

// spliceBytes replaces removed bytes at offset with added bytes, which it returns
// to be filled.
func (p *Pack) spliceBytes(offset, removed, added int) []byte {
	growth := added - removed
	atFront := offset == 0 && (removed < p.End() || p.End() == 0 && p.head > 0)
	switch {
	case growth == 0:
	case atFront:
		if growth > int(p.head) {
			p.relocateEntries(growth, true)
		}
		p.head -= int32(growth)
	default:
		if growth > cap(p.block)-len(p.block) {
			p.relocateEntries(growth, false)
		}
		tail := p.getEntries()[offset+removed:]
		p.block = p.block[:len(p.block)+growth]
		copy(p.getEntries()[offset+added:], tail)
	}
	if growth < 0 && p.End()+64 < cap(p.block)/4 {
		*p = p.Clone()
	}
	return p.getEntries()[offset : offset+added]
}

// relocateEntries moves the entries so that they can grow by growth bytes at one end. It
// reuses the block if its capacity suffices, so a queue of constant length never allocates.
func (p *Pack) relocateEntries(growth int, atFront bool) {
	entries, block := p.getEntries(), p.block
	requiredBytes := len(entries) + growth
	if spare := min(requiredBytes/4, maxSpareCapacity); cap(block) < requiredBytes+spare/2 {
		block = slices.Grow([]byte(nil), requiredBytes+spare)
	}
	// The growing end gets most of the spare capacity, but not all, or alternating pushes to
	// both ends would move the entries every time.
	head := min(int(p.head), (cap(block)-requiredBytes)/4)
	if atFront {
		head = cap(block) - len(entries) - (cap(block)-requiredBytes)/4
	}
	p.block, p.head = block[:head+len(entries)], int32(head)
	copy(p.getEntries(), entries)
}
