package keyspace

import "github.com/tollboard/tollboard/engine/internal/hash"

// HashHandle reads and changes the hash at one key.
type HashHandle struct {
	*hash.Hash
	handle
}

var emptyHash hash.Hash

// Hash opens the hash at key.
func (tx *Tx) Hash(key string) (HashHandle, error) {
	value, h, err := openCollection(tx, key, Hash, &emptyHash)
	return HashHandle{value, h}, err
}

// Put sets a field and reports whether it is new.
func (h *HashHandle) Put(field, value string) (added bool) {
	h.Hash = getOrCreateCollection[hash.Hash](h.handle, Hash)
	h.saveForUndo(field)
	size := h.beginChange(h.Hash)
	added = h.Hash.Put(field, value, h.getLimits().Hash)
	if h.tx.logKey(h.keyRef, opHashPut) {
		h.tx.effects = appendText(appendText(h.tx.effects, field), value)
	}
	h.endChange(h.Hash, size, true)
	return added
}

// Remove deletes a field and reports whether it was there.
func (h *HashHandle) Remove(field string) bool {
	if _, ok := h.Get(field); !ok {
		return false
	}
	h.saveForUndo(field)
	size := h.beginChange(h.Hash)
	h.Hash.Remove(field)
	if h.tx.logKey(h.keyRef, opHashRemove) {
		h.tx.effects = appendText(h.tx.effects, field)
	}
	h.endChange(h.Hash, size, true)
	return true
}

func (h *HashHandle) saveForUndo(field string) {
	if !h.tx.isRecordingUndo {
		return
	}
	current, existed := h.Get(field)
	saved, old := *h, string(current)
	h.tx.recordUndo(len(field)+len(old), func() {
		if restored := saved; existed {
			restored.Put(field, old)
		} else {
			restored.Remove(field)
		}
	})
}
