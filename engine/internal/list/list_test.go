package list_test

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tollboard/tollboard/engine/internal/list"
)

var defaults = list.Limits{Fill: -2}

func Example() {
	var l list.List
	limits := list.Limits{Fill: 2}
	for _, v := range []string{"a", "b", "c"} {
		l.Insert(0, v, limits)
		fmt.Println(string(l.At(0)), l.Encoding())
	}
	// Output:
	// a listpack
	// b listpack
	// c quicklist
}

func collectStrings(values iter.Seq[[]byte]) []string {
	all := []string{}
	for v := range values {
		all = append(all, string(v))
	}
	return all
}

func TestBehavesLikeASlice(t *testing.T) {
	values := rapid.OneOf(
		rapid.StringN(0, 4, -1),
		rapid.Map(rapid.Int(), strconv.Itoa),
		rapid.Map(rapid.IntRange(0, 5000), func(n int) string { return strings.Repeat("x", n) }),
	)
	for _, fill := range []int{-5, -1, 0, 2, 5, 16} {
		t.Run(fmt.Sprint("fill ", fill), rapid.MakeCheck(func(t *rapid.T) {
			limits := list.Limits{Fill: fill}
			l, model := new(list.List), []string{}
			clone, cloneModel := new(list.List), []string{}
			t.Repeat(map[string]func(*rapid.T){
				"insert": func(t *rapid.T) {
					for _, v := range rapid.SliceOfN(values, 1, 20).Draw(t, "values") {
						i := rapid.IntRange(0, len(model)).Draw(t, "index")
						l.Insert(i, v, limits)
						model = slices.Insert(model, i, v)
					}
				},
				"replace": func(t *rapid.T) {
					if len(model) == 0 {
						t.Skip()
					}
					i, v := rapid.IntRange(0, len(model)-1).Draw(t, "index"), values.Draw(t, "value")
					require.Equal(t, model[i], string(l.At(i)))
					l.Replace(i, v, limits)
					model[i] = v
				},
				"remove": func(t *rapid.T) {
					i := rapid.IntRange(0, len(model)).Draw(t, "index")
					n := rapid.IntRange(0, len(model)-i).Draw(t, "count")
					l.RemoveRange(i, n, limits)
					model = slices.Delete(model, i, i+n)
				},
				"clone": func(*rapid.T) { clone, cloneModel = l.Clone(), slices.Clone(model) },
				"swap":  func(*rapid.T) { l, model, clone, cloneModel = clone, cloneModel, l, model },
				"": func(t *rapid.T) {
					require.NoError(t, l.Check())
					require.Equal(t, cloneModel, collectStrings(clone.Ascend(0)))
					i := rapid.IntRange(0, len(model)).Draw(t, "split")
					front := collectStrings(l.Descend(i - 1))
					slices.Reverse(front)
					require.Equal(t, model, append(front, collectStrings(l.Ascend(i))...))
				},
			})
		}))
	}
}

// The lengths are those at which Redis 7.2 converts.
func TestConvertsWhereRedisDoes(t *testing.T) {
	for _, c := range []struct {
		value                           string
		quicklistLength, listpackLength int
	}{
		{"7", 4094, 2044},
		{"-300", 2729, 1363},
		{"100000", 1637, 817},
		{"hello", 1170, 584},
		{strings.Repeat("x", 100), 80, 39},
	} {
		var l list.List
		for l.Encoding() == "listpack" {
			l.Insert(l.Len(), c.value, defaults)
		}
		require.Equal(t, c.quicklistLength, l.Len(), c.value)
		for l.Encoding() == "quicklist" {
			l.RemoveRange(l.Len()-1, 1, defaults)
		}
		require.Equal(t, c.listpackLength, l.Len(), c.value)
	}
}

func BenchmarkQueue(b *testing.B) {
	var l list.List
	for i := range 100_000 {
		l.Insert(i, "a job to do", defaults)
	}
	for b.Loop() {
		l.Insert(0, "a job to do", defaults)
		l.RemoveRange(l.Len()-1, 1, defaults)
	}
}
