package keyspace

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/tollboard/tollboard/engine/internal/dict"
	"github.com/tollboard/tollboard/engine/internal/slab"
)

// Type is one of the five types of value.
type Type uint8

// The types. None is that of an absent key.
const (
	None Type = iota
	String
	List
	Set
	SortedSet
	Hash
)

// String returns the type's name in a TYPE reply.
func (t Type) String() string {
	return [...]string{"none", "string", "list", "set", "zset", "hash"}[t]
}

// object is a value that lives outside its key's record.
type object interface {
	Len() int
	Encoding() string
	Size() int
	// Warm brings the value, or the start of it, into the cache.
	Warm()
	Check() error
}

// database is a table from keys to records:
//
//	flags | expiry time, if any | payload
//
// The payload of a small string is the string itself, or a varint if it represents an
// integer. Any other payload is the number of an object. So most strings cost the
// collector nothing.
type database struct {
	partition *partition
	number    int
	keys      dict.Dict
	objects   slab.Slab[object]
	size      int
	// volatileCount counts the keys that have an expiry time.
	volatileCount int
	sweep         sweepState
	// mark is the flagMark of every record that no snapshot is waiting to copy.
	mark         byte
	snapshotScan *databaseScan // nil unless one is
}

func newDatabase(p *partition, number int) *database {
	return &database{partition: p, number: number, sweep: sweepState{nextExpiry: math.MaxInt64, earliestInPass: math.MaxInt64}}
}

// The flags byte holds the Type and these. Its top bit is unused.
const (
	typeMask     = 0b111
	flagExpires  = 1 << 3
	flagInteger  = 1 << 4
	flagEmbedded = 1 << 5
	flagMark     = 1 << 6

	maxEmbedded  = 44
	maxRecordLen = 1 + 8 + maxEmbedded
	// objectOverhead is the size of an object's slot in the slab.
	objectOverhead = 16
)

// entry is a record decoded. The zero entry is an absent key.
type entry struct {
	flags    byte
	expireAt int64 // Unix milliseconds, or 0
	// record and payload, which is its end, are views into the table.
	record, payload []byte
	object          object
}

func (e *entry) getType() Type { return Type(e.flags & typeMask) }

func (e *entry) isExpiredAt(now int64) bool { return e.expireAt != 0 && now > e.expireAt }

func (e *entry) getObjectSize() int {
	if e.object == nil {
		return 0
	}
	return objectOverhead + e.object.Size()
}

// readExpiry reads a record's expiry time without decoding the rest.
func readExpiry(record []byte) int64 {
	if record[0]&flagExpires == 0 {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(record[1:]))
}

func (db *database) decodeRecord(e *entry, record []byte) {
	e.record = record
	e.flags, e.expireAt, e.payload, e.object = record[0], readExpiry(record), record[1:], nil
	if e.flags&flagExpires != 0 {
		e.payload = record[9:]
	}
	if e.flags&(flagInteger|flagEmbedded) == 0 {
		e.object = *db.objects.At(binary.LittleEndian.Uint32(e.payload))
	}
}

// replaceRecord changes key's record from old to next; either may be absent. It
// reports whether the new record overwrote the old one in place.
func (db *database) replaceRecord(key string, old, next *entry) (inPlace bool) {
	before := db.keys.Size()
	var ref uint32
	if old.object != nil {
		ref = binary.LittleEndian.Uint32(old.payload)
	}
	if old.object != next.object {
		before += old.getObjectSize() - next.getObjectSize()
		if old.object != nil {
			db.objects.Remove(ref)
		}
		if next.object != nil {
			ref = db.objects.Add(next.object)
		}
	}
	if old.expireAt != 0 {
		db.volatileCount--
	}

	if next.getType() == None {
		db.keys.Delete(key)
	} else {
		var buf [maxRecordLen]byte
		record := append(buf[:0], next.flags&^(flagExpires|flagMark)|db.mark)
		if next.expireAt != 0 {
			record[0] |= flagExpires
			record = binary.LittleEndian.AppendUint64(record, uint64(next.expireAt))
			db.volatileCount++
			db.sweep.recordExpiry(next.expireAt)
		}
		if next.object != nil {
			record = binary.LittleEndian.AppendUint32(record, ref)
		} else {
			record = append(record, next.payload...)
		}
		if inPlace = len(record) == len(old.record); inPlace {
			copy(old.record, record)
		} else {
			db.keys.Set(key, record)
		}
	}
	db.addSize(db.keys.Size() - before)
	return inPlace
}

func (db *database) addSize(bytes int) {
	db.size += bytes
	db.partition.pendingBytes += bytes
}

func (db *database) checkInvariants() error {
	size, volatile := db.keys.Size(), 0
	for key, record := range db.keys.All() {
		var e entry
		db.decodeRecord(&e, record)
		size += e.getObjectSize()
		if e.expireAt != 0 {
			volatile++
		}
		if e.object == nil {
			continue
		}
		if e.getType() != String && e.object.Len() == 0 {
			return fmt.Errorf("key %q holds an empty %s", key, e.getType())
		}
		if err := e.object.Check(); err != nil {
			return fmt.Errorf("key %q: %w", key, err)
		}
	}
	if size != db.size || volatile != db.volatileCount {
		return fmt.Errorf("holds %d bytes and %d volatile keys, but counts %d and %d", size, volatile, db.size, db.volatileCount)
	}
	return db.keys.Check()
}

// CheckInvariants verifies every structure and count. It takes time linear in the size
// of the data.
func (k *Keyspace) CheckInvariants() (err error) {
	for index := 0; index < len(k.partitions) && err == nil; index++ {
		k.runTx([]int{index}, func(tx *Tx) {
			for _, db := range tx.locked[0].dbs {
				if cause := db.checkInvariants(); cause != nil {
					err = fmt.Errorf("keyspace: database %d: %w", db.number, cause)
				}
			}
		})
	}
	return err
}
