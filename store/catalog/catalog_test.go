package catalog_test

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/catalog"
	"github.com/tollboard/tollboard/store/storetest"
)

func openTable(t *testing.T, s store.Store) *catalog.Table[int] {
	table, err := catalog.Open(t.Context(), s, "numbers", catalog.Options[int]{})
	require.NoError(t, err)
	t.Cleanup(table.Close)
	return table
}

func listEntries(table *catalog.Table[int]) map[string]int {
	all := map[string]int{}
	for entry := range table.List("", "") {
		all[entry.Name] = entry.Value
	}
	return all
}

// disconnectableStore is one node's view of a store, which can be disconnected.
type disconnectableStore struct {
	store.Store
	disconnected atomic.Bool
}

func (s *disconnectableStore) Run(ctx context.Context, call store.Call) (reply.Value, error) {
	if s.disconnected.Load() {
		return reply.Value{}, store.ErrUnavailable
	}
	return s.Store.Run(ctx, call)
}

func TestNodesAgreeWithAModel(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		type modelled struct {
			value   int
			expires time.Time
		}
		model := map[string]modelled{}
		live := func() map[string]int {
			all := map[string]int{}
			for name, m := range model {
				if m.expires.IsZero() || m.expires.After(s.Now()) {
					all[name] = m.value
				}
			}
			return all
		}

		rng, nodes := rand.New(rand.NewPCG(1, 2)), []*catalog.Table[int]{openTable(t, s), openTable(t, s), openTable(t, s)}
		for step := range 500 {
			node, name := nodes[rng.IntN(len(nodes))], "n "+strconv.Itoa(rng.IntN(30))
			switch rng.IntN(5) {
			case 0:
				s.Clock.Advance(time.Duration(rng.IntN(90)) * time.Second)
				require.NoError(t, node.Refresh(t.Context()))
			case 1:
				existed, err := node.Delete(t.Context(), name)
				require.NoError(t, err)
				_, expected := live()[name]
				require.Equal(t, expected, existed, "step %d", step)
				delete(model, name)
			case 2:
				ttl := time.Duration(1+rng.IntN(200)) * time.Second
				require.NoError(t, node.Put(t.Context(), name, step, ttl))
				model[name] = modelled{step, s.Now().Add(ttl)}
				entry, _ := node.Lookup(name)
				require.Equal(t, model[name].expires.UTC(), entry.Expires)
			default:
				require.NoError(t, node.Put(t.Context(), name, step, 0))
				model[name] = modelled{value: step}
			}
			require.Equal(t, live(), listEntries(node), "step %d", step)
		}
	})
}

func TestPollingPropagatesChanges(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		writer, reader := openTable(t, s), openTable(t, s)
		require.NoError(t, writer.Put(t.Context(), "a", 1, 0))
		require.Eventually(t, func() bool { _, ok := reader.Get("a"); return ok }, testbed.WaitTimeout, 10*time.Millisecond)
	})
}

func TestCatchingUpAfterAnOutage(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		link := &disconnectableStore{Store: s}
		writer := openTable(t, s)
		require.NoError(t, writer.Put(t.Context(), "removed long ago", 1, 0))
		reader := openTable(t, link)

		link.disconnected.Store(true)
		_, err := writer.Delete(t.Context(), "removed long ago")
		require.NoError(t, err)
		s.Clock.Advance(time.Hour)
		for i := range 600 { // More than a page.
			require.NoError(t, writer.Put(t.Context(), strconv.Itoa(i), i, 0))
		}
		assert.ErrorIs(t, reader.Refresh(t.Context()), store.ErrUnavailable)
		assert.Equal(t, map[string]int{"removed long ago": 1}, listEntries(reader))

		link.disconnected.Store(false)
		require.NoError(t, reader.Refresh(t.Context()))
		assert.Equal(t, listEntries(writer), listEntries(reader))
		assert.Equal(t, 600, reader.Len())
	})
}

// A store that lost writes counts versions again, so versions alone would
// leave a node with entries that are gone.
func TestStoreThatLostItsData(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		link := &disconnectableStore{Store: s}
		reader := openTable(t, link)
		require.NoError(t, reader.Put(t.Context(), "lost", 1, 0))
		link.disconnected.Store(true)

		wipe := store.Call{Script: store.NewScript("wipe", "#!lua", "return redis.call('DEL', unpack(KEYS))")}
		for _, part := range []string{"head", "records", "changes"} {
			wipe.Keys = append(wipe.Keys, store.Key("catalog", "numbers", part))
		}
		_, err := s.Run(t.Context(), wipe)
		require.NoError(t, err)
		require.NoError(t, openTable(t, s).Put(t.Context(), "new", 2, 0))

		link.disconnected.Store(false)
		require.NoError(t, reader.Refresh(t.Context()))
		assert.Equal(t, map[string]int{"new": 2}, listEntries(reader))
	})
}

func TestList(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		table := openTable(t, s)
		for _, name := range []string{"b/2", "c", "b/1", "a", "b/10"} {
			require.NoError(t, table.Put(t.Context(), name, 0, 0))
		}
		list := func(prefix, after string) (names []string) {
			for entry := range table.List(prefix, after) {
				names = append(names, entry.Name)
			}
			return names
		}
		assert.Equal(t, []string{"a", "b/1", "b/10", "b/2", "c"}, list("", ""))
		assert.Equal(t, []string{"b/1", "b/10", "b/2"}, list("b/", "a"))
		assert.Equal(t, []string{"b/10", "b/2"}, list("b/", "b/1"))
		assert.Empty(t, list("b/", "b/2"))
	})
}

func TestUnreadableEntryCountsAsAbsent(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		table, err := catalog.Open(t.Context(), s, "numbers", catalog.Options[int]{
			Logger: slog.New(slog.DiscardHandler),
			Decode: func(name string, data []byte) (int, error) {
				if name == "bad" {
					return 0, errors.New("from a later version")
				}
				return strconv.Atoi(string(data))
			},
		})
		require.NoError(t, err)
		defer table.Close()
		require.NoError(t, table.Put(t.Context(), "bad", 1, 0))
		require.NoError(t, table.Put(t.Context(), "good", 2, 0))
		assert.Equal(t, map[string]int{"good": 2}, listEntries(table))
	})
}
