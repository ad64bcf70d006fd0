package keyspace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

var errMalformed = errors.New("malformed effect")

// Replay applies a record that was passed to a [Log] or a [SnapshotWriter], and
// returns an error if it is malformed. It never reads the clock: expired keys were
// logged as deleted. It must not run concurrently with any other use of k.
func (k *Keyspace) Replay(record []byte) error {
	in := effectReader{bytes: record, text: string(record)}
	for in.hasMore() {
		// Each sequence of effects on one key is applied in one transaction.
		effect, index := op(in.readText(1)[0]), 0
		var db int
		var key string
		if effect == opKey {
			if db, key = in.readIntBelow(serviceDB+1), in.readString(); db == serviceDB {
				db, index = 0, k.getPartitionIndex(key)
			}
		}
		k.runTx([]int{index}, func(tx *Tx) {
			tx.isRawMode = true
			tx.SelectDB(db)
			switch effect {
			case opKey:
				for in.hasMore() && in.peekOp() != opKey && in.peekOp() != opFlush && in.peekOp() != opSwap {
					in.setError(tx.applyEffect(key, op(in.readText(1)[0]), &in))
				}
			case opFlush:
				tx.FlushDB(in.readIntBelow(Databases))
			case opSwap:
				tx.SwapDB(in.readIntBelow(Databases), in.readIntBelow(Databases))
			default:
				in.setError(errMalformed)
			}
		})
	}
	if in.err != nil {
		return fmt.Errorf("keyspace: byte %d of the record: %w", in.offset, in.err)
	}
	return nil
}

func (tx *Tx) applyEffect(key string, effect op, in *effectReader) error {
	switch effect {
	case opDelete:
		tx.Delete(key)
	case opExpire:
		tx.SetExpiry(key, in.readInt())
	case opRename:
		to := Key{in.readIntBelow(serviceDB + 1), in.readString()}
		if !tx.isSamePartition(key, to) {
			return errMalformed
		}
		tx.Rename(key, to)
	case opString:
		tx.SetString(key, in.readString(), max(in.readInt(), 0))
	case opWriteString:
		if _, _, err := tx.String(key); err != nil {
			return err
		}
		tx.WriteString(key, in.readIntBelow(math.MaxInt32), in.readString())
	case opHashPut, opHashRemove:
		h, err := tx.Hash(key)
		if err != nil {
			return err
		}
		if effect == opHashPut {
			h.Put(in.readString(), in.readString())
		} else {
			h.Remove(in.readString())
		}
	case opSetAdd, opSetRemove:
		s, err := tx.Set(key)
		if err != nil {
			return err
		}
		if effect == opSetAdd {
			s.Add(in.readString())
		} else {
			s.Remove(in.readString())
		}
	case opSortedPut, opSortedRemove:
		z, err := tx.SortedSet(key)
		if err != nil {
			return err
		}
		if effect == opSortedPut {
			z.Put(in.readString(), in.readScore())
		} else {
			z.Remove(in.readString())
		}
	case opListInsert, opListReplace, opListRemove:
		return tx.applyToList(key, effect, in)
	case opHashPart, opSetPart, opSortedPart:
		return tx.space.valueAssembler.addPart(effect, in)
	case opAssemble:
		e, err := tx.space.valueAssembler.buildEntry(Type(in.readIntBelow(int(Hash)+1)), tx.EncodingLimits())
		if err != nil {
			return err
		}
		tx.storeEntry(tx.resolveKey(key), e)
	default:
		return errMalformed
	}
	return nil
}

func (tx *Tx) applyToList(key string, effect op, in *effectReader) error {
	l, err := tx.List(key)
	if err != nil {
		return err
	}
	switch index := in.readIntBelow(l.Len() + 1); {
	case effect == opListInsert:
		l.Insert(index, in.readString())
	case effect == opListRemove:
		l.RemoveRange(index, in.readIntBelow(l.Len()-index+1))
	case index < l.Len():
		l.Replace(index, in.readString())
	default:
		return errMalformed
	}
	return nil
}

// effectReader decodes the fields of a record. After its first error it returns zero
// values, which are safe to apply.
type effectReader struct {
	bytes  []byte
	text   string // the same bytes, so that fields can be sliced without copying
	offset int
	err    error
}

func (r *effectReader) hasMore() bool { return r.err == nil && r.offset < len(r.bytes) }
func (r *effectReader) peekOp() op    { return op(r.bytes[r.offset]) }

func (r *effectReader) setError(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *effectReader) readText(n uint64) string {
	if n > uint64(len(r.text)-r.offset) {
		r.setError(errMalformed)
		return ""
	}
	r.offset += int(n)
	return r.text[r.offset-int(n) : r.offset]
}

func (r *effectReader) readUint() uint64 {
	n, width := binary.Uvarint(r.bytes[r.offset:])
	if width <= 0 {
		r.setError(errMalformed)
		return 0
	}
	r.offset += width
	return n
}

func (r *effectReader) readInt() int64 {
	zigzag := r.readUint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (r *effectReader) readString() string { return r.readText(r.readUint()) }

// readIntBelow reads an int that must lie in [0, limit).
func (r *effectReader) readIntBelow(limit int) int {
	n := r.readInt()
	if n < 0 || n >= int64(limit) {
		r.setError(errMalformed)
		return 0
	}
	return int(n)
}

func (r *effectReader) readScore() float64 {
	if r.readText(8) != "" {
		if score := math.Float64frombits(binary.LittleEndian.Uint64(r.bytes[r.offset-8:])); !math.IsNaN(score) {
			return score
		}
	}
	r.setError(errMalformed)
	return 0
}
