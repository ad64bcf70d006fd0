package keyspace

import "github.com/tollboard/tollboard/engine/internal/set"

// SetHandle reads and changes the set at one key.
type SetHandle struct {
	*set.Set
	handle
}

var emptySet set.Set

// Set opens the set at key.
func (tx *Tx) Set(key string) (SetHandle, error) {
	value, h, err := openCollection(tx, key, Set, &emptySet)
	return SetHandle{value, h}, err
}

// PutSet makes key hold s, taking ownership of it, or deletes key if s is empty.
func (tx *Tx) PutSet(key string, s *set.Set) { tx.replaceValue(key, Set, s) }

// Add inserts a member and reports whether it is new.
func (s *SetHandle) Add(member string) (added bool) {
	s.Set = getOrCreateCollection[set.Set](s.handle, Set)
	size := s.beginChange(s.Set)
	if added = s.Set.Add(member, s.getLimits().Set); added {
		s.recordChange(opSetAdd, member)
	}
	s.endChange(s.Set, size, added)
	return added
}

// Remove deletes a member and reports whether it was there.
func (s *SetHandle) Remove(member string) (removed bool) {
	size := s.beginChange(s.Set)
	if removed = s.Set.Remove(member); removed {
		s.recordChange(opSetRemove, member)
	}
	s.endChange(s.Set, size, removed)
	return removed
}

func (s *SetHandle) recordChange(effect op, member string) {
	if s.tx.isRecordingUndo {
		saved := *s
		s.tx.recordUndo(len(member), func() {
			if restored := saved; effect == opSetAdd {
				restored.Remove(member)
			} else {
				restored.Add(member)
			}
		})
	}
	if s.tx.logKey(s.keyRef, effect) {
		s.tx.effects = appendText(s.tx.effects, member)
	}
}
