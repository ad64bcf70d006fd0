// Package intset keeps a small set of integers as a sorted array.
//
// All members have the width of the widest: 16, 32 or 64 bits. Adding a wider
// one upgrades the array in place, and nothing narrows it again.
package intset

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/tollboard/tollboard/engine/internal/cpucache"
)

// Set is a set of integers in ascending order. The zero Set is empty and ready
// to use.
type Set struct {
	data     []byte
	upgrades uint8 // how many times the width has doubled from two bytes
}

// Len returns the number of members.
func (s *Set) Len() int { return len(s.data) >> (1 + s.upgrades) }

// Width returns the bytes that each member takes.
func (s *Set) Width() int { return 2 << s.upgrades }

// Size returns the memory usage of the array in bytes.
func (s *Set) Size() int { return cap(s.data) }

// Warm loads the first members into the CPU cache.
func (s *Set) Warm() { cpucache.Prefetch(s.data, 16*cpucache.LineSize) }

// At returns the member at index, in ascending order.
func (s *Set) At(index int) int64 {
	switch b := s.data[index*s.Width():]; s.Width() {
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(b)))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(b)))
	default:
		return int64(binary.LittleEndian.Uint64(b))
	}
}

func (s *Set) writeMember(index int, n int64) {
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], uint64(n))
	copy(s.data[index*s.Width():], b[:s.Width()])
}

func (s *Set) searchMember(n int64) (index int, found bool) {
	end := s.Len()
	if end == 0 || s.At(end-1) < n { // Members are often added in ascending order.
		return end, false
	}
	for index < end {
		if middle := (index + end) / 2; s.At(middle) < n {
			index = middle + 1
		} else {
			end = middle
		}
	}
	return index, s.At(index) == n
}

// Has reports whether n is a member.
func (s *Set) Has(n int64) bool {
	_, found := s.searchMember(n)
	return found
}

// Add makes n a member and reports whether it is new.
func (s *Set) Add(n int64) bool {
	index, found := s.searchMember(n)
	if found {
		return false
	}
	if upgrades := countRequiredUpgrades(n); upgrades > s.upgrades {
		s.upgradeWidth(upgrades)
	}
	var zeros [8]byte
	s.data = slices.Insert(s.data, index*s.Width(), zeros[:s.Width()]...)
	s.writeMember(index, n)
	return true
}

// Remove removes n and reports whether it was a member.
func (s *Set) Remove(n int64) bool {
	index, found := s.searchMember(n)
	if found {
		s.data = slices.Delete(s.data, index*s.Width(), (index+1)*s.Width())
	}
	return found
}

func countRequiredUpgrades(n int64) uint8 {
	switch n {
	case int64(int16(n)):
		return 0
	case int64(int32(n)):
		return 1
	default:
		return 2
	}
}

// upgradeWidth widens the members from the back, so that none is overwritten before
// it has been read.
func (s *Set) upgradeWidth(upgrades uint8) {
	narrow := *s
	s.upgrades = upgrades
	s.data = append(s.data, make([]byte, narrow.Len()*s.Width()-len(s.data))...)
	for index := narrow.Len() - 1; index >= 0; index-- {
		s.writeMember(index, narrow.At(index))
	}
}

// FilterByMembership returns the intersection of s and other if keepCommon is set, and
// otherwise their difference.
func (s *Set) FilterByMembership(other *Set, keepCommon bool) Set {
	kept := Set{make([]byte, 0, len(s.data)), s.upgrades}
	next := 0
	for index := range s.Len() {
		n := s.At(index)
		for next < other.Len() && other.At(next) < n {
			next++
		}
		if keepCommon == (next < other.Len() && other.At(next) == n) {
			kept.data = append(kept.data, s.data[index*s.Width():][:s.Width()]...)
		}
	}
	return kept
}

// Clone returns a copy that shares nothing with s.
func (s *Set) Clone() Set { return Set{slices.Clone(s.data), s.upgrades} }

// Check verifies that the members are in ascending order.
func (s *Set) Check() error {
	for index := 1; index < s.Len(); index++ {
		if s.At(index-1) >= s.At(index) {
			return fmt.Errorf("intset: members %d and %d are out of order", s.At(index-1), s.At(index))
		}
	}
	return nil
}
