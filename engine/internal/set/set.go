// Package set is the set type: an intset while it holds a few integers, a
// listpack while it holds a few short strings, and otherwise a hash table. It
// only ever converts in that order.
package set

import (
	"errors"
	"iter"
	"math/rand/v2"
	"strconv"
	"unsafe"

	"github.com/tollboard/tollboard/engine/internal/dict"
	"github.com/tollboard/tollboard/engine/internal/intset"
	"github.com/tollboard/tollboard/engine/internal/listpack"
	"github.com/tollboard/tollboard/internal/number"
)

// Limits holds the thresholds above which a set converts from its compact encodings.
type Limits struct {
	IntsetEntries int // set-max-intset-entries
	Entries       int // set-max-listpack-entries
	Value         int // set-max-listpack-value: the longest member
}

// Set is a set of strings. It copies its inputs. Returned slices alias internal storage and
// are valid until the next write or, in a loop, the next iteration. The zero Set is empty
// and ready to use.
type Set struct {
	ints   intset.Set
	pack   listpack.Pack
	packed bool
	table  *dict.Dict
}

// maxIntLen is the length of the longest 64-bit integer in decimal.
const maxIntLen = 20

// FromTable returns a Set in the hashtable encoding, which takes ownership of members. The
// table's keys are the members, and its values must be empty.
func FromTable(members *dict.Dict) *Set { return &Set{table: members} }

// Len returns the number of members.
func (s *Set) Len() int {
	if s.table != nil {
		return s.table.Len()
	}
	return s.ints.Len() + s.pack.Len()
}

// Warm loads a set in a compact encoding into the CPU cache.
func (s *Set) Warm() {
	s.ints.Warm()
	s.pack.Warm()
}

// Prefetch loads the buckets of up to [dict.PrefetchLen] members into the CPU cache.
func (s *Set) Prefetch(members []string) {
	if s.table != nil {
		s.table.Prefetch(members)
	}
}

// Encoding returns the name that OBJECT ENCODING shows.
func (s *Set) Encoding() string {
	switch {
	case s.table != nil:
		return "hashtable"
	case s.packed:
		return "listpack"
	default:
		return "intset"
	}
}

// Size returns the memory usage of the set in bytes.
func (s *Set) Size() int {
	if s.table != nil {
		return int(unsafe.Sizeof(*s)+unsafe.Sizeof(*s.table)) + s.table.Size()
	}
	return int(unsafe.Sizeof(*s)) + s.ints.Size() + s.pack.Size()
}

// Has reports whether member is in the set.
func (s *Set) Has(member string) (found bool) {
	switch {
	case s.table != nil:
		_, found = s.table.Get(member)
	case s.packed:
		_, found = s.pack.Find(member, 1)
	default:
		n, isInt := number.ParseInt(member)
		found = isInt && s.ints.Has(n)
	}
	return found
}

// Add adds member and reports whether it is new.
func (s *Set) Add(member string, limits Limits) bool {
	if s.table != nil {
		return s.table.Set(member, nil)
	}
	n, isInt := number.ParseInt(member)
	staysInts := isInt && !s.packed && limits.IntsetEntries > 0
	switch {
	case staysInts && s.Len() < limits.IntsetEntries:
		return s.ints.Add(n)
	case s.Has(member):
		return false
	case staysInts || s.Len() >= limits.Entries || max(len(member), s.getMaxIntLength()) > limits.Value:
		*s = Set{table: s.toTable()}
		s.table.Set(member, nil)
	default:
		if !s.packed {
			*s = Set{pack: s.toPack(), packed: true}
		}
		s.pack.Append(member)
	}
	return true
}

// Remove removes member and reports whether it existed.
func (s *Set) Remove(member string) bool {
	switch {
	case s.table != nil:
		return s.table.Delete(member)
	case s.packed:
		offset, found := s.pack.Find(member, 1)
		if found {
			s.pack.Delete(offset, 1)
		}
		return found
	default:
		n, isInt := number.ParseInt(member)
		return isInt && s.ints.Remove(n)
	}
}

// All yields every member: an intset's in ascending order, and a listpack's in insertion order.
func (s *Set) All() iter.Seq[[]byte] {
	// Unlike the method value, this inlines, so a loop allocates nothing.
	return func(yield func(member []byte) bool) { s.iterateMembers(yield) }
}

func (s *Set) iterateMembers(yield func(member []byte) bool) {
	switch {
	case s.table != nil:
		s.table.All()(func(member, _ []byte) bool { return yield(member) })
	case s.packed:
		s.pack.All()(yield)
	case s.ints.Len() > 0:
		text := make([]byte, 0, maxIntLen)
		for index := range s.ints.Len() {
			if !yield(strconv.AppendInt(text, s.ints.At(index), 10)) {
				return
			}
		}
	}
}

// Scan is [dict.Dict.Scan]. A compact set is visited in one call, regardless of cursor.
func (s *Set) Scan(cursor uint64, visit func(member []byte)) uint64 {
	if s.table != nil {
		return s.table.Scan(cursor, func(member, _ []byte) { visit(member) })
	}
	for member := range s.iterateMembers {
		visit(member)
	}
	return 0
}

// AppendRandom appends a uniformly random member to dst. s must not be empty.
func (s *Set) AppendRandom(dst []byte) []byte {
	var member []byte
	switch {
	case s.table != nil:
		member, _ = s.table.Random()
	case s.packed:
		member, _ = s.pack.Next(s.pack.Seek(rand.IntN(s.Len())))
	default:
		return strconv.AppendInt(dst, s.ints.At(rand.IntN(s.Len())), 10)
	}
	return append(dst, member...)
}

// Clone returns a copy that shares nothing with s.
func (s *Set) Clone() *Set {
	if s.table != nil {
		return &Set{table: s.table.Clone()}
	}
	return &Set{ints: s.ints.Clone(), pack: s.pack.Clone(), packed: s.packed}
}

// Check verifies the set's invariants.
func (s *Set) Check() error {
	if s.table != nil {
		return s.table.Check()
	}
	if err := errors.Join(s.ints.Check(), s.pack.Check()); err != nil {
		return err
	}
	if s.toTable().Len() != s.Len() {
		return errors.New("set: a member is duplicated or stored in the wrong encoding")
	}
	return nil
}

// getMaxIntLength returns the length in decimal of the intset's longest member.
func (s *Set) getMaxIntLength() int {
	if s.ints.Len() == 0 {
		return 0
	}
	return max(len(strconv.FormatInt(s.ints.At(0), 10)), len(strconv.FormatInt(s.ints.At(s.ints.Len()-1), 10)))
}

func (s *Set) toPack() (pack listpack.Pack) {
	for member := range s.iterateMembers {
		pack.Append(string(member)) // An integer is short enough to convert on the stack.
	}
	return pack
}

func (s *Set) toTable() *dict.Dict { return s.newTableBuilder().Build(nil) }

// newTableBuilder returns a builder that contains the members of s.
func (s *Set) newTableBuilder() *dict.Builder {
	table := new(dict.Builder)
	for member := range s.iterateMembers {
		table.AddBytes(member, nil)
	}
	return table
}
