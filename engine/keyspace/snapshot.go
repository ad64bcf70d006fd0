package keyspace

// A snapshot holds all locks only briefly, to mark its start in the log (the cut) and
// to invert the meaning of the mark bit in every record. Each key that existed at the
// cut is then unmarked. A scan copies and marks such keys in bounded steps, and a
// write to one copies it first. So the snapshot contains each key as it was at the
// cut.
//
// Large values are the exception: see stream.go.

import (
	"slices"
	"sync"
)

const (
	// stepBytes and stepBuckets bound the time for which a step holds a lock.
	stepBytes   = 32 << 10
	stepBuckets = 256
	// largeValue is more than any compact encoding holds by default.
	largeValue = 96 << 10
)

// SnapshotWriter receives a snapshot.
type SnapshotWriter interface {
	// Cut is called first, at a moment when no transaction is open.
	Cut()
	// Add receives a record for [Keyspace.Replay], valid only during the call. No lock is
	// held.
	Add(record []byte) error
}

type snapshot struct {
	space          *Keyspace
	out            SnapshotWriter
	reusableBuffer []byte

	mu      sync.Mutex    // taken after a partition's
	effects []byte        // copied, but not yet written
	streams []valueStream // begun, but not yet finished
	err     error
}

// databaseScan is a snapshot's progress through one database. It keeps referring to
// that database after a swap or flush, since replaying the log repeats both.
type databaseScan struct {
	*snapshot
	db        *database
	partition int
	number    int // the database's, at the cut
}

// Snapshot writes records that, followed by all that the log was given from the cut
// until Snapshot returned, rebuild the keyspace. Transactions continue concurrently.
// Calls must not overlap.
func (k *Keyspace) Snapshot(out SnapshotWriter) error {
	s := &snapshot{space: k, out: out}
	all := make([]int, len(k.partitions))
	for index := range all {
		all[index] = index
	}
	var scans []*databaseScan
	// The users' lock comes first, so no other is held while a slow script ends.
	k.runTx(all, func(tx *Tx) {
		out.Cut()
		for index, p := range tx.locked {
			for _, db := range p.dbs {
				db.mark ^= flagMark
				db.snapshotScan = &databaseScan{s, db, index, db.number}
				scans = append(scans, db.snapshotScan)
			}
		}
	})

	// Limiter state goes first: it is written most, so it would cost requests the most
	// copying. After a failure the scans continue, so that every record is marked.
	for _, w := range slices.Backward(scans) {
		w.copyAllKeys()
		for streams := s.takeStreams(); len(streams) > 0; streams = s.takeStreams() {
			for _, st := range streams {
				s.finishStream(st)
			}
		}
	}
	return s.err
}

func (w *databaseScan) copyAllKeys() {
	var cursor uint64
	for more := true; more; {
		w.runStep(w.partition, func() {
			limit := len(w.effects) + stepBytes
			for i := 0; i < stepBuckets && more && len(w.effects) < limit; i++ {
				cursor = w.db.keys.Scan(cursor, func(key, record []byte) {
					if record[0]&flagMark != w.db.mark {
						w.copyKey(string(key), record)
					}
				})
				more = cursor != 0
			}
			if !more {
				w.db.snapshotScan = nil
			}
		})
	}
}

// copyBeforeWrite must be called before a write to key.
func (db *database) copyBeforeWrite(key string) {
	if db.snapshotScan != nil {
		db.snapshotScan.copyBeforeWrite(key)
	}
}

func (w *databaseScan) copyBeforeWrite(key string) {
	if record, ok := w.db.keys.Get(key); ok && record[0]&flagMark != w.db.mark {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.copyKey(key, record)
	}
}

// copyKey marks an unmarked record, and adds its key to the snapshot.
func (w *databaseScan) copyKey(key string, record []byte) {
	record[0] ^= flagMark
	if w.err != nil {
		return
	}
	var e entry
	w.db.decodeRecord(&e, record)
	if e.getObjectSize() > largeValue {
		w.streams = append(w.streams, valueStream{w.partition, appendKeyEffect(nil, w.number, key), e.expireAt, newChunkAppender(e.object)})
	} else {
		w.effects = appendEntry(appendKeyEffect(w.effects, w.number, key), &e)
	}
}

func (s *snapshot) takeStreams() (streams []valueStream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	streams, s.streams = s.streams, nil
	return streams
}

func (s *snapshot) finishStream(st valueStream) {
	for more := true; more && s.err == nil; {
		s.runStep(st.partition, func() {
			s.effects = append(s.effects, st.keyEffect...)
			s.effects, more = st.appendNextChunk(s.effects, len(s.effects)+stepBytes)
			if !more && st.expireAt != 0 {
				s.effects = appendInt(append(s.effects, byte(opExpire)), st.expireAt)
			}
		})
	}
}

// runStep runs fn under the locks, then writes out all that has been copied.
func (s *snapshot) runStep(partition int, fn func()) {
	var copied []byte
	s.space.runTx([]int{partition}, func(*Tx) {
		s.mu.Lock()
		defer s.mu.Unlock()
		fn()
		copied, s.effects = s.effects, s.reusableBuffer[:0]
	})
	if s.reusableBuffer = copied; len(copied) == 0 || s.err != nil {
		return
	}
	if err := s.out.Add(copied); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = err
	}
}
