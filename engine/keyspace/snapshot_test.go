package keyspace_test

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/keyspace"
)

// writeGenerator makes random writes to a few keys, many of which are large enough for
// a snapshot to copy them in pieces.
type writeGenerator struct {
	*rand.Rand
	space *keyspace.Keyspace
	now   time.Time
}

func (c *writeGenerator) pickKey() string { return fmt.Sprint("key", c.IntN(6)) }

func (c *writeGenerator) pickMember() string {
	n := c.IntN(400)
	return fmt.Sprint(n) + strings.Repeat("x", n%3*700)
}

func (c *writeGenerator) runRandomTx() {
	c.now = c.now.Add(time.Millisecond)
	if c.IntN(4) == 0 {
		key := []string{"record:", usagePrefix}[c.IntN(2)] + c.pickKey()
		c.space.RunServiceTx([]string{key}, func(tx *keyspace.Tx) { c.writeRandomMembers(tx, key) })
		return
	}
	c.space.RunUserTx(func(tx *keyspace.Tx) {
		_ = tx.RunUndoable(func() bool { // There is no memory limit.
			for range 1 + c.IntN(3) {
				tx.SelectDB(c.IntN(2))
				c.moveRandomKeys(tx)
				c.writeRandomMembers(tx, c.pickKey())
			}
			return c.IntN(5) > 0
		})
	})
}

func (c *writeGenerator) moveRandomKeys(tx *keyspace.Tx) {
	from, to := c.pickKey(), keyspace.Key{DB: c.IntN(2), Name: c.pickKey()}
	switch n := c.IntN(100); {
	case n == 0:
		tx.FlushDB(c.IntN(2))
	case n < 4:
		tx.SwapDB(0, 1)
	case from == to.Name || !tx.Exists(from):
	case n < 9:
		tx.Rename(from, to)
	case n < 14:
		tx.Copy(from, to)
	}
}

func (c *writeGenerator) writeRandomMembers(tx *keyspace.Tx, key string) {
	kind, adding, count := tx.Type(key), c.IntN(3) > 0, []int{1, 10, 300}[c.IntN(3)]
	if kind == keyspace.None {
		kind, count = keyspace.Type(1+c.IntN(5)), 300
	}
	h, _ := tx.Hash(key)
	s, _ := tx.Set(key)
	z, _ := tx.SortedSet(key)
	l, _ := tx.List(key)
	for range count {
		switch {
		case kind == keyspace.String:
			tx.WriteString(key, c.IntN(150_000), c.pickMember())
		case kind == keyspace.Hash && adding:
			h.Put(c.pickMember(), fmt.Sprint(c.IntN(9)))
		case kind == keyspace.Hash:
			h.Remove(c.pickMember())
		case kind == keyspace.Set && adding:
			s.Add(c.pickMember())
		case kind == keyspace.Set:
			s.Remove(c.pickMember())
		case kind == keyspace.SortedSet && adding:
			z.Put(c.pickMember(), float64(c.IntN(9)))
		case kind == keyspace.SortedSet:
			z.RemoveRange(c.IntN(z.Len()+1)/2, min(z.Len(), 1))
		case adding:
			l.Insert(c.IntN(l.Len()+1), c.pickMember())
		default:
			l.RemoveRange(c.IntN(l.Len()+1)/2, min(l.Len(), 1))
		}
	}
	switch c.IntN(20) {
	case 0:
		tx.Delete(key)
	case 1:
		tx.SetString(key, c.pickMember(), 0)
	case 2, 3, 4:
		tx.SetExpiry(key, tx.Now()+c.Int64N(200))
	}
}

// exportSortedLines lists everything in k, in a fixed order.
func exportSortedLines(t *testing.T, k *keyspace.Keyspace) (lines []string) {
	require.NoError(t, k.CheckInvariants())
	require.NoError(t, k.Export(func(item keyspace.Item) error {
		head := fmt.Sprint(item.IsServiceKey, item.Key, item.Type, item.ExpireAt)
		switch item.Type {
		case keyspace.List:
			lines = append(lines, fmt.Sprint(head, slices.Collect(item.Members)))
		default:
			for member := range item.Members {
				lines = append(lines, fmt.Sprint(head, member))
			}
		}
		return nil
	}))
	slices.Sort(lines)
	return lines
}

func TestSnapshotAndLogRestoreConcurrentWrites(t *testing.T) {
	for seed := range uint64(12) {
		c := &writeGenerator{Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0)}
		c.space = newKeyspace(func() time.Time { return c.now })
		log := newInMemoryLog()
		c.space.SetLog(log)
		for range 40 {
			c.runRandomTx()
		}
		for range 3 {
			saved, fails := newInMemoryLog(), c.IntN(4) == 0
			saved.onCut = func() { log.records = nil }
			saved.onAdd = func() error {
				if c.runRandomTx(); fails && c.IntN(4) == 0 {
					return io.ErrShortWrite
				}
				return nil
			}
			if err := c.space.Snapshot(saved); err != nil {
				require.ErrorIs(t, err, io.ErrShortWrite) // and the next snapshot must be complete
				continue
			}
			requireRestores(t, c.space, saved, log, fmt.Sprint("seed ", seed))
		}
	}
}

// requireRestores checks that a snapshot and the log after it give k again.
func requireRestores(t *testing.T, k *keyspace.Keyspace, saved, log *inMemoryLog, label string) {
	t.Helper()
	loaded := newKeyspace(func() time.Time { panic("replay read the clock") })
	for _, record := range slices.Concat(saved.records, log.records) {
		require.NoError(t, loaded.Replay(record), label)
	}
	require.True(t, slices.Equal(exportSortedLines(t, k), exportSortedLines(t, loaded)), label)
}

func TestSnapshotStepsAreBounded(t *testing.T) {
	k, saved := newLeaderboardKeyspace(50_000), newInMemoryLog()
	k.RunUserTx(func(tx *keyspace.Tx) {
		tx.SetString("text", strings.Repeat("x", 1<<20), 0)
		queue, _ := tx.List("queue")
		for i := range 50_000 {
			tx.SetString(fmt.Sprint(i), "value", 0)
			queue.Insert(i, "element")
		}
	})
	require.NoError(t, k.Snapshot(saved))
	loaded := newKeyspace(time.Now)
	for _, record := range saved.records {
		require.Less(t, len(record), 40<<10)
		require.NoError(t, loaded.Replay(record))
	}
	assert.True(t, slices.Equal(exportSortedLines(t, k), exportSortedLines(t, loaded)))
}

func TestStringMayShrinkDuringSnapshot(t *testing.T) {
	k, log, saved := newKeyspace(time.Now), newInMemoryLog(), newInMemoryLog()
	k.SetLog(log)
	k.RunUserTx(func(tx *keyspace.Tx) {
		tx.SetString("text", strings.Repeat("a", 72<<10), 0)
		tx.WriteString("text", 72<<10, "a") // Its spare capacity makes it large.
	})
	saved.onCut = func() { log.records = nil }
	saved.onAdd = func() error {
		if len(saved.records) != 2 {
			return nil
		}
		k.RunUserTx(func(tx *keyspace.Tx) {
			_ = tx.RunUndoable(func() bool { return tx.WriteString("text", 200<<10, "b") < 0 }) // Undoing drops the spare capacity.
			tx.SetString("text", strings.Repeat("c", 61<<10), 0)
		})
		return nil
	}
	require.NoError(t, k.Snapshot(saved))
	requireRestores(t, k, saved, log, "a shortened string")
}

func TestEqualScoreSetMayChangeEncodingDuringSnapshot(t *testing.T) {
	const key, members = "record:{board}", 3000
	scores := []float64{math.Inf(-1), -1 << 53, -0.5, 0, 7, 1 << 53, 1<<53 + 2, math.Inf(1)}
	name := func(n int) string { return fmt.Sprintf("%060d", n) }
	for seed, tie := range scores {
		rng := rand.New(rand.NewPCG(uint64(seed), 0))
		k, log, saved := newKeyspace(time.Now), newInMemoryLog(), newInMemoryLog()
		k.SetLog(log)
		change := func(times int, write func(z *keyspace.SortedSetHandle)) {
			k.RunServiceTx([]string{key}, func(tx *keyspace.Tx) {
				z, _ := tx.SortedSet(key)
				for range times {
					write(&z)
				}
			})
		}
		change(2*members, func(z *keyspace.SortedSetHandle) { z.Put(name(rng.IntN(members)), tie) })
		saved.onCut = func() { log.records = nil }
		saved.onAdd = func() error {
			change(200, func(z *keyspace.SortedSetHandle) {
				z.Remove(name(rng.IntN(members)))
				if len(saved.records) > seed {
					z.Put(name(rng.IntN(members)), scores[rng.IntN(len(scores))])
				} else {
					z.Put(name(rng.IntN(members)), tie)
				}
			})
			return nil
		}
		require.NoError(t, k.Snapshot(saved))
		requireRestores(t, k, saved, log, fmt.Sprint("seed ", seed))
	}
}
