package keyspace_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/internal/set"
	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/internal/clock"
)

func newLoggedKeyspace() (*keyspace.Keyspace, *inMemoryLog, *clock.Fake) {
	now, log := clock.NewFake(time.Unix(1_800_000_000, 0)), newInMemoryLog()
	k := newKeyspace(now.Now)
	k.SetLog(log)
	return k, log, now
}

const modelDatabases = 3

// dumpUserKeys reads every user's key through the public interface.
func dumpUserKeys(tx *keyspace.Tx) map[keyspace.Key]string {
	all := map[keyspace.Key]string{}
	for db := range modelDatabases {
		tx.SelectDB(db)
		var keys []string
		visit := func(key []byte, _ keyspace.Type) { keys = append(keys, string(key)) }
		for cursor := tx.Scan(0, visit); cursor != 0; {
			cursor = tx.Scan(cursor, visit)
		}
		for _, key := range keys {
			all[keyspace.Key{DB: db, Name: key}] = fmt.Sprint(tx.Type(key), tx.ExpireAt(key), listMembers(tx, key))
		}
	}
	return all
}

func listMembers(tx *keyspace.Tx, key string) (members []string) {
	text, _, _ := tx.String(key)
	members = append(members, string(text))
	h, _ := tx.Hash(key)
	for field, value := range h.All() {
		members = append(members, string(field)+"="+string(value))
	}
	s, _ := tx.Set(key)
	for member := range s.All() {
		members = append(members, string(member))
	}
	slices.Sort(members)
	z, _ := tx.SortedSet(key)
	for member, score := range z.Ascend(0) {
		members = append(members, fmt.Sprint(string(member), "@", score))
	}
	l, _ := tx.List(key)
	for element := range l.Ascend(0) {
		members = append(members, string(element))
	}
	return members
}

// applyRandomWrite applies one random primitive.
func applyRandomWrite(tx *keyspace.Tx, rng *rand.Rand) {
	randomText := func() string {
		return strings.Repeat("w", []int{0, 0, 0, 1, 1, 50, 300}[rng.IntN(7)]) + strconv.Itoa(rng.IntN(8))
	}
	tx.SelectDB(rng.IntN(modelDatabases))
	key, adding := strconv.Itoa(rng.IntN(5)), rng.IntN(3) > 0
	other := keyspace.Key{DB: rng.IntN(modelDatabases), Name: strconv.Itoa(rng.IntN(5))}
	movable := tx.Exists(key) && other != keyspace.Key{DB: tx.SelectedDB(), Name: key}
	switch n := rng.IntN(200); {
	case n == 0:
		tx.FlushDB(other.DB)
	case n < 3:
		tx.SwapDB(tx.SelectedDB(), other.DB)
	case n < 6:
		tx.Delete(key)
	case n < 10 && movable:
		tx.Rename(key, other)
	case n < 14 && movable:
		tx.Copy(key, other)
	case n < 16:
		members := new(set.Set)
		members.Add(randomText(), tx.EncodingLimits().Set)
		members.Add(randomText(), tx.EncodingLimits().Set)
		tx.PutSet(key, members)
	case n < 20:
		tx.SetExpiry(key, (tx.Now()+rng.Int64N(40))*rng.Int64N(2))
	case n < 24:
		tx.SetString(key, randomText(), -rng.Int64N(2))
	case n < 40:
		if _, _, err := tx.String(key); err == nil {
			tx.WriteString(key, rng.IntN(60), randomText())
		}
	case n < 80:
		if h, err := tx.Hash(key); err == nil && adding {
			h.Put(randomText(), randomText())
		} else if err == nil {
			h.Remove(randomText())
		}
	case n < 120:
		if s, err := tx.Set(key); err == nil && adding {
			s.Add(randomText())
		} else if err == nil {
			s.Remove(randomText())
		}
	case n < 160:
		if z, err := tx.SortedSet(key); err == nil {
			rank := rng.IntN(z.Len() + 1)
			if adding {
				z.Put(randomText(), float64(rng.IntN(4)))
			} else if !z.Remove(randomText()) {
				z.RemoveRange(rank, rng.IntN(z.Len()-rank+1))
			}
		}
	default:
		if l, err := tx.List(key); err == nil {
			if index := rng.IntN(l.Len() + 1); adding || index == l.Len() {
				l.Insert(index, randomText())
			} else if n%2 == 0 {
				l.Replace(index, randomText())
			} else {
				l.RemoveRange(index, rng.IntN(l.Len()-index+1))
			}
		}
	}
}

func TestUndoAndReplayReproduceTheState(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		k, log, now := newLoggedKeyspace()
		applyRandomWrites := func(tx *keyspace.Tx) {
			for range rng.IntN(12) {
				applyRandomWrite(tx, rng)
			}
		}
		var runNested func(tx *keyspace.Tx, depth int)
		runNested = func(tx *keyspace.Tx, depth int) {
			if applyRandomWrites(tx); depth == 0 {
				return
			}
			before, keep := dumpUserKeys(tx), rng.IntN(2) == 0
			require.NoError(t, tx.RunUndoable(func() bool { runNested(tx, depth-1); return keep }))
			if !keep {
				require.Equal(t, before, dumpUserKeys(tx), "seed %d", seed)
			}
			applyRandomWrites(tx)
		}
		for range 200 {
			now.Advance(time.Millisecond)
			k.RunUserTx(func(tx *keyspace.Tx) { runNested(tx, 2) })
			require.NoError(t, k.CheckInvariants(), "seed %d", seed)
		}

		replayed := newKeyspace(now.Now)
		for _, record := range log.records {
			require.NoError(t, replayed.Replay(record), "seed %d", seed)
		}
		require.NoError(t, replayed.CheckInvariants(), "seed %d", seed)
		var expected, actual map[keyspace.Key]string
		k.RunUserTx(func(tx *keyspace.Tx) { expected = dumpUserKeys(tx) })
		replayed.RunUserTx(func(tx *keyspace.Tx) { actual = dumpUserKeys(tx) })
		require.Equal(t, expected, actual, "seed %d", seed)

		k.RunUserTx(func(tx *keyspace.Tx) {
			for db := range modelDatabases {
				tx.FlushDB(db)
			}
		})
		assert.Zero(t, k.UsedBytes(keyspace.UserArea), "seed %d", seed)
	}
}

func TestSweepDeletesExpiredKeysWithoutLookups(t *testing.T) {
	k, _, now := newLoggedKeyspace()
	ttls := map[string]int64{"brief": 1000, "long": 5000}
	for _, name := range slices.Sorted(maps.Keys(ttls)) {
		for i := range 5000 {
			key := usagePrefix + name + strconv.Itoa(i)
			k.RunServiceTx([]string{key}, func(tx *keyspace.Tx) { tx.SetString(key, "v", tx.Now()+ttls[name]) })
			k.RunUserTx(func(tx *keyspace.Tx) { tx.SetString(key, "v", tx.Now()+ttls[name]) })
		}
	}
	full := k.UsedBytes(keyspace.UsageArea)
	sweepAfter := func(d time.Duration) (left int) {
		now.Advance(d)
		for range 100 {
			k.SweepExpiredKeys()
		}
		k.RunUserTx(func(tx *keyspace.Tx) { left, _ = tx.CountKeys() })
		return left
	}
	assert.Equal(t, 10_000, sweepAfter(time.Second))
	assert.Equal(t, 5000, sweepAfter(time.Millisecond))
	assert.Zero(t, sweepAfter(4*time.Second))
	assert.Less(t, k.UsedBytes(keyspace.UsageArea), full/50)
	require.NoError(t, k.CheckInvariants())
}

func TestNoSyncWritesDoNotAdvanceDurablePosition(t *testing.T) {
	k, _, _ := newLoggedKeyspace()
	run := func(key string, noSync, write bool) uint64 {
		return k.RunServiceTx([]string{key}, func(tx *keyspace.Tx) {
			if tx.NoSync = noSync; write {
				tx.SetString(key, "v", 0)
			}
		})
	}
	const hit, score = usagePrefix + "{a}", "record:b:{a}"
	assert.Zero(t, run(hit, true, true))
	assert.EqualValues(t, 2, run(score, false, true))
	assert.EqualValues(t, 2, run(score, false, false), "a reader waits for what it may have seen")
	assert.Zero(t, run(hit, false, false))
	assert.Zero(t, k.RunUserTx(func(tx *keyspace.Tx) { assert.False(t, tx.Exists(score)) }))
}
