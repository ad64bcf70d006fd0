// Package dict implements the hash table that backs the keyspace and large hashes, sets and
// sorted sets.
//
// Each bucket's chain is packed into contiguous bytes, and many buckets share an allocation.
// An entry has three bytes of overhead, a lookup reads adjacent memory, and the garbage
// collector has almost no pointers to scan.
//
// Resizing is incremental: each write rehashes a few buckets into a second, larger or
// smaller table. A key is in the new table if and only if its old bucket has been moved.
package dict

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/tollboard/tollboard/engine/internal/slab"
)

// Dict maps binary keys to binary values. It copies its inputs. Returned slices alias
// internal storage and are valid until the next write. Reads do not modify it. The zero Dict
// is empty and ready to use.
type Dict struct {
	main table
	// next is the destination table during a rehash, and movedBuckets counts the buckets of main
	// that have been moved to it.
	next         table
	movedBuckets uint64
	// Each Dict has its own seed. With a shared seed, inserting keys in the order of another
	// Dict's Scan would concentrate them in a few buckets.
	seed            maphash.Seed
	overflowEntries slab.Slab[overflowEntry]
	count           int
	// overflowBytes is the memory usage of overflowEntries.
	overflowBytes int
	// minEntryLen is the length of the shortest entry ever stored.
	minEntryLen int
}

// Len returns the number of entries.
func (d *Dict) Len() int { return d.count }

// Size returns the memory usage of the entries and tables in bytes.
func (d *Dict) Size() int { return d.main.bytes + d.next.bytes + d.overflowBytes }

// Get returns the value of key. The caller may overwrite it in place.
func (d *Dict) Get(key string) ([]byte, bool) {
	if d.count == 0 {
		return nil, false
	}
	hash := maphash.String(d.seed, key)
	b := d.selectTable(hash).getBucket(hash)
	offset := d.findEntry(b, computeTag(hash), key)
	if offset == len(b) {
		return nil, false
	}
	_, value := d.decodeEntry(b.entryAt(offset))
	return value, true
}

// Set stores value, which must not alias d's storage, and reports whether key is new.
func (d *Dict) Set(key string, value []byte) (added bool) {
	buffer, added := d.reserveValue(key, len(value))
	copy(buffer, value)
	return added
}

// SetString is Set for a value held as a string.
func (d *Dict) SetString(key, value string) (added bool) {
	buffer, added := d.reserveValue(key, len(value))
	copy(buffer, value)
	return added
}

// Delete removes key and reports whether it existed.
func (d *Dict) Delete(key string) bool {
	return d.count > 0 && d.deleteEntry(maphash.String(d.seed, key), key)
}

// DeleteBytes is Delete for a key held as bytes, which must not alias d's storage.
func (d *Dict) DeleteBytes(key []byte) bool {
	return d.count > 0 && d.deleteEntry(maphash.Bytes(d.seed, key), key)
}

func (d *Dict) deleteEntry[T string | []byte](hash uint64, key T) bool {
	d.rehashStep()
	t := d.selectTable(hash)
	b := t.getBucket(hash)
	offset := d.findEntry(b, computeTag(hash), key)
	if offset == len(b) {
		return false
	}
	t.spliceBucket(hash, offset, d.releaseEntry(b.entryAt(offset)), 0)
	d.count--
	return true
}

// reserveValue resizes key's value to n bytes and returns them for the caller to fill.
func (d *Dict) reserveValue(key string, n int) (value []byte, added bool) {
	if d.main.pages == nil {
		d.main, d.seed = newTable(1), maphash.MakeSeed()
	}
	d.rehashStep()
	hash := maphash.String(d.seed, key)
	t := d.selectTable(hash)
	b := t.getBucket(hash)
	offset := d.findEntry(b, computeTag(hash), key)
	added = offset == len(b)
	replaced := 0
	if added {
		d.count++
	} else {
		old := b.entryAt(offset)
		if _, value = d.decodeEntry(old); len(value) == n {
			return value, false
		}
		replaced = d.releaseEntry(old)
	}
	return d.encodeEntry(t.spliceBucket(hash, offset, replaced, entryLen(key, n)), hash, key, n), added
}

// encodeEntry writes the header and key into e, whose length is given by [entryLen]. It
// returns the n bytes of the value for the caller to fill.
func (d *Dict) encodeEntry[T string | []byte](e entry, hash uint64, key T, n int) (value []byte) {
	if d.minEntryLen == 0 || len(e) < d.minEntryLen {
		d.minEntryLen = len(e)
	}
	e[0], e[1] = computeTag(hash), byte(len(e)-headerLen)
	if len(key)+n <= maxBodyLen {
		e[2] = byte(copy(e[headerLen:], key))
		return e[headerLen+len(key):]
	}
	s := newOverflowEntry(key, n)
	d.overflowBytes += s.getSize()
	e[2] = overflowMarker
	binary.LittleEndian.PutUint32(e[headerLen:], d.overflowEntries.Add(s))
	return s.value
}

// computeTag returns the high byte of hash; the low bits select the bucket.
func computeTag(hash uint64) byte { return byte(hash >> 56) }

// selectTable returns the table that holds the keys with this hash.
func (d *Dict) selectTable(hash uint64) *table {
	if hash&d.main.mask < d.movedBuckets {
		return &d.next
	}
	return &d.main
}

// findEntry returns the offset of key's entry, or len(b) if it has none.
func (d *Dict) findEntry[T string | []byte](b bucket, tag byte, key T) int {
	offset := 0
	for ; offset < len(b); offset += headerLen + int(b[offset+1]) {
		if b[offset] != tag {
			continue
		}
		if candidate, _ := d.decodeEntry(b.entryAt(offset)); string(candidate) == string(key) {
			break
		}
	}
	return offset
}

func (d *Dict) decodeEntry(e entry) (key, value []byte) {
	if e.isOverflow() {
		s := d.overflowEntries.At(e.getOverflowID())
		return s.key, s.value
	}
	split := headerLen + int(e[2])
	return e[headerLen:split:split], e[split:]
}

// releaseEntry frees e's overflow entry, if any, and returns e's length in its bucket.
func (d *Dict) releaseEntry(e entry) int {
	if e.isOverflow() {
		d.overflowBytes -= d.overflowEntries.At(e.getOverflowID()).getSize()
		d.overflowEntries.Remove(e.getOverflowID())
	}
	return len(e)
}
