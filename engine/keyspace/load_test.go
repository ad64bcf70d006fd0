package keyspace_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/keyspace"
)

// inMemoryLog is a log or a snapshot in memory.
type inMemoryLog struct {
	records [][]byte
	onCut   func()
	onAdd   func() error
}

func (t *inMemoryLog) Wait(uint64) error { return nil }
func (t *inMemoryLog) Full() bool        { return false }
func (t *inMemoryLog) Cut()              { t.onCut() }

func (t *inMemoryLog) Append(record []byte) uint64 {
	t.records = append(t.records, bytes.Clone(record))
	return uint64(len(t.records))
}

func (t *inMemoryLog) Add(record []byte) error {
	t.Append(record)
	return t.onAdd()
}

func newInMemoryLog() *inMemoryLog {
	return &inMemoryLog{onCut: func() {}, onAdd: func() error { return nil }}
}

// newLeaderboardKeyspace returns a keyspace shaped like a leaderboard.
func newLeaderboardKeyspace(size uint64) *keyspace.Keyspace {
	k := keyspace.New(time.Now)
	k.RunUserTx(func(tx *keyspace.Tx) {
		order, _ := tx.SortedSet("order")
		players, _ := tx.Hash("players")
		for i := range size {
			player := "player-" + strconv.FormatUint(i, 10)
			sortKey := string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, rand.Uint64N(1e9)), i))
			order.Put(sortKey+player, 0)
			players.Put(player, sortKey)
		}
	})
	return k
}

func BenchmarkSnapshotBoard(b *testing.B) {
	k := newLeaderboardKeyspace(1_000_000)
	for b.Loop() {
		require.NoError(b, k.Snapshot(newInMemoryLog()))
	}
}

func BenchmarkLoadBoard(b *testing.B) {
	saved := newInMemoryLog()
	require.NoError(b, newLeaderboardKeyspace(1_000_000).Snapshot(saved))
	for b.Loop() {
		k := keyspace.New(time.Now)
		for _, record := range saved.records {
			require.NoError(b, k.Replay(record))
		}
	}
}

func FuzzReplay(f *testing.F) {
	for _, size := range []uint64{3, 2000} {
		saved := newInMemoryLog()
		require.NoError(f, newLeaderboardKeyspace(size).Snapshot(saved))
		for _, record := range saved.records {
			f.Add(record[max(0, len(record)-200):])
		}
	}
	f.Add([]byte("\x01\x00\x01k\x14\x01a\x00\x00\x00\x00\x00\x00\x00\x00\x15\x08\x03\x02\x04\x02\x01j\x11\x00\x02\x10\x02"))
	f.Fuzz(func(t *testing.T, record []byte) {
		k := keyspace.New(time.Now)
		_ = k.Replay(record) // Invariants must hold even after a malformed record.
		if err := k.CheckInvariants(); err != nil {
			require.ErrorContains(t, err, "holds an empty", "only a later record would delete it")
		}
	})
}
