// Package slab assigns small integer IDs to values, so that packed bytes, which cannot hold
// a pointer, can refer to them.
package slab

import (
	"math"
	"math/bits"
	"slices"
)

const pageSlots = 64

// Slab holds values in pages, which it frees as they empty. The zero Slab is
// ready to use.
type Slab[T any] struct {
	pages          []*page[T]
	availablePages []uint32 // the pages that have a free slot, freed pages included
}

type page[T any] struct {
	used  uint64
	slots [pageSlots]T
}

// Add stores v and returns its ID.
func (s *Slab[T]) Add(v T) uint32 {
	if len(s.availablePages) == 0 {
		s.availablePages = append(s.availablePages, uint32(len(s.pages)))
		s.pages = append(s.pages, nil)
	}
	last := len(s.availablePages) - 1
	index := s.availablePages[last]
	if s.pages[index] == nil {
		s.pages[index] = new(page[T])
	}
	p := s.pages[index]
	slot := bits.TrailingZeros64(^p.used)
	p.used |= 1 << slot
	p.slots[slot] = v
	if p.used == math.MaxUint64 {
		s.availablePages = s.availablePages[:last]
	}
	return index*pageSlots + uint32(slot)
}

// Cap returns the peak capacity of the slab, in values.
func (s *Slab[T]) Cap() int { return len(s.pages) * pageSlots }

// At returns a pointer to the value with ID n.
func (s *Slab[T]) At(n uint32) *T { return &s.pages[n/pageSlots].slots[n%pageSlots] }

// Remove deletes the value with ID n, and frees the ID for reuse.
func (s *Slab[T]) Remove(n uint32) {
	index := n / pageSlots
	p := s.pages[index]
	if p.used == math.MaxUint64 {
		s.freeEmptyPage()
		s.availablePages = append(s.availablePages, index)
	}
	p.used &^= 1 << (n % pageSlots)
	p.slots[n%pageSlots] = *new(T)
	// Keep the page that Add uses next, so that alternating Add and Remove does not allocate.
	if p.used == 0 && s.availablePages[len(s.availablePages)-1] != index {
		s.pages[index] = nil
	}
}

// Clone returns a slab that has a copy of each value under the same ID.
func (s *Slab[T]) Clone(copyOf func(T) T) Slab[T] {
	clone := Slab[T]{pages: make([]*page[T], len(s.pages)), availablePages: slices.Clone(s.availablePages)}
	for index, p := range s.pages {
		if p == nil {
			continue
		}
		clone.pages[index] = &page[T]{used: p.used}
		for used := p.used; used != 0; used &= used - 1 {
			slot := bits.TrailingZeros64(used)
			clone.pages[index].slots[slot] = copyOf(p.slots[slot])
		}
	}
	return clone
}

// freeEmptyPage frees the page that Add would use next, if it is empty.
func (s *Slab[T]) freeEmptyPage() {
	if len(s.availablePages) == 0 {
		return
	}
	if p := &s.pages[s.availablePages[len(s.availablePages)-1]]; *p != nil && (*p).used == 0 {
		*p = nil
	}
}
