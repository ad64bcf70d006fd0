package set_test

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tollboard/tollboard/engine/internal/set"
)

func Example() {
	var s set.Set
	limits := set.Limits{IntsetEntries: 512, Entries: 2, Value: 64}
	for _, member := range []string{"1", "two", "3"} {
		s.Add(member, limits)
		fmt.Println(s.Encoding())
	}
	// Output:
	// intset
	// listpack
	// hashtable
}

func scanAll(s *set.Set) map[string]bool {
	all := map[string]bool{}
	visit := func(member []byte) { all[string(member)] = true }
	for cursor := s.Scan(0, visit); cursor != 0; {
		cursor = s.Scan(cursor, visit)
	}
	return all
}

func TestBehavesLikeAMap(t *testing.T) {
	ints := rapid.Map(rapid.OneOf(rapid.IntRange(-9, 9), rapid.Int()), strconv.Itoa)
	mixed := rapid.OneOf(ints, rapid.SampledFrom([]string{"", "a", "b", "01", "+1", "-0", "1 "}))
	for name, c := range map[string]struct {
		members *rapid.Generator[string]
		limits  set.Limits
	}{
		"intset":     {ints, set.Limits{IntsetEntries: 512}},
		"listpack":   {mixed, set.Limits{Entries: 512, Value: 64}},
		"hashtable":  {mixed, set.Limits{}},
		"converting": {mixed, set.Limits{IntsetEntries: 4, Entries: 8, Value: 10}},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s, model := new(set.Set), map[string]bool{}
			clone, cloneModel := s.Clone(), maps.Clone(model)
			t.Repeat(map[string]func(*rapid.T){
				"add": func(t *rapid.T) {
					member := c.members.Draw(t, "member")
					require.Equal(t, model[member], s.Has(member))
					require.Equal(t, !model[member], s.Add(member, c.limits))
					model[member] = true
					require.Contains(t, model, string(s.AppendRandom(nil)))
				},
				"remove": func(t *rapid.T) {
					member := c.members.Draw(t, "member")
					require.Equal(t, model[member], s.Remove(member))
					delete(model, member)
				},
				"clone": func(*rapid.T) { clone, cloneModel = s.Clone(), maps.Clone(model) },
				"": func(t *rapid.T) {
					require.NoError(t, s.Check())
					require.Equal(t, len(model), s.Len())
					require.Equal(t, model, scanAll(s))
					require.Equal(t, cloneModel, scanAll(clone))
				},
			})
		}))
	}
}

func TestConvertsWhereRedisDoes(t *testing.T) {
	limits := set.Limits{IntsetEntries: 3, Entries: 5, Value: 4}
	for members, expected := range map[string]string{
		"1 2 3 3":     "intset",
		"1 2 3 4":     "hashtable",
		"1 2 3 a 4":   "listpack",
		"1 2 3 a 4 5": "hashtable",
		"01":          "listpack",
		"abcd":        "listpack",
		"abcde":       "hashtable",
		"12345":       "intset",
		"12345 a":     "hashtable",
		"-1234 9 a":   "hashtable",
	} {
		var s set.Set
		for member := range strings.FieldsSeq(members) {
			s.Add(member, limits)
		}
		require.Equal(t, expected, s.Encoding(), members)
	}
}

func TestACombinationEqualsAddingEachMember(t *testing.T) {
	limits := set.Limits{IntsetEntries: 512, Entries: 128, Value: 64}
	for _, prefix := range []string{"", "m"} {
		for _, memberLimit := range []int{0, 100, 600, 1500, 30_000} {
			buildSet := func(predicate func(n int) bool) *set.Set {
				s := new(set.Set)
				for n := range memberLimit {
					if predicate(n) {
						s.Add(prefix+strconv.Itoa(n), limits)
					}
				}
				return s
			}
			check := func(combine func([]*set.Set) set.Combination, predicate func(n int) bool) {
				inputs := []*set.Set{buildSet(func(n int) bool { return n%2 == 0 }), buildSet(func(n int) bool { return n%3 == 0 })}
				actual, expected := combine(inputs).Collect(limits), buildSet(predicate)
				require.NoError(t, actual.Check())
				require.Equal(t, expected.Encoding(), actual.Encoding())
				require.Equal(t, expected.Len(), actual.Len())
				for member := range expected.All() {
					require.True(t, actual.Has(string(member)), "%s", member)
				}
			}
			check(set.Union, func(n int) bool { return n%2 == 0 || n%3 == 0 })
			check(set.Intersection, func(n int) bool { return n%6 == 0 })
			check(set.Difference, func(n int) bool { return n%2 == 0 && n%3 != 0 })
		}
	}
}
