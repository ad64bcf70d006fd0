package embedded_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/engine/journal/crashfs"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/embedded"
)

func openStore(t *testing.T, opts embedded.Options) *embedded.Store {
	t.Helper()
	opts.Logger = discardLogger
	s, err := embedded.Open(opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func runUserCommand(t *testing.T, s store.Data, db int, args ...string) reply.Value {
	t.Helper()
	replies, err := s.Do(t.Context(), store.Batch{DB: db, Commands: [][]string{args}, Admin: true})
	require.NoError(t, err)
	require.NoError(t, replies[0].Err())
	return replies[0]
}

var incrScript = store.NewScript("incr", "#!lua", "return redis.call('INCR', KEYS[1])")

// incrementKey increments a service key, with NoSync if it is limiter state.
func incrementKey(t *testing.T, s *embedded.Store, family string) (int64, error) {
	value, err := s.Run(t.Context(), store.Call{Script: incrScript, Keys: []string{store.Key(family, "n")}, NoSync: family == store.Usage})
	return value.Int, err
}

func TestCleanStopKeepsNoSyncWrites(t *testing.T) {
	dir := t.TempDir()
	for expected := range int64(3) {
		s := openStore(t, embedded.Options{Dir: dir})
		_, err := embedded.Open(embedded.Options{Dir: dir})
		require.ErrorIs(t, err, journal.ErrLocked)
		n, err := incrementKey(t, s, store.Usage)
		require.NoError(t, err)
		assert.Equal(t, expected+1, n)
		require.NoError(t, s.Close())
	}
}

func readAllFiles(t *testing.T, dir string) (all []byte) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		all = append(all, data...)
	}
	return all
}

func TestRequestedSnapshotRemovesDeletedData(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := openStore(t, embedded.Options{Dir: dir})
		for _, then := range []func(){func() { time.Sleep(time.Second) }, func() { require.NoError(t, s.Close()) }} {
			runUserCommand(t, s, 0, "SET", "player", "Ada Lovelace")
			runUserCommand(t, s, 0, "DEL", "player")
			require.True(t, bytes.Contains(readAllFiles(t, dir), []byte("Lovelace")))
			s.RequestSnapshot()
			then()
			assert.False(t, bytes.Contains(readAllFiles(t, dir), []byte("Lovelace")))
		}
	})
}

func TestSnapshotFollowsACrashButNotACleanStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := crashfs.New()
		for start, expected := range []int64{0, 1, 0} {
			s, err := embedded.OpenOn(dir, embedded.Options{Logger: discardLogger})
			require.NoError(t, err)
			time.Sleep(time.Second)
			assert.Equal(t, expected, s.DiskStats().Snapshots)
			if start == 0 {
				dir = dir.SimulateKill()
			}
			assert.Equal(t, start == 0, s.Close() != nil)
		}
	})
}

func TestDiskUseFollowsTheData(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const mib = 1 << 20
		s := openStore(t, embedded.Options{Dir: t.TempDir(), RelaxedSync: true})
		value := strings.Repeat("x", 4*mib)
		waitForDiskUsage := func() int64 {
			time.Sleep(time.Second)
			return s.DiskStats().SnapshotBytes + s.DiskStats().LogBytes
		}
		for i := range 20 {
			runUserCommand(t, s, 0, "SET", "one", value)
			assert.Less(t, waitForDiskUsage(), int64(72*mib), i)
		}
		assert.Equal(t, int64(1), s.DiskStats().Snapshots)

		for i := range 20 {
			runUserCommand(t, s, 0, "SET", strconv.Itoa(i), value)
		}
		assert.Greater(t, waitForDiskUsage(), int64(80*mib))
		runUserCommand(t, s, 0, "FLUSHALL")
		assert.Less(t, waitForDiskUsage(), int64(mib))
	})
}

func TestFullDiskRejectsScoresButNotLimiterWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := crashfs.New()
		s, err := embedded.OpenOn(dir, embedded.Options{Logger: discardLogger})
		require.NoError(t, err)
		defer s.Close()
		dir.SetCapacity(dir.GetUsedBytes())
		var scores int64
		for ; err == nil; scores++ {
			_, err = incrementKey(t, s, "board")
		}
		require.ErrorIs(t, err, store.ErrDiskFull)

		const hits = 1000 // Far more than the reserve holds.
		for range hits {
			_, err := incrementKey(t, s, store.Usage)
			require.NoError(t, err)
		}
		time.Sleep(time.Minute)
		assert.True(t, s.DiskStats().Full)
		assert.Contains(t, runUserCommand(t, s, 0, "INFO", "persistence").Text, "aof_last_write_status:err")
		assert.Positive(t, s.DiskStats().SnapshotFailures)
		read, err := s.Run(t.Context(), store.Call{Script: getScript, Keys: []string{store.Key("board", "n")}})
		require.NoError(t, err)
		assert.Equal(t, strconv.FormatInt(scores-1, 10), read.Text)

		dir.SetCapacity(math.MaxInt64)
		time.Sleep(time.Minute)
		require.False(t, s.DiskStats().Full)

		restarted, err := embedded.OpenOn(dir.SimulateKill(), embedded.Options{Logger: discardLogger})
		require.NoError(t, err)
		defer restarted.Close()
		for family, expected := range map[string]int64{"board": scores, store.Usage: hits + 1} {
			n, err := incrementKey(t, restarted, family)
			require.NoError(t, err)
			assert.Equal(t, expected, n, family)
		}
	})
}

func TestMemoryCapRejectsWritesUntilDeletion(t *testing.T) {
	s := openStore(t, embedded.Options{MaxMemory: 1 << 20})
	runUserCommand(t, s, 0, "SET", "large", strings.Repeat("x", 2<<20))
	_, err := incrementKey(t, s, "board")
	require.ErrorIs(t, err, store.ErrMemoryFull)
	_, err = incrementKey(t, s, store.Usage)
	require.NoError(t, err)
	assert.Equal(t, int64(2<<20), runUserCommand(t, s, 0, "STRLEN", "large").Int)
	runUserCommand(t, s, 0, "DEL", "large")
	_, err = incrementKey(t, s, "board")
	require.NoError(t, err)
}
