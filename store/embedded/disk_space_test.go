package embedded_test

import (
	"bytes"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/journal/crashfs"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/embedded"
)

// The fake clock does not advance while the writers run, so no periodic check
// can free the space: they are faster than any real client.
func TestOverwritesDoNotFillASmallDisk(t *testing.T) {
	for _, c := range []struct{ diskMiB, keyCount int }{{64, 100}, {64, 400}, {16, 60}} {
		synctest.Test(t, func(t *testing.T) {
			const writerCount, valueBytes = 4, 50_000
			dir := crashfs.New()
			dir.SetCapacity(int64(c.diskMiB) << 20)
			s, err := embedded.OpenWithDefaultReserve(dir, embedded.Options{Logger: discardLogger})
			require.NoError(t, err)
			defer s.Close()
			value := strings.Repeat("x", valueBytes)
			var writers sync.WaitGroup
			for writer := range writerCount {
				writers.Go(func() {
					for i := writer; i < 2*c.diskMiB<<20/valueBytes; i += writerCount {
						replies, err := s.Do(t.Context(), store.Batch{Commands: [][]string{{"SET", strconv.Itoa(i % c.keyCount), value}}})
						if !assert.NoError(t, err, c) || !assert.NoError(t, replies[0].Err(), c) {
							return
						}
					}
				})
			}
			writers.Wait()
			assert.EqualValues(t, c.keyCount, runUserCommand(t, s, 0, "DBSIZE").Int)
			runUserCommand(t, s, 0, "FLUSHALL")
			assert.Positive(t, s.DiskStats().Snapshots)
			assert.Zero(t, s.DiskStats().SnapshotFailures)
		})
	}
}

func TestFilesOpenInABackupAreDeletedLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := crashfs.New()
		dir.LockOpenFiles()
		s, err := embedded.OpenOn(dir, embedded.Options{Logger: discardLogger})
		require.NoError(t, err)
		defer s.Close()
		listFiles := func() []string {
			time.Sleep(time.Second)
			names, err := dir.List()
			require.NoError(t, err)
			return names
		}
		runUserCommand(t, s, 0, "SET", "key", "value")
		backup, err := s.Backup()
		require.NoError(t, err)
		s.RequestSnapshot()
		assert.Contains(t, listFiles(), "00000001.log")

		var out bytes.Buffer
		_, err = backup.WriteTo(&out)
		require.NoError(t, err)
		assert.Contains(t, out.String(), "value")
		require.NoError(t, backup.Close())
		assert.NotContains(t, listFiles(), "00000001.log")
		assert.EqualValues(t, 1, s.DiskStats().Snapshots)
		assert.Zero(t, s.DiskStats().SnapshotFailures)
	})
}

func TestSnapshotRequestSurvivesAStopOnAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := crashfs.New()
		s, err := embedded.OpenOn(dir, embedded.Options{Logger: discardLogger})
		require.NoError(t, err)
		dir.SetCapacity(dir.GetUsedBytes())
		s.RequestSnapshot()
		require.NoError(t, s.Close())
		require.Zero(t, s.DiskStats().Snapshots)

		s, err = embedded.OpenOn(dir.SimulateKill(), embedded.Options{Logger: discardLogger})
		require.NoError(t, err)
		defer s.Close()
		time.Sleep(time.Second)
		assert.EqualValues(t, 1, s.DiskStats().Snapshots)
	})
}
