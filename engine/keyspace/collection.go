package keyspace

// handle is what the handles of the four collection types share.
//
// A handle embeds its value for reading and shadows the value's mutators with
// the transaction's primitives. An absent key reads as empty, the first write
// creates it, and it is deleted with its last member.
type handle struct {
	tx *Tx
	keyRef
}

// collection is a pointer to one of the collection types.
type collection[T any] interface {
	*T
	object
}

// openCollection returns the collection at key, or empty if there is none.
func openCollection[T any, P collection[T]](tx *Tx, key string, kind Type, empty P) (P, handle, error) {
	h := handle{tx, tx.resolveKey(key)}
	e, err := tx.lookupTypedEntry(h.keyRef, kind)
	if err != nil || e.object == nil {
		return empty, h, err
	}
	return e.object.(P), h, nil
}

// getOrCreateCollection returns the collection at h's key, creating it if it is
// absent. It repeats the lookup, since another handle may have created or deleted it.
func getOrCreateCollection[T any, P collection[T]](h handle, kind Type) P {
	if e := h.tx.findEntry(h.keyRef); e.object != nil {
		return e.object.(P)
	}
	value := P(new(T))
	h.tx.storeEntry(h.keyRef, entry{flags: byte(kind), object: value})
	return value
}

// beginChange must be called before a possible change to value. It returns the size to
// pass to endChange.
func (h handle) beginChange(value object) (size int) {
	h.db.copyBeforeWrite(h.key)
	return value.Size()
}

// endChange must be called after any change has been applied and logged. The size can
// differ even without a change, because of incremental rehashing.
func (h handle) endChange(value object, size int, changed bool) {
	h.tx.recordSizeChange(h.keyRef, value.Size()-size)
	if !changed {
		return
	}
	h.tx.recordWrite(h.keyRef)
	if value.Len() == 0 && !h.tx.isRawMode {
		h.tx.removeKey(h.keyRef)
	}
}

func (h handle) getLimits() *EncodingLimits { return &h.db.partition.limits }
