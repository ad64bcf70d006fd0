package keyspace

// Copying a large value in one step would block its partition, so a snapshot copies it
// in chunks while writes continue. That is safe because its effects only set or delete
// named members, or bytes at given offsets. An unmodified member is copied as it was.
// For a modified one, log replay determines the final state, whichever state was
// copied.
//
// The chunks are stored under the key that the value had at the cut, even if it has
// since been renamed or deleted: log replay repeats that operation.

import (
	"sort"

	"github.com/tollboard/tollboard/engine/internal/dict"
	"github.com/tollboard/tollboard/engine/internal/hash"
	"github.com/tollboard/tollboard/engine/internal/list"
	"github.com/tollboard/tollboard/engine/internal/set"
	"github.com/tollboard/tollboard/engine/internal/zset"
)

// A stream is a large value that is being copied.
type valueStream struct {
	partition       int
	keyEffect       []byte // the effect that names its key
	expireAt        int64
	appendNextChunk chunkAppender
}

// chunkAppender appends the next effects of a value, until dst is at least limit
// bytes long, and reports whether more may follow.
type chunkAppender func(dst []byte, limit int) (_ []byte, more bool)

func newChunkAppender(value object) chunkAppender {
	switch value := value.(type) {
	case *hash.Hash:
		return newScanAppender(Hash, func(dst []byte, cursor uint64) ([]byte, uint64) {
			cursor = value.Scan(cursor, func(field, text []byte) {
				dst = appendText(appendText(append(dst, byte(opHashPart)), field), text)
			})
			return dst, cursor
		})
	case *set.Set:
		return newScanAppender(Set, func(dst []byte, cursor uint64) ([]byte, uint64) {
			cursor = value.Scan(cursor, func(member []byte) { dst = appendText(append(dst, byte(opSetPart)), member) })
			return dst, cursor
		})
	case *zset.Set:
		return newSortedSetAppender(value)
	case *list.List:
		// A list's effects refer to indexes, so they need it exactly as it was. A clone is a
		// plain copy of its packed blocks.
		return newListAppender(value.Clone())
	default:
		return newStringAppender(value.(*rawString))
	}
}

func appendAssemble(dst []byte, kind Type) []byte {
	return appendInt(append(dst, byte(opAssemble)), int64(kind))
}

func newScanAppender(kind Type, scan func(dst []byte, cursor uint64) ([]byte, uint64)) chunkAppender {
	var cursor uint64
	return func(dst []byte, limit int) ([]byte, bool) {
		for len(dst) < limit {
			if dst, cursor = scan(dst, cursor); cursor == 0 {
				return appendAssemble(dst, kind), false
			}
		}
		return dst, true
	}
}

// newSortedSetAppender emits members in order, which loads much faster. Ranks shift
// between chunks, so each chunk searches for the member at which the previous one
// stopped.
func newSortedSetAppender(z *zset.Set) chunkAppender {
	first, fromScore := z.At(0)
	from := string(first)
	return func(dst []byte, limit int) ([]byte, bool) {
		rank := sort.Search(z.Len(), func(rank int) bool {
			member, score := z.At(rank)
			return score > fromScore || score == fromScore && string(member) >= from
		})
		if rank == z.Len() {
			return appendAssemble(dst, SortedSet), false
		}
		for member, score := range z.Ascend(rank) {
			if len(dst) >= limit {
				from, fromScore = string(member), score
				return dst, true
			}
			dst = appendScore(appendText(append(dst, byte(opSortedPart)), member), score)
		}
		return appendAssemble(dst, SortedSet), false
	}
}

func newListAppender(l *list.List) chunkAppender {
	index := 0
	return func(dst []byte, limit int) ([]byte, bool) {
		for element := range l.Ascend(index) {
			if len(dst) >= limit {
				return dst, true
			}
			dst = appendListInsert(dst, index, element)
			index++
		}
		return dst, false
	}
}

func newStringAppender(s *rawString) chunkAppender {
	offset := 0
	return func(dst []byte, limit int) ([]byte, bool) {
		offset = min(offset, len(s.bytes)) // A SET, which the log has, may have shortened it in place.
		chunk := s.bytes[offset:min(offset+limit-len(dst), len(s.bytes))]
		dst = appendText(appendInt(append(dst, byte(opWriteString)), int64(offset)), chunk)
		offset += len(chunk)
		return dst, offset < len(s.bytes)
	}
}

// valueAssembler accumulates the large value that is being loaded. A snapshot finishes
// one stream before it starts the next, so there is only ever one.
type valueAssembler struct {
	fields, members dict.Builder
	sorted          zset.Builder
}

func (p *valueAssembler) addPart(effect op, in *effectReader) error {
	switch {
	case effect == opHashPart:
		p.fields.Add(in.readString(), in.readString())
	case effect == opSetPart:
		p.members.Add(in.readString(), "")
	case !p.sorted.Add(in.readString(), in.readScore()):
		return errMalformed
	}
	return nil
}

// buildEntry may return an empty value, if all its members were removed before they
// were copied. The log then refills or deletes it.
func (p *valueAssembler) buildEntry(kind Type, limits *EncodingLimits) (entry, error) {
	e := entry{flags: byte(kind)}
	switch kind {
	case Hash:
		e.object = hash.FromTable(p.fields.Build(nil))
	case Set:
		e.object = set.FromTable(p.members.Build(nil))
	case SortedSet:
		e.object = p.sorted.Build(limits.SortedSet.ExemptTies)
	default:
		return e, errMalformed
	}
	return e, nil
}
