package catalog_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

// purgeLimitedStore runs only as many purge steps as remainingSteps allows.
type purgeLimitedStore struct {
	store.Store
	remainingSteps atomic.Int64
}

func (s *purgeLimitedStore) Run(ctx context.Context, call store.Call) (reply.Value, error) {
	if call.Script.Name == "catalog.purge" && s.remainingSteps.Add(-1) < 0 {
		return reply.Value{}, store.ErrUnavailable
	}
	return s.Store.Run(ctx, call)
}

var (
	// seedScript writes entries in the layout that has no group deletions.
	seedScript = store.NewScript("seed", "#!lua", `for i = 1, tonumber(ARGV[2]) do
		redis.call('HSET', KEYS[2], ARGV[1] .. i, '7 0 ' .. i)
		redis.call('HINCRBY', KEYS[1], 'sum', 7)
		redis.call('ZADD', KEYS[3], redis.call('HINCRBY', KEYS[1], 'version', 1), ARGV[1] .. i)
	end`)
	countScript = store.NewScript("count", "#!lua flags=no-writes", "return redis.call('HLEN', KEYS[2])")
)

func runOnTableKeys(t *testing.T, s store.Store, script *store.Script, args ...string) int {
	call := store.Call{Script: script, Args: args}
	for _, part := range []string{"head", "records", "changes"} {
		call.Keys = append(call.Keys, store.Key("catalog", "numbers", part))
	}
	result, err := s.Run(t.Context(), call)
	require.NoError(t, err)
	return int(result.Int)
}

func waitForRecordCount(t *testing.T, s store.Store, expected int) {
	t.Helper()
	testbed.WaitUntil(t, func() error {
		if actual := runOnTableKeys(t, s, countScript); actual != expected {
			return fmt.Errorf("expected %d stored records, got %d", expected, actual)
		}
		return nil
	})
}

func TestDeleteGroupIsImmediateAndAnotherNodeResumesThePurge(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		runOnTableKeys(t, s, seedScript, "api/", "1000")
		runOnTableKeys(t, s, seedScript, "api2/", "1")
		limited := &purgeLimitedStore{Store: s}
		limited.remainingSteps.Store(1)
		writer, reader := openTable(t, limited), openTable(t, limited)
		require.Equal(t, 1001, reader.Len())

		require.NoError(t, writer.DeleteGroup(t.Context(), "api"))
		assert.Equal(t, map[string]int{"api2/1": 1}, listEntries(writer))
		waitForRecordCount(t, s, 1001-256)

		existed, err := writer.Delete(t.Context(), "api/999")
		require.NoError(t, err)
		assert.False(t, existed)
		require.NoError(t, reader.Put(t.Context(), "api/1000", -1, 0))
		expected := map[string]int{"api2/1": 1, "api/1000": -1}
		assert.Equal(t, expected, listEntries(reader))
		writer.Close()
		reader.Close()

		restarted := openTable(t, s)
		assert.Equal(t, expected, listEntries(restarted))
		waitForRecordCount(t, s, 2)
		assert.Equal(t, expected, listEntries(openTable(t, s)))
	})
}

func TestMoreGroupDeletionsThanAPageOrTheRetainedHistory(t *testing.T) {
	s := storetest.OpenEmbedded(t)
	link, writer := &disconnectableStore{Store: s}, openTable(t, s)
	const groupCount = 1300
	for i := range groupCount {
		require.NoError(t, writer.Put(t.Context(), strconv.Itoa(i)+"/old", i, 0))
	}
	reader := openTable(t, link)
	link.disconnected.Store(true)
	for i := range groupCount {
		require.NoError(t, writer.DeleteGroup(t.Context(), strconv.Itoa(i)))
		require.NoError(t, writer.Put(t.Context(), strconv.Itoa(i)+"/new", i, 0))
	}
	waitForRecordCount(t, s, groupCount)
	link.disconnected.Store(false)
	require.Equal(t, groupCount, writer.Len())
	testbed.WaitUntil(t, func() error {
		if !maps.Equal(listEntries(writer), listEntries(reader)) {
			return fmt.Errorf("expected the writer's %d entries, got %d", groupCount, reader.Len())
		}
		return nil
	})
}

func TestGroupDeletionsAgreeWithAModel(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		limited := &purgeLimitedStore{Store: s}
		runOnTableKeys(t, s, seedScript, "other/", "300") // A pass takes two steps.
		first, second := openTable(t, limited), openTable(t, limited)
		model, rng := listEntries(first), rand.New(rand.NewPCG(3, 4))
		for step := range 300 {
			first, second = second, first
			group := strconv.Itoa(rng.IntN(4))
			name := group + "/" + strconv.Itoa(rng.IntN(5))
			switch rng.IntN(6) {
			case 0:
				require.NoError(t, first.DeleteGroup(t.Context(), group))
				maps.DeleteFunc(model, func(name string, _ int) bool { return strings.HasPrefix(name, group+"/") })
			case 1:
				existed, err := first.Delete(t.Context(), name)
				require.NoError(t, err)
				_, expected := model[name]
				require.Equal(t, expected, existed, "step %d", step)
				delete(model, name)
			case 2:
				limited.remainingSteps.Store(1)
				require.NoError(t, first.Refresh(t.Context()))
			default:
				require.NoError(t, first.Put(t.Context(), name, step, 0))
				model[name] = step
			}
			require.Equal(t, model, listEntries(first), "step %d", step)
		}
		assert.Equal(t, model, listEntries(openTable(t, s)))
		waitForRecordCount(t, s, len(model))
	})
}
