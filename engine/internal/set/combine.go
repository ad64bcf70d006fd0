package set

import (
	"slices"

	"github.com/tollboard/tollboard/engine/internal/dict"
	"github.com/tollboard/tollboard/engine/internal/stringarena"
)

// Combination is a lazily evaluated union, intersection or difference. Its sets must not be
// modified while it is in use.
type Combination struct {
	// The result is the members of sources that are in all filters if keepCommon is set, and
	// otherwise those that are in no filter.
	sources, filters []*Set
	keepCommon       bool
}

// Union returns the members that are in any of sets.
func Union(sets []*Set) Combination { return Combination{sources: sets} }

// Intersection returns the members that are in all of sets. It iterates over the smallest
// set and probes the others in ascending order of size. It reorders sets.
func Intersection(sets []*Set) Combination {
	slices.SortStableFunc(sets, func(a, b *Set) int { return a.Len() - b.Len() })
	return newFilteredCombination(sets[0], sets[1:], true)
}

// Difference returns the members of the first set that are in no other. It merges the other
// sets first if that is cheaper than probing each of them for each member.
func Difference(sets []*Set) Combination {
	first, others, total := sets[0], sets[1:], 0
	for _, s := range others {
		total += s.Len()
	}
	if total < first.Len()*(len(others)-1)/2 {
		others = []*Set{Union(others).Collect(Limits{})}
	}
	return newFilteredCombination(first, others, false)
}

// newFilteredCombination combines intsets eagerly, since that needs no string conversion.
func newFilteredCombination(s *Set, filters []*Set, keepCommon bool) Combination {
	for ; len(filters) > 0 && s.ints.Len() > 0 && filters[0].ints.Len() > 0; filters = filters[1:] {
		s = &Set{ints: s.ints.FilterByMembership(&filters[0].ints, keepCommon)}
	}
	return Combination{[]*Set{s}, filters, keepCommon}
}

// Batches yields the members in small batches, so that the cache misses of their lookups in
// a large set overlap. Only a union yields duplicates. The slice is reused between batches;
// its strings may be retained.
func (c Combination) Batches(yield func([]string) bool) {
	var arena stringarena.Arena
	batch := make([]string, 0, dict.PrefetchLen)
	visited := map[*Set]bool{} // sources may contain the same set more than once.
	for _, s := range c.sources {
		if visited[s] {
			continue
		}
		visited[s] = true
		for member := range s.iterateMembers {
			if batch = append(batch, arena.Copy(member)); len(batch) < dict.PrefetchLen {
				continue
			} else if !yield(c.filterBatch(batch)) {
				return
			}
			batch = batch[:0]
		}
	}
	yield(c.filterBatch(batch))
}

func (c Combination) filterBatch(batch []string) []string {
	for _, other := range c.filters {
		other.Prefetch(batch)
		if batch = slices.DeleteFunc(batch, func(member string) bool { return other.Has(member) != c.keepCommon }); len(batch) == 0 {
			break
		}
	}
	return batch
}

// Collect returns the Set that adding each member would produce. It is several times faster
// than Add for a large result.
func (c Combination) Collect(limits Limits) *Set {
	if only := c.sources[0]; len(c.sources)+len(c.filters) == 1 && only.Encoding() == "intset" && only.Len() <= limits.IntsetEntries {
		return only.Clone()
	}
	s := new(Set)
	var large *dict.Builder
	for batch := range c.Batches {
		for _, member := range batch {
			if large != nil {
				large.Add(member, "")
			} else if s.Add(member, limits); s.table != nil {
				large = s.newTableBuilder()
			}
		}
	}
	if large != nil {
		return FromTable(large.Build(nil))
	}
	return s
}
