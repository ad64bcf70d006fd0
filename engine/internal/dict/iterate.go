package dict

import (
	"fmt"
	"hash/maphash"
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// All yields every entry once, in no particular order. The loop must not
// write to d.
func (d *Dict) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for index := range d.main.getBucketCount() + d.next.getBucketCount() {
			b := d.bucketAt(index)
			for offset := 0; offset < len(b); {
				e := b.entryAt(offset)
				offset += len(e)
				if !yield(d.decodeEntry(e)) {
					return
				}
			}
		}
	}
}

// bucketAt returns a bucket by its index in the concatenation of both tables.
func (d *Dict) bucketAt(index uint64) bucket {
	if index < d.main.getBucketCount() {
		return d.main.getBucket(index)
	}
	return d.next.getBucket(index - d.main.getBucketCount())
}

// Scan visits one bucket's entries and returns the cursor of the next; a scan
// starts and ends at 0. An entry present throughout is visited at least once,
// however the table is resized between calls. visit must not write to d.
//
// The cursor is incremented in bit-reversed order. The buckets that one bucket splits into
// are adjacent in that order, so a resize skips none.
func (d *Dict) Scan(cursor uint64, visit func(key, value []byte)) uint64 {
	if d.count == 0 {
		return 0
	}
	mask := d.main.mask
	if d.next.pages != nil {
		mask = min(mask, d.next.mask)
	}
	for _, t := range [...]*table{&d.main, &d.next} {
		for index := cursor & mask; index < t.getBucketCount(); index += mask + 1 {
			b := t.getBucket(index)
			for offset := 0; offset < len(b); {
				e := b.entryAt(offset)
				offset += len(e)
				visit(d.decodeEntry(e))
			}
		}
	}
	return bits.Reverse64(bits.Reverse64(cursor|^mask) + 1)
}

// Random returns a uniformly random entry. d must not be empty.
//
// It uses rejection sampling over (bucket, position) pairs, so that entries in short chains
// are not favored. Entries in the rare chains longer than samplePositions are slightly
// underrepresented.
func (d *Dict) Random() (key, value []byte) {
	const samplePositions = 10
	for {
		sample := rand.Uint64N(samplePositions * (d.main.getBucketCount() + d.next.getBucketCount()))
		b, position := d.bucketAt(sample/samplePositions), int(sample%samplePositions)
		// The bucket's length rejects most empty positions without a cache miss.
		if (position+1)*d.minEntryLen > len(b) {
			continue
		}
		if len(b) > samplePositions*d.minEntryLen {
			position = rand.IntN(max(b.countEntries(), samplePositions))
		}
		for offset := 0; offset < len(b); offset, position = offset+len(b.entryAt(offset)), position-1 {
			if position == 0 {
				return d.decodeEntry(b.entryAt(offset))
			}
		}
	}
}

// Clone returns a copy that shares nothing with d.
func (d *Dict) Clone() *Dict {
	clone := *d
	clone.main, clone.next = d.main.cloneTable(), d.next.cloneTable()
	clone.overflowEntries = d.overflowEntries.Clone(func(s overflowEntry) overflowEntry {
		copied := newOverflowEntry(s.key, len(s.value))
		copy(copied.value, s.value)
		return copied
	})
	return &clone
}

// Check verifies that each entry is in the bucket that its hash selects, and that the
// counters match the contents.
func (d *Dict) Check() error {
	count, bytes := 0, 0
	for _, p := range slices.Concat(d.main.pages, d.next.pages) {
		bytes += p.getSize()
		for _, s := range p.spans {
			p.liveBytes -= int(s.len)
		}
		if p.liveBytes != 0 {
			return fmt.Errorf("dict: a page's liveBytes differs from the sum of its spans by %d", p.liveBytes)
		}
	}
	for index := range d.main.getBucketCount() + d.next.getBucketCount() {
		b := d.bucketAt(index)
		for offset := 0; offset < len(b); offset += len(b.entryAt(offset)) {
			e := b.entryAt(offset)
			count++
			if e.isOverflow() {
				bytes += d.overflowEntries.At(e.getOverflowID()).getSize()
			}
			key, _ := d.decodeEntry(e)
			hash := maphash.Bytes(d.seed, key)
			expectedBucket := d.selectTable(hash).getBucket(hash)
			if len(expectedBucket) == 0 || &expectedBucket[0] != &b[0] || d.findEntry(b, computeTag(hash), key) != offset {
				return fmt.Errorf("dict: key %q is in the wrong bucket or duplicated", key)
			}
		}
	}
	if count != d.count || bytes != d.Size() {
		return fmt.Errorf("dict: found %d entries in %d bytes, but the counters are %d and %d", count, bytes, d.count, d.Size())
	}
	return nil
}
