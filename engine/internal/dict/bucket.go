package dict

import "encoding/binary"

// A bucket is a sequence of contiguous entries:
//
//	tag | body length | key length | key | value
//
// The first three fields are one byte each. The tag is a byte of the key's hash, which
// avoids most key comparisons. An entry that is too long to store inline has the key length
// overflowMarker, and its body is the ID of an overflowEntry.
type bucket []byte

const (
	headerLen      = 3
	maxBodyLen     = 200
	overflowMarker = 0xFF
	overflowIDLen  = 4
)

// overflowEntry is an entry stored outside its bucket, so that buckets stay short.
type overflowEntry struct {
	key, value []byte
}

// newOverflowEntry copies key and allocates a value of n bytes for the caller to fill.
func newOverflowEntry[T string | []byte](key T, n int) overflowEntry {
	both := make([]byte, len(key)+n)
	copy(both, key)
	return overflowEntry{key: both[:len(key):len(key)], value: both[len(key):]}
}

func (s overflowEntry) getSize() int {
	const sliceHeadersSize = 48
	return sliceHeadersSize + cap(s.key) + cap(s.value)
}

// entry is the bytes of one entry, header included.
type entry []byte

// entryLen returns the length of key's entry, with a value of n bytes.
func entryLen[T string | []byte](key T, n int) int {
	if len(key)+n > maxBodyLen {
		return headerLen + overflowIDLen
	}
	return headerLen + len(key) + n
}

func (b bucket) entryAt(offset int) entry {
	end := offset + headerLen + int(b[offset+1])
	return entry(b[offset:end:end])
}

func (b bucket) countEntries() (entries int) {
	for offset := 0; offset < len(b); offset += len(b.entryAt(offset)) {
		entries++
	}
	return entries
}

func (e entry) isOverflow() bool      { return e[2] == overflowMarker }
func (e entry) getOverflowID() uint32 { return binary.LittleEndian.Uint32(e[headerLen:]) }
