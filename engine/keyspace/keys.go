package keyspace

import (
	"fmt"
	"slices"

	"github.com/tollboard/tollboard/engine/internal/hash"
	"github.com/tollboard/tollboard/engine/internal/list"
	"github.com/tollboard/tollboard/engine/internal/set"
	"github.com/tollboard/tollboard/engine/internal/zset"
)

// Type returns the type of key's value, or None.
func (tx *Tx) Type(key string) Type { return tx.findEntry(tx.resolveKey(key)).getType() }

// Exists reports whether key holds a value.
func (tx *Tx) Exists(key string) bool { return tx.Type(key) != None }

// ExpireAt returns when key expires in Unix milliseconds, or 0 if it does not.
func (tx *Tx) ExpireAt(key string) int64 { return tx.findEntry(tx.resolveKey(key)).expireAt }

// Encoding returns what OBJECT ENCODING says of a key that exists.
func (tx *Tx) Encoding(key string) string {
	switch e := tx.findEntry(tx.resolveKey(key)); {
	case e.flags&flagInteger != 0:
		return "int"
	case e.flags&flagEmbedded != 0:
		return "embstr"
	default:
		return e.object.Encoding()
	}
}

// MemoryUsage returns the bytes used by an existing key and its value.
func (tx *Tx) MemoryUsage(key string) int {
	const recordOverhead = 16
	e := tx.findEntry(tx.resolveKey(key))
	return recordOverhead + len(key) + len(e.payload) + e.getObjectSize()
}

// Delete removes key and reports whether it was there. However large the
// value, the cost is constant: the collector frees it in the background.
func (tx *Tx) Delete(key string) bool {
	r := tx.resolveKey(key)
	if tx.findEntry(r).getType() == None {
		return false
	}
	tx.removeKey(r)
	return true
}

func (tx *Tx) removeKey(r keyRef) {
	tx.storeEntry(r, entry{})
	tx.logKey(r, opDelete)
}

// SetExpiry sets when a key that exists expires; 0 is never.
func (tx *Tx) SetExpiry(key string, at int64) { tx.setExpiry(tx.resolveKey(key), at) }

func (tx *Tx) setExpiry(r keyRef, at int64) {
	next := *tx.findEntry(r)
	if next.getType() == None || next.expireAt == at {
		tx.prepareWrite(r)
		return
	}
	next.expireAt = at
	tx.storeEntry(r, next)
	if tx.logKey(r, opExpire) {
		tx.effects = appendInt(tx.effects, at)
	}
}

// Rename moves a key that exists, with its expiry time, over another key.
func (tx *Tx) Rename(key string, to Key) {
	tx.renameKey(tx.resolveKey(key), tx.resolveDestination(key, to))
}

// resolveDestination returns the target of a rename or copy. It panics if the keys may
// be in different partitions.
func (tx *Tx) resolveDestination(from string, to Key) keyRef {
	switch {
	case !tx.isSamePartition(from, to):
		panic(fmt.Sprintf("keyspace: source key %q and destination %v are in different partitions", from, to))
	case to.DB == serviceDB:
		return tx.resolveKey(to.Name)
	default:
		return keyRef{tx.locked[0].dbs[to.DB], to.Name}
	}
}

// isSamePartition reports whether two keys are in one partition, in every process.
func (tx *Tx) isSamePartition(from string, to Key) bool {
	if tx.locked[0].area == UserArea {
		return to.DB < Databases
	}
	return to.DB == serviceDB && tx.space.getKeyGroup(from) == tx.space.getKeyGroup(to.Name)
}

func (tx *Tx) renameKey(from, to keyRef) {
	tx.findEntry(to) // If it has expired, that is logged before the rename.
	moved := *tx.findEntry(from)
	moved.payload = slices.Clone(moved.payload)
	tx.storeEntry(from, entry{})
	previousBytes := tx.undoableBytes
	tx.storeEntry(to, moved)
	if tx.isRecordingUndo {
		tx.undoableBytes = previousBytes + len(to.key) // The value itself is not new.
	}
	if tx.logKey(from, opRename) {
		tx.effects = appendText(appendInt(tx.effects, int64(to.db.number)), to.key)
	}
}

// Copy duplicates a key that exists, with its expiry time, over another key.
func (tx *Tx) Copy(key string, to Key) {
	e := *tx.findEntry(tx.resolveKey(key))
	e.payload = slices.Clone(e.payload)
	switch value := e.object.(type) {
	case *rawString:
		e.object = &rawString{slices.Clone(value.bytes)}
	case *hash.Hash:
		e.object = value.Clone()
	case *set.Set:
		e.object = value.Clone()
	case *zset.Set:
		e.object = value.Clone()
	case *list.List:
		e.object = value.Clone()
	}
	tx.storeAndLogEntry(tx.resolveDestination(key, to), e)
}

// replaceValue stores a computed value at key, or deletes key if value is empty.
func (tx *Tx) replaceValue(key string, kind Type, value object) {
	if value.Len() == 0 {
		tx.Delete(key)
	} else {
		tx.storeAndLogEntry(tx.resolveKey(key), entry{flags: byte(kind), object: value})
	}
}

// storeAndLogEntry stores a value computed from other keys, and logs it in full. A
// snapshot may contain a later state of those keys, so the log cannot refer to them.
func (tx *Tx) storeAndLogEntry(r keyRef, e entry) {
	tx.storeEntry(r, e)
	if tx.logKey(r, opDelete) {
		tx.effects = appendEntry(tx.effects, &e)
	}
}

// FlushDB empties one of the users' databases, in constant time.
func (tx *Tx) FlushDB(db int) {
	p := tx.locked[0]
	tx.replaceDatabase(newDatabase(p, db))
	if tx.logOp(opFlush) {
		tx.effects = appendInt(tx.effects, int64(db))
	}
}

// replaceDatabase substitutes next for the database with the same number.
func (tx *Tx) replaceDatabase(next *database) {
	p := next.partition
	old := p.dbs[next.number]
	p.dbs[next.number] = next
	p.pendingBytes += next.size - old.size
	if tx.db == old {
		tx.db = next
	}
	tx.hasWrites, tx.current, tx.loggedKey = true, keyRef{}, keyRef{}
	if tx.isRecordingUndo {
		tx.recordUndo(0, func() { tx.replaceDatabase(old) })
	}
}

// SwapDB exchanges the contents of two of the users' databases.
func (tx *Tx) SwapDB(a, b int) {
	dbs, selected := tx.locked[0].dbs, tx.db.number
	dbs[a], dbs[b] = dbs[b], dbs[a]
	dbs[a].number, dbs[b].number = a, b
	tx.db, tx.hasWrites, tx.loggedKey = dbs[selected], true, keyRef{}
	if tx.isRecordingUndo {
		tx.recordUndo(0, func() { tx.SwapDB(a, b) })
	}
	if tx.logOp(opSwap) {
		tx.effects = appendInt(appendInt(tx.effects, int64(a)), int64(b))
	}
}

// CountKeys returns the number of keys in the selected database, and how many of
// them have an expiry time. Expired keys count until they are swept.
func (tx *Tx) CountKeys() (keys, volatile int) { return tx.db.keys.Len(), tx.db.volatileCount }

// ExpiredKeyCount returns how many of the users' keys have ever expired.
func (tx *Tx) ExpiredKeyCount() int64 { return tx.locked[0].expiredCount }

// Scan visits a few of the selected database's keys, and returns the cursor to
// continue from; a scan starts and ends at 0. visit must not use tx.
func (tx *Tx) Scan(cursor uint64, visit func(key []byte, kind Type)) uint64 {
	return tx.db.keys.Scan(cursor, func(key, record []byte) {
		if at := readExpiry(record); at == 0 || tx.Now() <= at {
			visit(key, Type(record[0]&typeMask))
		}
	})
}

// RandomKey returns any one key of the selected database, if there is one.
func (tx *Tx) RandomKey() (string, bool) {
	for tx.db.keys.Len() > 0 {
		candidate, _ := tx.db.keys.Random()
		if key := string(candidate); tx.Exists(key) {
			return key, true
		}
	}
	return "", false
}
