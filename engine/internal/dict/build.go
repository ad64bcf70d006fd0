package dict

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"
)

const (
	partitionCount = 256
	// The first entries share one partition, since that many fit in the CPU cache.
	unpartitionedEntries = 4096
	// In a partition, each entry is preceded by the low hashLen bytes of its hash.
	hashLen      = 4
	maxChunkSize = 16 << 10
)

// Builder constructs a Dict several times faster than repeated calls of Set, which incur a
// cache miss and move a bucket for each entry, and again at each resize. A Builder
// partitions the entries by hash. Each partition fills its own subset of the pages, which
// fits in the CPU cache, and each page is allocated once. The zero Builder is ready to use.
type Builder struct {
	dict       *Dict
	partitions [1 + partitionCount][][]byte
}

// Add copies an entry, which replaces any earlier entry with the same key.
func (b *Builder) Add(key, value string) {
	b.addEntry(maphash.String(b.getSeed(), key), key, value)
}

// AddBytes is Add for a key and a value held as bytes.
func (b *Builder) AddBytes(key, value []byte) {
	b.addEntry(maphash.Bytes(b.getSeed(), key), key, value)
}

// getSeed returns the Dict's hash seed, allocating the Dict on first use.
func (b *Builder) getSeed() maphash.Seed {
	if b.dict == nil {
		b.dict = &Dict{seed: maphash.MakeSeed()}
	}
	return b.dict.seed
}

func (b *Builder) addEntry[T string | []byte](hash uint64, key, value T) {
	b.dict.count++
	var partition uint64
	if b.dict.count > unpartitionedEntries {
		partition = 1 + hash/pageBuckets%partitionCount
	}
	buffer := b.extendPartition(partition, hashLen+entryLen(key, len(value)))
	binary.LittleEndian.PutUint32(buffer, uint32(hash))
	copy(b.dict.encodeEntry(buffer[hashLen:], hash, key, len(value)), value)
}

// extendPartition appends n bytes to a partition and returns them for the caller to fill.
func (b *Builder) extendPartition(partition uint64, n int) []byte {
	chunks := b.partitions[partition]
	if last := len(chunks) - 1; last < 0 || cap(chunks[last])-len(chunks[last]) < n {
		chunks = append(chunks, make([]byte, 0, min(256<<min(len(chunks), 8), maxChunkSize)))
		b.partitions[partition] = chunks
	}
	chunk := &chunks[len(chunks)-1]
	*chunk = (*chunk)[:len(*chunk)+n]
	return (*chunk)[len(*chunk)-n:]
}

// Build returns the Dict and resets b. If replaced is not nil, it is called with each entry
// that a later Add overwrote; its arguments are valid only during the call.
func (b *Builder) Build(replaced func(key, value []byte)) *Dict {
	d := b.dict
	if d == nil {
		return new(Dict)
	}
	d.main = newTable(1 << bits.Len(uint(d.count/maxLoad)))
	t := &d.main
	for hash, e := range b.iterateEntries {
		_, s := t.locateBucket(hash)
		s.cap = uint16(min(int(s.cap)+len(e), math.MaxUint16)) // Only duplicate keys exceed the maximum.
	}
	for i := range t.pages {
		t.bytes += t.pages[i].allocateArena()
	}
	for hash, e := range b.iterateEntries {
		key, _ := d.decodeEntry(e)
		chain := t.getBucket(hash)
		offset, removed := d.findEntry(chain, e[0], key), 0
		if offset < len(chain) {
			old := chain.entryAt(offset)
			if replaced != nil {
				replaced(d.decodeEntry(old))
			}
			removed = d.releaseEntry(old)
			d.count--
		}
		copy(t.spliceBucket(hash, offset, removed, len(e)), e)
	}
	for i := range t.pages {
		if p := &t.pages[i]; p.isSparse() {
			t.compactPage(p, 0)
		}
	}
	// The table was sized for every Add, which is too large if most keys were duplicates.
	for d.next.pages != nil || d.isUnderloaded() {
		d.rehashStep()
	}
	*b = Builder{}
	return d
}

// iterateEntries yields each entry with its hash, in partition order.
func (b *Builder) iterateEntries(yield func(hash uint64, e entry) bool) {
	for _, chunks := range &b.partitions {
		for _, chunk := range chunks {
			for len(chunk) > 0 {
				e := bucket(chunk).entryAt(hashLen)
				if !yield(uint64(binary.LittleEndian.Uint32(chunk)), e) {
					return
				}
				chunk = chunk[hashLen+len(e):]
			}
		}
	}
}

// allocateArena allocates the arena for spans of which only cap is set, and returns its size.
func (p *page) allocateArena() int {
	end := 0
	for i := range p.spans {
		p.spans[i].start = uint32(end)
		end += int(p.spans[i].cap)
	}
	p.arena = slices.Grow([]byte(nil), end)[:end]
	return cap(p.arena)
}
