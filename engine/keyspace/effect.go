package keyspace

import (
	"encoding/binary"
	"math"

	"github.com/tollboard/tollboard/engine/internal/hash"
	"github.com/tollboard/tollboard/engine/internal/list"
	"github.com/tollboard/tollboard/engine/internal/set"
	"github.com/tollboard/tollboard/engine/internal/zset"
)

// A record is a sequence of effects, each an op byte and its fields. An int is a
// signed varint, a text is an unsigned varint length and that many bytes, and a score
// is the eight bytes of a float64, least significant first.
//
// These numbers are stored on disk: add to them, never reorder.
type op byte

const (
	opKey          op = 1  // int database, text key: the key of the effects that follow
	opDelete       op = 2  //
	opExpire       op = 3  // int time, 0 for never
	opRename       op = 4  // int database, text key
	opString       op = 5  // text value, int expiry time
	opWriteString  op = 6  // int offset, text data
	opHashPut      op = 7  // text field, text value
	opHashRemove   op = 8  // text field
	opSetAdd       op = 9  // text member
	opSetRemove    op = 10 // text member
	opSortedPut    op = 11 // text member, score
	opSortedRemove op = 12 // text member
	opListInsert   op = 13 // int index, text value
	opListReplace  op = 14 // int index, text value
	opListRemove   op = 15 // int index, int count
	opFlush        op = 16 // int database
	opSwap         op = 17 // int database, int database

	// A snapshot gives a large value as parts, then stores it at the current key.
	opHashPart   op = 18 // text field, text value
	opSetPart    op = 19 // text member
	opSortedPart op = 20 // text member, score; in order
	opAssemble   op = 21 // int type
)

func (tx *Tx) isLogging() bool { return tx.space.log != nil && !tx.isRawMode }

// logOp starts an effect, and reports whether the caller should append its fields.
func (tx *Tx) logOp(effect op) bool {
	if !tx.isLogging() {
		return false
	}
	tx.effects = append(tx.effects, byte(effect))
	return true
}

// logKey is logOp for an effect on the key r.
func (tx *Tx) logKey(r keyRef, effect op) bool {
	if r != tx.loggedKey && tx.isLogging() {
		tx.effects = appendKeyEffect(tx.effects, r.db.number, r.key)
		tx.loggedKey, tx.undoableBytes = r, tx.undoableBytes+len(r.key)
	}
	return tx.logOp(effect)
}

func appendInt(dst []byte, n int64) []byte { return binary.AppendVarint(dst, n) }

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func appendScore(dst []byte, score float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(score))
}

func appendKeyEffect(dst []byte, db int, key string) []byte {
	return appendText(appendInt(append(dst, byte(opKey)), int64(db)), key)
}

func appendListInsert(dst []byte, index int, element []byte) []byte {
	return appendText(appendInt(append(dst, byte(opListInsert)), int64(index)), element)
}

// appendEntry appends the effects that build e at the current key, which must be
// absent.
func appendEntry(dst []byte, e *entry) []byte {
	switch value := e.object.(type) {
	case *hash.Hash:
		for field, text := range value.All() {
			dst = appendText(appendText(append(dst, byte(opHashPut)), field), text)
		}
	case *set.Set:
		for member := range value.All() {
			dst = appendText(append(dst, byte(opSetAdd)), member)
		}
	case *zset.Set:
		for member, score := range value.Ascend(0) {
			dst = appendScore(appendText(append(dst, byte(opSortedPut)), member), score)
		}
	case *list.List:
		index := 0
		for element := range value.Ascend(0) {
			dst = appendListInsert(dst, index, element)
			index++
		}
	default:
		var digits [20]byte
		return appendInt(appendText(append(dst, byte(opString)), e.getStringBytes(digits[:])), e.expireAt)
	}
	if e.expireAt != 0 {
		dst = appendInt(append(dst, byte(opExpire)), e.expireAt)
	}
	return dst
}
