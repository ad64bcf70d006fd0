package journal_test

import (
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/engine/journal/crashfs"
)

const reserve = 512

func newOptions() journal.Options {
	return journal.Options{ReservedBytes: reserve, Logger: slog.New(slog.DiscardHandler), OnFailure: func(error) {}}
}

func collectRecords(records *[]string) func([]byte) error {
	return func(record []byte) error {
		*records = append(*records, string(record))
		return nil
	}
}

func openLog(t testing.TB, dir journal.Dir, o journal.Options) (l *journal.Log, records []string) {
	t.Helper()
	l, err := journal.Open(dir, o, collectRecords(&records))
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
	return l, records
}

func recoverRecords(t *testing.T, dir journal.Dir) []string {
	t.Helper()
	l, records := openLog(t, dir, newOptions())
	require.NoError(t, l.Close())
	return records
}

func commitRecords(t testing.TB, l *journal.Log, records ...string) {
	t.Helper()
	for _, record := range records {
		require.NoError(t, l.Wait(l.Append([]byte(record))))
	}
}

func writeSnapshot(l *journal.Log, records ...string) error {
	return l.Snapshot(func(s *journal.Snapshot) (err error) {
		s.Cut()
		for _, record := range records {
			err = errors.Join(err, s.Add([]byte(record)))
		}
		return err
	})
}

func newRNG(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

func TestRealDirectory(t *testing.T) {
	path := t.TempDir() + "/not/yet/there"
	dir, err := journal.OpenDir(path)
	require.NoError(t, err)
	l, _ := openLog(t, dir, journal.Options{Logger: newOptions().Logger})

	_, err = journal.OpenDir(path)
	require.ErrorIs(t, err, journal.ErrLocked)

	large := strings.Repeat("x", 20<<20)
	commitRecords(t, l, "replaced")
	require.NoError(t, writeSnapshot(l, "a", large))
	commitRecords(t, l, "", large)
	l.Append([]byte("not awaited"))
	require.NoError(t, l.Close())
	assert.ErrorIs(t, l.Wait(l.Append([]byte("late"))), journal.ErrClosed)

	dir, err = journal.OpenDir(path)
	require.NoError(t, err)
	names, err := dir.List()
	require.NoError(t, err)
	assert.Regexp(t, `^00000002-\d+\.closed 00000002.log 00000002.snapshot LOCK$`, strings.Join(names, " "))
	assert.Positive(t, dir.GetAvailableBytes())
	assert.True(t, slices.Equal([]string{"a", large, "", large, "not awaited"}, recoverRecords(t, dir)))
}

func TestRealDirectoriesSyncAtTheSameTime(t *testing.T) {
	var all sync.WaitGroup
	for range 4 {
		path := t.TempDir()
		dir, err := journal.OpenDir(path)
		require.NoError(t, err)
		l, _ := openLog(t, dir, journal.Options{Logger: newOptions().Logger})
		records := slices.Repeat([]string{path}, 50)
		all.Go(func() {
			for _, record := range records {
				assert.NoError(t, l.Wait(l.Append([]byte(record))))
			}
			assert.NoError(t, l.Close())
		})
		t.Cleanup(func() {
			dir, err := journal.OpenDir(path)
			require.NoError(t, err)
			assert.Equal(t, records, recoverRecords(t, dir))
		})
	}
	all.Wait()
}

func TestRecordsWithoutWaitersAreSyncedWithin200ms(t *testing.T) {
	for seed := range 16 {
		synctest.Test(t, func(t *testing.T) {
			dir, o := crashfs.New(), newOptions()
			o.RelaxedSync = seed%2 == 0
			l, _ := openLog(t, dir, o)
			l.Append([]byte("hit"))
			time.Sleep(200 * time.Millisecond)
			assert.Equal(t, []string{"hit"}, recoverRecords(t, dir.SimulatePowerLoss(newRNG(seed))))
		})
	}
}

func TestRelaxedWaitSkipsTheSyncButSurvivesAKill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, o := crashfs.New(), newOptions()
		o.RelaxedSync = true
		o.OnSync = func(time.Duration) { t.Error("synced") }
		l, _ := openLog(t, dir, o)
		commitRecords(t, l, "a", "b")
		assert.Equal(t, []string{"a", "b"}, recoverRecords(t, dir.SimulateKill()))
	})
}

func TestWritersShareSyncsOnOneCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const writers, rounds = 64, 50
	var syncs atomic.Int64
	o := newOptions()
	o.OnSync = func(time.Duration) { syncs.Add(1) }
	l, _ := openLog(t, crashfs.New(), o)
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			for range rounds {
				assert.NoError(t, l.Wait(l.Append([]byte("score"))))
			}
		})
	}
	all.Wait()
	assert.Less(t, syncs.Load(), int64(writers*rounds/8))
}

func TestCloseLeavesNoWriterWaiting(t *testing.T) {
	for range 3000 {
		l, err := journal.Open(crashfs.New(), newOptions(), nil)
		require.NoError(t, err)
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() {
				var err error
				for err == nil {
					err = l.Wait(l.Append([]byte("score")))
				}
				assert.ErrorIs(t, err, journal.ErrClosed)
			})
		}
		commitRecords(t, l, "first")
		require.NoError(t, l.Close())
		all.Wait()
	}
}

func TestFailedSyncEndsTheLog(t *testing.T) {
	dir, o := crashfs.New(), newOptions()
	var failures []error
	o.OnFailure = func(err error) { failures = append(failures, err) }
	l, _ := openLog(t, dir, o)
	dir.CrashWhen(func(op, _ string) bool { return op == "sync" })
	assert.ErrorIs(t, l.Wait(l.Append([]byte("a"))), crashfs.ErrCrashed)
	assert.ErrorIs(t, l.Wait(l.Append([]byte("b"))), crashfs.ErrCrashed)
	assert.ErrorIs(t, l.Close(), crashfs.ErrCrashed)
	assert.Len(t, failures, 1)
}

func TestFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := crashfs.New()
		l, _ := openLog(t, dir, newOptions())
		fill := func() (saved []string) {
			dir.SetCapacity(dir.GetUsedBytes())
			for !l.Full() {
				commitRecords(t, l, "score")
				saved = append(saved, "score")
			}
			return saved
		}

		saved := fill()
		commitRecords(t, l, "under way") // the reserved space is for writes that were already admitted
		dir.SetCapacity(math.MaxInt64)
		time.Sleep(time.Second)
		require.False(t, l.Full(), "nothing was dropped, so freeing space is sufficient")

		saved = slices.Concat(saved, []string{"under way"}, fill())
		require.ErrorIs(t, l.Wait(l.Append(make([]byte, 2*reserve))), journal.ErrDropped)
		require.ErrorIs(t, writeSnapshot(l, "state"), journal.ErrNoSpace)
		dir.SetCapacity(math.MaxInt64)
		position := l.Append([]byte("after the hole"))
		time.Sleep(time.Second)
		require.True(t, l.Full())
		require.True(t, l.Stats().NeedsSnapshot)
		assert.Equal(t, saved, readBackupRecords(t, l))

		require.NoError(t, writeSnapshot(l, "state"))
		require.False(t, l.Full())
		require.NoError(t, l.Wait(position))
		commitRecords(t, l, "more")
		assert.Equal(t, []string{"state", "more"}, recoverRecords(t, dir.SimulatePowerLoss(newRNG(0))))
	})
}

func TestStartOnAFullDisk(t *testing.T) {
	dir := crashfs.New()
	l, _ := openLog(t, dir, newOptions())
	commitRecords(t, l, "a")
	require.NoError(t, l.Close())
	dir.SetCapacity(dir.GetUsedBytes())
	l, records := openLog(t, dir, newOptions())
	assert.Equal(t, []string{"a"}, records)
	assert.True(t, l.Full())
}
