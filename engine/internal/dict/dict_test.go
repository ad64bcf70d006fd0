package dict_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/internal/dict"
)

func collectEntries(d *dict.Dict) map[string]string {
	all := map[string]string{}
	for key, value := range d.All() {
		all[string(key)] = string(value)
	}
	return all
}

func TestOperationsMatchMapModel(t *testing.T) {
	for seed := range uint64(4) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var d dict.Dict
		model := map[string]string{}
		for step := range 40_000 {
			n := rng.IntN(9000)
			key := strings.Repeat("k", n%50/49*300) + strconv.Itoa(n)
			old, existed := model[key]
			actual, ok := d.Get(key)
			require.True(t, ok == existed && string(actual) == old, "seed %d, step %d", seed, step)

			if growing := step < 15_000; growing || rng.IntN(20) == 0 {
				value := strings.Repeat("v", rng.IntN(1<<rng.IntN(10)))
				require.Equal(t, !existed, d.SetString(key, value), "seed %d", seed)
				model[key] = value
			} else {
				require.Equal(t, existed, d.Delete(key), "seed %d", seed)
				delete(model, key)
			}
			if step%997 == 0 {
				require.NoError(t, d.Check(), "seed %d", seed)
			}
		}
		require.Equal(t, len(model), d.Len())
		require.Equal(t, model, collectEntries(&d))
		clone := d.Clone()
		for _, value := range d.All() {
			clear(value)
		}
		require.Equal(t, model, collectEntries(clone))
		require.NoError(t, clone.Check())
	}
}

func TestABuilderKeepsTheLastValueOfEachKey(t *testing.T) {
	const adds = 30_000
	for _, keys := range []int{1, 100, 20_000} {
		var b dict.Builder
		rng, model := rand.New(rand.NewPCG(1, 2)), map[string]string{}
		for i := range adds {
			key, value := strconv.Itoa(rng.IntN(keys)), strings.Repeat("v", rng.IntN(250))+strconv.Itoa(i)
			b.Add(key, value)
			model[key] = value
		}
		replaced := 0
		d := b.Build(func(_, _ []byte) { replaced++ })
		require.NoError(t, d.Check())
		require.Equal(t, model, collectEntries(d))
		assert.Equal(t, adds-len(model), replaced)
		assert.Less(t, d.Size(), min(4*adds, 200)+400*len(model), "duplicate keys must not use memory")
	}
}

func TestScanVisitsStableKeysDuringResize(t *testing.T) {
	const stableKeyCount, transientKeyCount = 300, 20_000
	for _, writesPerStep := range []int{7, 150, 3000} {
		var d dict.Dict
		for i := range stableKeyCount {
			d.SetString("stays"+strconv.Itoa(i), "")
		}
		seen := map[string]bool{}
		writes := 0
		for cursor, done := uint64(0), false; !done; done = cursor == 0 {
			cursor = d.Scan(cursor, func(key, _ []byte) {
				if key[0] == 's' {
					seen[string(key)] = true
				}
			})
			for end := min(writes+writesPerStep, 6*transientKeyCount); writes < end; writes++ {
				if key := strconv.Itoa(writes % transientKeyCount); !d.Delete(key) {
					d.SetString(key, "")
				}
			}
		}
		assert.Len(t, seen, stableKeyCount, "%d writes between steps", writesPerStep)
	}
}

func TestDeleteReleasesMemory(t *testing.T) {
	const n = 50_000
	var d dict.Dict
	for i := range n {
		d.SetString("key:"+strconv.Itoa(i), "value")
	}
	assert.Less(t, d.Size(), 32*n)
	for i := range n {
		d.Delete("key:" + strconv.Itoa(i))
	}
	assert.Less(t, d.Size(), 200)
	require.NoError(t, d.Check())
}

func TestRandomIsUniform(t *testing.T) {
	const keys, drawsEach = 100, 2000
	var d dict.Dict
	for i := range keys {
		d.SetString(strconv.Itoa(i), "")
	}
	draws := map[string]int{}
	for range keys * drawsEach {
		key, _ := d.Random()
		draws[string(key)]++
	}
	require.Len(t, draws, keys)
	for key, n := range draws {
		assert.InEpsilon(t, drawsEach, n, 0.4, "key %s", key)
	}
}
