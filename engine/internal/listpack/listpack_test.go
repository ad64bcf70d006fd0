package listpack_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tollboard/tollboard/engine/internal/listpack"
)

func Example() {
	var p listpack.Pack
	p.Append("b")
	p.Insert(0, "a")
	last, _ := p.Prev(p.End())
	fmt.Println(p.Len(), string(last))
	// Output: 2 b
}

func TestBehavesLikeASlice(t *testing.T) {
	// The lengths straddle the widths of a varint.
	values := rapid.Custom(func(t *rapid.T) string {
		length := rapid.SampledFrom([]int{0, 1, 2, 9, 127, 128, 16383, 16384}).Draw(t, "length")
		return strings.Repeat(rapid.SampledFrom([]string{"a", "\x00", "\xff"}).Draw(t, "byte"), length)
	})
	rapid.Check(t, func(t *rapid.T) {
		var p listpack.Pack
		var model []string
		t.Repeat(map[string]func(*rapid.T){
			"insert": func(t *rapid.T) {
				i, v := rapid.IntRange(0, len(model)).Draw(t, "index"), values.Draw(t, "value")
				p.Insert(p.Seek(i), v)
				model = slices.Insert(model, i, v)
			},
			"replace": func(t *rapid.T) {
				if len(model) == 0 {
					t.Skip()
				}
				i, v := rapid.IntRange(0, len(model)-1).Draw(t, "index"), values.Draw(t, "value")
				p.Replace(p.Seek(i), v)
				model[i] = v
			},
			"delete": func(t *rapid.T) {
				i := rapid.IntRange(0, len(model)).Draw(t, "index")
				n := rapid.IntRange(0, len(model)-i).Draw(t, "count")
				p.Delete(p.Seek(i), n)
				model = slices.Delete(model, i, i+n)
			},
			"double": func(t *rapid.T) {
				if len(model) > 20 {
					t.Skip()
				}
				clone := p.Clone()
				p.Extend(&clone)
				model = append(model, model...)
			},
			"find": func(t *rapid.T) {
				v := values.Draw(t, "value")
				offset, found := p.Find(v, 1)
				require.Equal(t, slices.Contains(model, v), found)
				if found {
					require.Equal(t, p.Seek(slices.Index(model, v)), offset)
				}
			},
			"": func(t *rapid.T) {
				require.NoError(t, p.Check())
				same := func(actual []byte, expected string) bool { return string(actual) == expected }
				require.True(t, slices.EqualFunc(slices.Collect(p.All()), model, same))
			},
		})
	})
}

func TestFindWithStrideComparesOnlyKeys(t *testing.T) {
	var p listpack.Pack
	for _, v := range []string{"a", "b", "b", "c"} {
		p.Append(v)
	}
	offset, found := p.Find("b", 2)
	require.True(t, found)
	require.Equal(t, p.Seek(2), offset)
	_, found = p.Find("c", 2)
	require.False(t, found)
}

func TestASteadyQueueDoesNotAllocate(t *testing.T) {
	var p listpack.Pack
	for range 100 {
		p.Append("job")
	}
	require.Zero(t, testing.AllocsPerRun(1, func() {
		for range 1000 {
			p.Append("job")
			p.Delete(0, 1)
		}
		for range 1000 {
			p.Insert(0, "job")
			p.Delete(p.Seek(p.Len()-1), 1)
		}
	}))
}

func TestDeleteReleasesMemory(t *testing.T) {
	var p listpack.Pack
	for range 1000 {
		p.Append("value")
	}
	p.Delete(0, 999)
	require.Less(t, p.Size(), 64)
}
