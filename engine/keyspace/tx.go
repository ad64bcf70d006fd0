package keyspace

import (
	"slices"

	"github.com/tollboard/tollboard/engine/reply"
)

// ErrWrongType is returned when a key's type differs from the requested one.
const ErrWrongType = reply.Error("WRONGTYPE Operation against a key holding the wrong kind of value")

// Key names a key in one of the users' databases.
type Key struct {
	DB   int
	Name string
}

// Tx is exclusive access to some partitions. It must not outlive the function that it
// was passed to. Byte slices that it returns are valid until the next write; strings
// passed to it are copied.
type Tx struct {
	// NoSync means that neither this transaction nor later readers wait for its writes to
	// be durable.
	NoSync bool
	// TrackWrites makes writes add their key to ModifiedKeys.
	TrackWrites  bool
	ModifiedKeys []Key
	// Hits and Misses count look-ups.
	Hits, Misses int

	space     *Keyspace
	locked    []*partition
	db        *database
	now       int64 // Unix microseconds, or 0 until first read
	hasWrites bool
	// isRawMode is set during replay and rollback, when effects are applied exactly: keys
	// do not expire, and empty collections are not deleted.
	isRawMode bool
	// declaredGroups is nil except in a service transaction with invariantsEnabled.
	declaredGroups map[keyGroup]bool

	// current caches the last key looked up, since a script usually accesses one key
	// repeatedly.
	current      keyRef
	currentEntry entry

	effects []byte
	// loggedKey is the key that the next effect in the record applies to.
	loggedKey keyRef

	isRecordingUndo bool
	undoLog         []func()
	undoableBytes   int

	scratch [maxEmbedded]byte
}

// keyRef is a key and the database that it is in.
type keyRef struct {
	db  *database
	key string
}

// Now returns the time in Unix milliseconds. It is constant within a transaction.
func (tx *Tx) Now() int64 { return tx.NowMicro() / 1000 }

// NowMicro is [Tx.Now] in microseconds.
func (tx *Tx) NowMicro() int64 {
	if tx.now == 0 {
		tx.now = tx.space.now().UnixMicro()
	}
	return tx.now
}

// SelectDB selects the user database in which keys are looked up.
func (tx *Tx) SelectDB(db int) { tx.db = tx.locked[0].dbs[db] }

// SelectedDB returns the number of the selected database.
func (tx *Tx) SelectedDB() int { return tx.db.number }

// EncodingLimits returns the encoding thresholds, for the caller to read or change.
func (tx *Tx) EncodingLimits() *EncodingLimits { return &tx.locked[0].limits }

// HasWrites reports whether the transaction has modified anything, other than by
// deleting expired keys.
func (tx *Tx) HasWrites() bool { return tx.hasWrites }

// resolveKey returns key with its database. With one partition locked it skips
// hashing. It panics if it detects an undeclared key.
func (tx *Tx) resolveKey(key string) keyRef {
	if invariantsEnabled {
		tx.assertKeyDeclared(key)
	}
	if len(tx.locked) == 1 {
		return keyRef{tx.db, key}
	}
	p := &tx.space.partitions[tx.space.getPartitionIndex(key)]
	if !slices.Contains(tx.locked, p) {
		panicUndeclaredKey(key)
	}
	return keyRef{p.dbs[0], key}
}

// findEntry returns r's entry, which is valid until another key is looked up. An
// expired key is deleted first.
func (tx *Tx) findEntry(r keyRef) *entry {
	e := &tx.currentEntry
	if r == tx.current {
		return e
	}
	tx.current = r
	record, ok := r.db.keys.Get(r.key)
	if !ok {
		*e = entry{}
		return e
	}
	r.db.decodeRecord(e, record)
	if e.expireAt != 0 && !tx.isRawMode && e.isExpiredAt(tx.Now()) {
		wrote := tx.hasWrites
		tx.removeKey(r)
		tx.hasWrites = wrote
		r.db.partition.expiredCount++
	}
	return e
}

// lookupTypedEntry is findEntry with hit and miss counting. It returns [ErrWrongType]
// if the key exists with a type other than expected.
func (tx *Tx) lookupTypedEntry(r keyRef, expected Type) (*entry, error) {
	e := tx.findEntry(r)
	if e.getType() == None {
		tx.Misses++
		return e, nil
	}
	tx.Hits++
	if e.getType() != expected {
		return nil, ErrWrongType
	}
	return e, nil
}

// prepareWrite must be called before every change to a key or its value.
func (tx *Tx) prepareWrite(r keyRef) {
	r.db.copyBeforeWrite(r.key)
	tx.recordWrite(r)
}

func (tx *Tx) recordWrite(r keyRef) {
	tx.hasWrites = true
	if tx.TrackWrites {
		tx.MarkModified(Key{r.db.number, r.key})
	}
}

// MarkModified adds key to ModifiedKeys without writing to it.
func (tx *Tx) MarkModified(key Key) {
	if n := len(tx.ModifiedKeys); n == 0 || tx.ModifiedKeys[n-1] != key {
		tx.ModifiedKeys = append(tx.ModifiedKeys, key)
	}
}

// storeEntry replaces the record of r, without logging it.
func (tx *Tx) storeEntry(r keyRef, next entry) {
	old := tx.findEntry(r)
	tx.prepareWrite(r)
	if tx.isRecordingUndo {
		saved := *old
		saved.payload = slices.Clone(saved.payload)
		tx.recordUndo(len(r.key)+len(saved.payload), func() { tx.storeEntry(r, saved) })
		if next.object != old.object {
			tx.undoableBytes += next.getObjectSize()
		}
	}
	tx.reportUsageDelta(r, next.estimateSize(r.key)-old.estimateSize(r.key))
	if r.db.replaceRecord(r.key, old, &next) {
		r.db.decodeRecord(old, old.record)
	} else if *old = (entry{}); next.getType() != None {
		tx.current = keyRef{} // The record may have moved.
	}
}

// recordSizeChange accounts for a change made inside an object.
func (tx *Tx) recordSizeChange(r keyRef, bytes int) {
	r.db.addSize(bytes)
	tx.reportUsageDelta(r, bytes)
	tx.undoableBytes += max(bytes, 0)
}

// CommitAndContinue commits the writes so far, and starts a new transaction with the
// same timestamp and locks.
func (tx *Tx) CommitAndContinue() { tx.appendToLog() }

// appendToLog appends the effects to the log and adds pendingBytes to the totals.
// It returns the position to wait for.
func (tx *Tx) appendToLog() (position uint64) {
	var logged uint64
	if len(tx.effects) > 0 {
		logged = tx.space.log.Append(tx.effects)
		tx.effects, tx.loggedKey = tx.effects[:0], keyRef{}
		if cap(tx.effects) > maxReusedCapacity {
			tx.effects = nil
		}
	}
	for _, p := range tx.locked {
		if p.pendingBytes != 0 {
			tx.space.usedBytes[p.area].Add(int64(p.pendingBytes))
			p.pendingBytes = 0
		}
		if tx.NoSync {
			continue
		}
		if tx.hasWrites {
			p.durablePosition = max(p.durablePosition, logged)
		}
		position = max(position, p.durablePosition)
	}
	tx.hasWrites = false
	return position
}

// commitAndUnlock publishes the transaction, resets tx for reuse, and unlocks.
func (tx *Tx) commitAndUnlock() (position uint64) {
	position = tx.appendToLog()
	if tx.isRecordingUndo { // Only after a panic.
		tx.isRecordingUndo, tx.undoLog = false, nil
	}
	if len(tx.ModifiedKeys) > 0 {
		tx.ModifiedKeys = resetBuffer(tx.ModifiedKeys)
	}
	tx.NoSync, tx.TrackWrites, tx.isRawMode = false, false, false
	tx.now, tx.current, tx.currentEntry.object = 0, keyRef{}, nil
	locked := tx.locked
	tx.locked = locked[:0]
	for _, p := range slices.Backward(locked) { // The first may guard tx itself.
		p.mu.Unlock()
	}
	return position
}

// maxReusedCapacity bounds the buffers that are retained after a large transaction.
const maxReusedCapacity = 16 << 10

func resetBuffer[T any](buffer []T) []T {
	if cap(buffer) > maxReusedCapacity {
		return nil
	}
	clear(buffer)
	return buffer[:0]
}
