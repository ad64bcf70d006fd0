package keyspace

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/tollboard/tollboard/engine/internal/cpucache"
	"github.com/tollboard/tollboard/internal/number"
)

// KeepExpiry is the expiry time that leaves a key's expiry unchanged.
const KeepExpiry = -1

// rawString is a string too long to embed, or one that has been edited. It keeps spare
// capacity, so that appending costs amortised constant time.
type rawString struct{ bytes []byte }

func (s *rawString) Len() int         { return len(s.bytes) }
func (s *rawString) Encoding() string { return "raw" }
func (s *rawString) Warm()            { cpucache.Prefetch(s.bytes, 4*cpucache.LineSize) }
func (s *rawString) Check() error     { return nil }

func (s *rawString) Size() int {
	const sliceHeader = 24
	return sliceHeader + cap(s.bytes)
}

// getStringBytes returns a string entry's bytes, formatting an integer into scratch.
func (e *entry) getStringBytes(scratch []byte) []byte {
	switch {
	case e.flags&flagInteger != 0:
		n, _ := binary.Varint(e.payload)
		return strconv.AppendInt(scratch[:0], n, 10)
	case e.object != nil:
		return e.object.(*rawString).bytes
	default:
		return e.payload
	}
}

// String returns the string at key, valid until the next call on tx.
func (tx *Tx) String(key string) (value []byte, exists bool, err error) {
	e, err := tx.lookupTypedEntry(tx.resolveKey(key), String)
	if err != nil {
		return nil, false, err
	}
	return e.getStringBytes(tx.scratch[:]), e.getType() != None, nil
}

// SetString makes key a string, regardless of its previous type, that expires at the
// given time: 0 for never, or [KeepExpiry].
func (tx *Tx) SetString(key, value string, expireAt int64) {
	tx.setString(tx.resolveKey(key), value, expireAt)
}

func (tx *Tx) setString(r keyRef, value string, expireAt int64) {
	if expireAt == KeepExpiry {
		expireAt = tx.findEntry(r).expireAt
	}
	next := entry{flags: byte(String), expireAt: expireAt}
	if n, ok := number.ParseInt(value); ok {
		next.flags, next.payload = next.flags|flagInteger, binary.AppendVarint(tx.scratch[:0], n)
	} else if len(value) <= maxEmbedded {
		next.flags, next.payload = next.flags|flagEmbedded, append(tx.scratch[:0], value...)
	} else {
		next.object = tx.copyToRawString(r, value)
	}
	tx.storeEntry(r, next)
	if expireAt != 0 && !tx.isRawMode && next.isExpiredAt(tx.Now()) {
		tx.current = keyRef{} // So that the next look-up sees that it has expired.
	}
	if tx.logKey(r, opString) {
		tx.effects = appendInt(appendText(tx.effects, value), expireAt)
	}
}

// copyToRawString copies value, to be stored at r. It overwrites r's own string if
// that would waste little capacity, so refreshing a cached value does not allocate.
func (tx *Tx) copyToRawString[T string | []byte](r keyRef, value T) *rawString {
	raw, _ := tx.findEntry(r).object.(*rawString)
	if n := len(value); raw == nil || tx.isRecordingUndo || n > cap(raw.bytes) || n < cap(raw.bytes)*3/4 {
		return &rawString{append([]byte{}, value...)}
	}
	tx.prepareWrite(r)
	raw.bytes = append(raw.bytes[:0], value...)
	return raw
}

// PutBytes makes key a raw string that never expires, or deletes it if value is empty.
func (tx *Tx) PutBytes(key string, value []byte) {
	tx.replaceValue(key, String, tx.copyToRawString(tx.resolveKey(key), value))
}

// WriteString overwrites part of the string at key, which must be a string or
// absent, padding with zero bytes to reach offset. It returns the new length.
func (tx *Tx) WriteString(key string, offset int, data string) int {
	return tx.writeString(tx.resolveKey(key), offset, data)
}

func (tx *Tx) writeString(r keyRef, offset int, data string) int {
	e := tx.findEntry(r)
	raw, isRaw := e.object.(*rawString)
	if !isRaw {
		raw = &rawString{slices.Clone(e.getStringBytes(tx.scratch[:]))}
		tx.storeEntry(r, entry{flags: byte(String), expireAt: e.expireAt, object: raw})
	}
	tx.prepareWrite(r)
	length, size, end := len(raw.bytes), raw.Size(), offset+len(data)
	if tx.isRecordingUndo {
		start, exceedsCapacity := min(offset, length), end > cap(raw.bytes)
		overwritten := slices.Clone(raw.bytes[start:min(end, length)])
		tx.recordUndo(len(overwritten), func() {
			grown := raw.Size()
			copy(raw.bytes[start:], overwritten)
			if raw.bytes = raw.bytes[:length]; exceedsCapacity {
				raw.bytes = slices.Clone(raw.bytes)
			}
			tx.recordSizeChange(r, raw.Size()-grown)
		})
	}
	if end > length {
		raw.bytes = append(raw.bytes, make([]byte, end-length)...)
	}
	copy(raw.bytes[offset:], data)
	tx.recordSizeChange(r, raw.Size()-size)
	if tx.logKey(r, opWriteString) {
		tx.effects = appendText(appendInt(tx.effects, int64(offset)), data)
	}
	return len(raw.bytes)
}
