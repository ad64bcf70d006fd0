package hash_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tollboard/tollboard/engine/internal/hash"
)

func Example() {
	var h hash.Hash
	limits := hash.Limits{Entries: 512, Value: 4}
	h.Put("name", "Ada", limits)
	fmt.Println(h.Encoding())
	h.Put("name", "Grace", limits)
	fmt.Println(h.Encoding())
	// Output:
	// listpack
	// hashtable
}

func scanAll(h *hash.Hash) map[string]string {
	all := map[string]string{}
	visit := func(field, value []byte) { all[string(field)] = string(value) }
	for cursor := h.Scan(0, visit); cursor != 0; {
		cursor = h.Scan(cursor, visit)
	}
	return all
}

func TestBehavesLikeAMap(t *testing.T) {
	texts := rapid.StringOfN(rapid.RuneFrom([]rune("ab")), 0, 4, -1)
	for name, limits := range map[string]hash.Limits{
		"listpack":        {Entries: 512, Value: 64},
		"hashtable":       {},
		"too many fields": {Entries: 5, Value: 64},
		"too long":        {Entries: 512, Value: 3},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			h, model, encoding := new(hash.Hash), map[string]string{}, "listpack"
			clone, cloneModel := h.Clone(), maps.Clone(model)
			t.Repeat(map[string]func(*rapid.T){
				"put": func(t *rapid.T) {
					field, value := texts.Draw(t, "field"), texts.Draw(t, "value")
					old, existed := model[field]
					actual, found := h.Get(field)
					require.Equal(t, existed, found)
					require.Equal(t, old, string(actual))
					require.Equal(t, !existed, h.Put(field, value, limits))
					model[field] = value
					if len(model) > limits.Entries || max(len(field), len(value)) > limits.Value {
						encoding = "hashtable"
					}
					f, v := h.Random()
					require.Equal(t, model[string(f)], string(v))
				},
				"remove": func(t *rapid.T) {
					field := texts.Draw(t, "field")
					_, existed := model[field]
					require.Equal(t, existed, h.Remove(field))
					delete(model, field)
				},
				"clone": func(*rapid.T) { clone, cloneModel = h.Clone(), maps.Clone(model) },
				"": func(t *rapid.T) {
					require.NoError(t, h.Check())
					require.Equal(t, encoding, h.Encoding())
					require.Equal(t, len(model), h.Len())
					require.Equal(t, model, scanAll(h))
					require.Equal(t, cloneModel, scanAll(clone))
				},
			})
		}))
	}
}
