package keyspace

import "github.com/tollboard/tollboard/engine/internal/zset"

// SortedSetHandle reads and changes the sorted set at one key.
type SortedSetHandle struct {
	*zset.Set
	handle
}

var emptySortedSet zset.Set

// SortedSet opens the sorted set at key.
func (tx *Tx) SortedSet(key string) (SortedSetHandle, error) {
	value, h, err := openCollection(tx, key, SortedSet, &emptySortedSet)
	return SortedSetHandle{value, h}, err
}

// PutSortedSet makes key hold z, taking ownership of it, or deletes key if z is empty.
func (tx *Tx) PutSortedSet(key string, z *zset.Set) { tx.replaceValue(key, SortedSet, z) }

// Put sets a member's score, and returns the one that it had.
func (z *SortedSetHandle) Put(member string, score float64) (old float64, existed bool) {
	z.Set = getOrCreateCollection[zset.Set](z.handle, SortedSet)
	size := z.beginChange(z.Set)
	old, existed = z.Set.Put(member, score, z.getLimits().SortedSet)
	changed := !existed || old != score
	if changed && z.tx.isRecordingUndo {
		z.restoreOnUndo(member, old, existed)
	}
	if changed && z.tx.logKey(z.keyRef, opSortedPut) {
		z.tx.effects = appendScore(appendText(z.tx.effects, member), score)
	}
	z.endChange(z.Set, size, changed)
	return old, existed
}

// Remove deletes a member and reports whether it was there.
func (z *SortedSetHandle) Remove(member string) bool {
	score, ok := z.Score(member)
	if !ok {
		return false
	}
	size := z.beginChange(z.Set)
	z.Set.Remove(member, score)
	if z.tx.isRecordingUndo {
		z.restoreOnUndo(member, score, true)
	}
	if z.tx.logKey(z.keyRef, opSortedRemove) {
		z.tx.effects = appendText(z.tx.effects, member)
	}
	z.endChange(z.Set, size, true)
	return true
}

// RemoveRange deletes count members from rank upwards.
func (z *SortedSetHandle) RemoveRange(rank, count int) {
	switch {
	case count <= 0:
		return
	case count == z.Len():
		z.tx.removeKey(z.keyRef)
		z.Set = &emptySortedSet
		return
	}
	size := z.beginChange(z.Set)
	if z.tx.isRecordingUndo || z.tx.isLogging() {
		z.recordRemovals(rank, count)
	}
	z.Set.RemoveRange(rank, count)
	z.endChange(z.Set, size, true)
}

// recordRemovals names each member, so that the log is also correct for a set that a
// snapshot copied while it changed.
func (z *SortedSetHandle) recordRemovals(rank, count int) {
	for member, score := range z.Ascend(rank) {
		if z.tx.isRecordingUndo {
			z.restoreOnUndo(string(member), score, true)
		}
		if z.tx.logKey(z.keyRef, opSortedRemove) {
			z.tx.effects = appendText(z.tx.effects, member)
		}
		if count--; count == 0 {
			break
		}
	}
}

func (z *SortedSetHandle) restoreOnUndo(member string, score float64, existed bool) {
	saved := *z
	z.tx.recordUndo(len(member), func() {
		if restored := saved; existed {
			restored.Put(member, score)
		} else {
			restored.Remove(member)
		}
	})
}
