package dict

import (
	"slices"
	"sync"
	"unsafe"
)

// table is a power-of-two array of buckets. It is divided into pages, which are allocated on
// first use and freed as a rehash empties them, so that no operation allocates, clears or
// copies the entire table.
type table struct {
	pages []page
	mask  uint64
	bytes int
}

// A page stores its buckets in one arena. A bucket that exceeds its capacity moves to the
// end of the arena, and a full arena is compacted into a new one. Go's garbage collector
// does not compact, so individually allocated buckets would fragment the heap; an arena is
// freed as a unit.
type page struct {
	spans     []span
	arena     []byte
	liveBytes int // the bytes of the arena that are in buckets
}

// A span is a bucket's byte range in the arena.
type span struct {
	start    uint32
	len, cap uint16
}

const pageBuckets = 1024

func newTable(buckets uint64) table {
	return table{pages: make([]page, (buckets+pageBuckets-1)/pageBuckets), mask: buckets - 1}
}

func (t *table) getBucketCount() uint64 {
	if t.pages == nil {
		return 0
	}
	return t.mask + 1
}

// getBucket returns the bucket of a hash, or of an index.
func (t *table) getBucket(hash uint64) bucket {
	index := hash & t.mask
	p := &t.pages[index/pageBuckets]
	if p.spans == nil {
		return nil
	}
	return p.getBucket(p.spans[index%pageBuckets])
}

// locateBucket returns the page and span of a hash or index, allocating the page if necessary.
func (t *table) locateBucket(hash uint64) (*page, *span) {
	index := hash & t.mask
	p := &t.pages[index/pageBuckets]
	if p.spans == nil {
		p.spans = make([]span, min(t.getBucketCount(), pageBuckets))
		t.bytes += p.getSize()
	}
	return p, &p.spans[index%pageBuckets]
}

// spliceBucket replaces the removed bytes at offset in a bucket with added bytes,
// which it returns to be filled.
func (t *table) spliceBucket(hash uint64, offset, removed, added int) []byte {
	p, s := t.locateBucket(hash)
	n := int(s.len) - removed + added
	if n > int(s.cap) {
		start := len(p.arena)
		if p.isLastBucket(s) { // It grows where it is.
			start = int(s.start)
		}
		if start+n > cap(p.arena) {
			t.compactPage(p, n)
		}
		p.growBucket(s, n)
	}
	tail := p.getBucket(*s)[offset+removed:]
	s.len, p.liveBytes = uint16(n), p.liveBytes-removed+added
	copy(p.getBucket(*s)[offset+added:], tail)
	if added < removed && p.isSparse() {
		t.compactPage(p, 0)
	}
	return p.getBucket(*s)[offset : offset+added]
}

// appendEntries adds entries to the end of a bucket.
func (t *table) appendEntries(hash uint64, entries []byte) {
	copy(t.spliceBucket(hash, len(t.getBucket(hash)), 0, len(entries)), entries)
}

// reserveCapacity grows the arena of a bucket's page to fit the given number of additional bytes.
func (t *table) reserveCapacity(hash uint64, bytes int) {
	p, _ := t.locateBucket(hash)
	t.compactPage(p, bytes)
}

// compactPage removes the gaps between p's buckets, and leaves capacity for extra
// bytes and enough spare capacity to amortize the next compaction.
func (t *table) compactPage(p *page, extra int) {
	requiredBytes, capacity := p.liveBytes+extra, cap(p.arena)
	// A growing table fills its arenas mostly with gaps, so reusing them saves most of its garbage.
	if capacity >= requiredBytes+requiredBytes/10 && capacity <= requiredBytes+requiredBytes/2 {
		scratch := scratchPool.Get().(*[]byte)
		*scratch = p.appendBuckets((*scratch)[:0])
		p.arena = append(p.arena[:0], *scratch...)
		scratchPool.Put(scratch)
		return
	}
	p.arena = p.appendBuckets(slices.Grow([]byte(nil), requiredBytes+requiredBytes/5))
	t.bytes += cap(p.arena) - capacity
}

var scratchPool = sync.Pool{New: func() any { return new([]byte) }}

// appendBuckets copies all buckets into an empty arena, and points the spans at it.
func (p *page) appendBuckets(arena []byte) []byte {
	// Most buckets have not moved, so they are copied in runs.
	var from, to uint32
	for i, s := range p.spans {
		if s.start != to && s.len > 0 {
			arena = append(arena, p.arena[from:to]...)
			from, to = s.start, s.start
		}
		p.spans[i] = span{uint32(len(arena)) + to - from, s.len, s.len}
		to += uint32(s.len)
	}
	return append(arena, p.arena[from:to]...)
}

func (t *table) cloneTable() table {
	clone := table{pages: slices.Clone(t.pages), mask: t.mask}
	for i := range clone.pages {
		p := &clone.pages[i]
		p.spans, p.arena = slices.Clone(p.spans), slices.Clone(p.arena)
		clone.bytes += p.getSize()
	}
	return clone
}

func (p *page) getBucket(s span) bucket { return p.arena[s.start : s.start+uint32(s.len)] }

func (p *page) getSize() int { return len(p.spans)*int(unsafe.Sizeof(span{})) + cap(p.arena) }

func (p *page) isSparse() bool { return 2*p.liveBytes+64 < cap(p.arena) }

func (p *page) isLastBucket(s *span) bool { return int(s.start)+int(s.cap) == len(p.arena) }

// growBucket gives a bucket n bytes at the end of the arena, which must have the capacity.
func (p *page) growBucket(s *span, n int) {
	if end := uint32(len(p.arena)); !p.isLastBucket(s) {
		p.arena = append(p.arena, p.getBucket(*s)...)
		s.start = end
	}
	p.arena, s.cap = p.arena[:int(s.start)+n], uint16(n)
}
