// Package hash implements the hash type: a listpack of alternating fields and values while
// it is small, converted permanently to a hash table once it exceeds a limit.
package hash

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"unsafe"

	"github.com/tollboard/tollboard/engine/internal/dict"
	"github.com/tollboard/tollboard/engine/internal/listpack"
)

// Limits holds the thresholds above which a hash converts from a listpack to a hash table.
type Limits struct {
	Entries int // hash-max-listpack-entries
	Value   int // hash-max-listpack-value: the longest field or value
}

// Hash maps fields to values. It copies its inputs. Returned slices alias internal storage
// and are valid until the next write. The zero Hash is empty and ready to use.
type Hash struct {
	pack  listpack.Pack
	table *dict.Dict // nil while the pack is in use
}

// FromTable returns a Hash in the hashtable encoding, which takes ownership of fields.
func FromTable(fields *dict.Dict) *Hash { return &Hash{table: fields} }

// Len returns the number of fields.
func (h *Hash) Len() int {
	if h.table != nil {
		return h.table.Len()
	}
	return h.pack.Len() / 2
}

// Encoding returns the name that OBJECT ENCODING shows.
func (h *Hash) Encoding() string {
	if h.table != nil {
		return "hashtable"
	}
	return "listpack"
}

// Size returns the memory usage of the hash in bytes.
func (h *Hash) Size() int {
	if h.table != nil {
		return int(unsafe.Sizeof(*h)+unsafe.Sizeof(*h.table)) + h.table.Size()
	}
	return int(unsafe.Sizeof(*h)) + h.pack.Size()
}

// Warm loads a listpack-encoded hash into the CPU cache.
func (h *Hash) Warm() { h.pack.Warm() }

// Prefetch loads the buckets of up to [dict.PrefetchLen] fields into the CPU cache.
func (h *Hash) Prefetch(fields []string) {
	if h.table != nil {
		h.table.Prefetch(fields)
	}
}

// Get returns the value of field.
func (h *Hash) Get(field string) ([]byte, bool) {
	if h.table != nil {
		return h.table.Get(field)
	}
	offset, found := h.pack.Find(field, 2)
	if !found {
		return nil, false
	}
	_, value, _ := h.pairAt(offset)
	return value, true
}

// Put sets the value of field and reports whether the field is new.
func (h *Hash) Put(field, value string, limits Limits) (added bool) {
	if h.table == nil {
		offset, found := h.pack.Find(field, 2)
		switch {
		case max(len(field), len(value)) > limits.Value, !found && h.Len() >= limits.Entries:
			*h = Hash{table: h.toTable()}
		case found:
			h.pack.Replace(h.pack.Skip(offset, 1), value)
			return false
		default:
			h.pack.Append(field)
			h.pack.Append(value)
			return true
		}
	}
	return h.table.SetString(field, value)
}

// Remove removes field and reports whether it existed.
func (h *Hash) Remove(field string) bool {
	if h.table != nil {
		return h.table.Delete(field)
	}
	offset, found := h.pack.Find(field, 2)
	if found {
		h.pack.Delete(offset, 2)
	}
	return found
}

// All yields every field with its value. A listpack preserves insertion order.
func (h *Hash) All() iter.Seq2[[]byte, []byte] {
	// Unlike the method value, this inlines, so a loop allocates nothing.
	return func(yield func(field, value []byte) bool) { h.iterateFields(yield) }
}

func (h *Hash) iterateFields(yield func(field, value []byte) bool) {
	if h.table != nil {
		h.table.All()(yield)
		return
	}
	for offset := 0; offset < h.pack.End(); {
		var field, value []byte
		if field, value, offset = h.pairAt(offset); !yield(field, value) {
			return
		}
	}
}

// Scan is [dict.Dict.Scan]. A listpack is visited in one call, regardless of cursor.
func (h *Hash) Scan(cursor uint64, visit func(field, value []byte)) uint64 {
	if h.table != nil {
		return h.table.Scan(cursor, visit)
	}
	for field, value := range h.iterateFields {
		visit(field, value)
	}
	return 0
}

// Random returns a uniformly random field and its value. h must not be empty.
func (h *Hash) Random() (field, value []byte) {
	if h.table != nil {
		return h.table.Random()
	}
	field, value, _ = h.pairAt(h.pack.Seek(2 * rand.IntN(h.Len())))
	return field, value
}

// Clone returns a copy that shares nothing with h.
func (h *Hash) Clone() *Hash {
	if h.table != nil {
		return &Hash{table: h.table.Clone()}
	}
	return &Hash{pack: h.pack.Clone()}
}

// Check verifies the hash's invariants.
func (h *Hash) Check() error {
	if h.table != nil {
		return h.table.Check()
	}
	if err := h.pack.Check(); err != nil {
		return err
	}
	if h.pack.Len()%2 != 0 || h.toTable().Len() != h.Len() {
		return fmt.Errorf("hash: listpack of %d entries has an odd length or a duplicate field", h.pack.Len())
	}
	return nil
}

func (h *Hash) pairAt(offset int) (field, value []byte, next int) {
	field, next = h.pack.Next(offset)
	value, next = h.pack.Next(next)
	return field, value, next
}

func (h *Hash) toTable() *dict.Dict {
	var table dict.Builder
	for field, value := range h.iterateFields {
		table.AddBytes(field, value)
	}
	return table.Build(nil)
}
