package skiplist

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/tollboard/tollboard/engine/internal/cpucache"
	"github.com/tollboard/tollboard/engine/internal/packedscore"
)

// A block is a sorted sequence of entries, packed into bytes without pointers:
//
//	entry 0 … entry n-1 | slot 0 … slot n-1 | tag 0 … tag n-1
//
// An entry is its packed score, then its member. A slot is 16 bits: the score's width in the
// high bits and the entry's offset in the low bits. The end offset is not stored, so the
// only entry of a block may have any size. A tag is a byte of the member's hash, which
// locates a member without a binary search.
type block struct {
	data  []byte
	count int
	// origin is the same in all the blocks of a list.
	origin packedscore.Origin
}

const (
	maxBlockLen = 2048 - scoreLen

	slotLen     = 2
	overheadLen = slotLen + 1
	offsetBits  = 12
	offsetMask  = 1<<offsetBits - 1

	// scoreLen bytes of spare capacity allow any score to be loaded as a 64-bit word.
	scoreLen = packedscore.MaxWidth
)

var tagSeed = maphash.MakeSeed()

func computeTag(member string) byte { return byte(maphash.String(tagSeed, member)) }

// getRegionOffsets returns the offsets at which the slots and the tags begin.
func (b *block) getRegionOffsets() (slots, tags int) {
	return len(b.data) - overheadLen*b.count, len(b.data) - b.count
}

func (b *block) getSlot(i int) int {
	slots, _ := b.getRegionOffsets()
	return int(binary.LittleEndian.Uint16(b.data[slots+slotLen*i:]))
}

// getOffset returns where entry i begins, which for i == count is where the last ends.
func (b *block) getOffset(i int) int {
	if i == b.count {
		return len(b.data) - overheadLen*b.count
	}
	return b.getSlot(i) & offsetMask
}

func (b *block) getScore(i int) float64 {
	slot := b.getSlot(i)
	start := slot & offsetMask
	return b.origin.Unpack(binary.LittleEndian.Uint64(b.data[start:start+scoreLen]), slot>>offsetBits)
}

func (b *block) getMember(i int) []byte {
	slot, end := b.getSlot(i), b.getOffset(i+1)
	return b.data[slot&offsetMask+slot>>offsetBits : end : end]
}

// getKey returns the key of entry i, with a copy of its member.
func (b *block) getKey(i int) key {
	return newKey(b.getScore(i), string(b.getMember(i)))
}

// searchKey returns the number of entries before k.
func (b *block) searchKey(k key) int {
	b.prefetchData()
	low, high := 0, b.count
	for low < high {
		mid := int(uint(low+high) / 2)
		score := b.getScore(mid)
		if score < k.score || !(score > k.score) && k.isAfterMember(b.getMember(mid)) {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low
}

// isAfterMember reports whether k's member comes after the given one.
func (k key) isAfterMember(member []byte) bool {
	if len(member) >= 8 {
		if head := binary.BigEndian.Uint64(member); head != k.prefix {
			return head < k.prefix
		}
	}
	return string(member) < k.member
}

func (b *block) prefetchData() { cpucache.Prefetch(b.data, maxBlockLen) }

// findTag returns the first entry from i on that has this tag, or -1.
func (b *block) findTag(i int, tag byte) int {
	_, tags := b.getRegionOffsets()
	if skipped := bytes.IndexByte(b.data[tags+i:], tag); skipped >= 0 {
		return i + skipped
	}
	return -1
}

// findMember returns the index of member, or -1.
func (b *block) findMember(member string, tag byte) int {
	i := b.findTag(0, tag)
	for i >= 0 && string(b.getMember(i)) != member {
		i = b.findTag(i+1, tag)
	}
	return i
}

// locateMember is findMember for a member that is known to be in b, so the last tag match,
// usually the only one, need not be compared.
func (b *block) locateMember(member string) int {
	tag := computeTag(member)
	for i := b.findTag(0, tag); ; {
		next := b.findTag(i+1, tag)
		if next < 0 || string(b.getMember(i)) == member {
			return i
		}
		i = next
	}
}

func (b *block) canFit(k key) bool {
	return b.count == 0 || len(b.data)+scoreLen+len(k.member)+overheadLen <= maxBlockLen
}

// insertEntry inserts k at index i.
func (b *block) insertEntry(i int, k key) {
	word, width := b.origin.Pack(k.score)
	size := width + len(k.member)
	slots, tags := b.getRegionOffsets()
	entry, slot, tag := b.getOffset(i), slots+slotLen*i, tags+i

	b.reserveCapacity(size + overheadLen)
	old := b.data
	b.data = old[:len(old)+size+overheadLen]
	b.count++
	copy(b.data[tag+size+overheadLen:], old[tag:])
	copy(b.data[slot+size+slotLen:], old[slot:tag])
	copy(b.data[entry+size:], old[entry:slot])

	var score [scoreLen]byte
	binary.LittleEndian.PutUint64(score[:], word)
	copy(b.data[entry:], score[:width])
	copy(b.data[entry+width:], k.member)
	binary.LittleEndian.PutUint16(b.data[slot+size:], uint16(width<<offsetBits|entry))
	b.data[tag+size+slotLen] = computeTag(k.member)
	b.shiftOffsets(i+1, size)
}

// removeEntries removes the entries in [i, j).
func (b *block) removeEntries(i, j int) {
	slots, tags := b.getRegionOffsets()
	start, end := b.getOffset(i), b.getOffset(j)
	old := b.data
	b.data = append(b.data[:start], old[end:slots+slotLen*i]...)
	b.data = append(b.data, old[slots+slotLen*j:tags+i]...)
	b.data = append(b.data, old[tags+j:]...)
	b.count -= j - i
	b.shiftOffsets(i, start-end)
	if cap(b.data) > 3*len(b.data)+2*cpucache.LineSize {
		b.reallocateData(len(b.data))
	}
}

// splitAt removes the entries from i on, and returns them.
func (b *block) splitAt(i int) block {
	tail := block{origin: b.origin}
	if i == 0 {
		tail, *b = *b, tail
	} else if i < b.count {
		tail = *b
		tail.reallocateData(len(b.data))
		tail.removeEntries(0, i)
		b.removeEntries(i, b.count)
	}
	return tail
}

// appendBlock appends the entries of next.
func (b *block) appendBlock(next block) {
	slots, tags := b.getRegionOffsets()
	nextSlots, nextTags := next.getRegionOffsets()
	joined := newBlockData(max(len(b.data)+len(next.data), cap(b.data)-scoreLen))
	joined = append(append(joined, b.data[:slots]...), next.data[:nextSlots]...)
	joined = append(append(joined, b.data[slots:tags]...), next.data[nextSlots:nextTags]...)
	joined = append(append(joined, b.data[tags:]...), next.data[nextTags:]...)
	b.data = joined
	b.count += next.count
	b.shiftOffsets(b.count-next.count, slots)
}

// shiftOffsets records that the entries from i on have moved by delta bytes.
func (b *block) shiftOffsets(i, delta int) {
	start, end := b.getRegionOffsets()
	slots := b.data[start+slotLen*i : end]
	// Update four slots at a time. Every sum is a valid slot, so none carries into the next.
	const lanes = 0x0001_0001_0001_0001
	for ; len(slots) >= 4*slotLen; slots = slots[4*slotLen:] {
		binary.LittleEndian.PutUint64(slots, binary.LittleEndian.Uint64(slots)+uint64(delta)*lanes)
	}
	for ; len(slots) >= slotLen; slots = slots[slotLen:] {
		binary.LittleEndian.PutUint16(slots, binary.LittleEndian.Uint16(slots)+uint16(delta))
	}
}

// reserveCapacity ensures capacity for n more bytes. Most lists are short, so a block grows
// by a few entries at a time instead of doubling.
func (b *block) reserveCapacity(n int) {
	if requiredBytes := len(b.data) + n; requiredBytes+scoreLen > cap(b.data) {
		b.reallocateData(max(requiredBytes, min(requiredBytes+min(len(b.data), cpucache.LineSize), maxBlockLen)))
	}
}

// reallocateData copies the block to a new allocation with capacity for n bytes.
func (b *block) reallocateData(n int) { b.data = append(newBlockData(n), b.data...) }

func newBlockData(n int) []byte { return slices.Grow([]byte(nil), n+scoreLen) }
