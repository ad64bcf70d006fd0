package journal_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/engine/journal/crashfs"
)

func planRepair(t *testing.T, dir journal.Dir) *journal.RepairPlan {
	t.Helper()
	plan, err := journal.PlanRepair(dir, ignoreRecord)
	require.NoError(t, err)
	return plan
}

func readFiles(t *testing.T, dir journal.Dir) map[string][]byte {
	names, err := dir.List()
	require.NoError(t, err)
	files := map[string][]byte{}
	for _, name := range names {
		files[name] = readFile(t, dir, name)
	}
	return files
}

func createClosedSample(t *testing.T) *crashfs.Dir {
	dir, l := createSampleLog(t)
	require.NoError(t, l.Close())
	return dir
}

func TestDamagedLogIsRejectedUntilRepaired(t *testing.T) {
	mutations := map[string]func(data []byte, offset int) []byte{
		"truncate": func(data []byte, offset int) []byte { return data[:offset] },
		"zero": func(data []byte, offset int) []byte {
			return slices.Concat(data[:offset], make([]byte, len(data)-offset))
		},
		"flip": flipBit,
	}
	original := readFiles(t, createClosedSample(t))
	for _, name := range []string{"00000002.log", "00000003.log"} {
		for mutation, mutate := range mutations {
			for offset := range original[name] {
				damaged := mutate(original[name], offset)
				if bytes.Equal(damaged, original[name]) {
					continue
				}
				dir := crashfs.New()
				for name, data := range original {
					overwriteFile(t, dir, name, data)
				}
				overwriteFile(t, dir, name, damaged)
				before := readFiles(t, dir)

				_, err := journal.Open(dir, newOptions(), ignoreRecord)
				require.True(t, journal.IsDamage(err), "%s %s at %d: %v", mutation, name, offset, err)
				plan := planRepair(t, dir)
				require.Equal(t, err.Error(), plan.Damage.Error())
				require.NotEmpty(t, plan.Losses)
				require.Equal(t, before, readFiles(t, dir))

				require.NoError(t, plan.Apply())
				records := recoverRecords(t, dir)
				require.Equal(t, sampleRecords[:1+plan.RetainedRecordCount], records)
				for _, record := range sampleRecords[len(records):] {
					if index := bytes.Index(original[name], []byte(record)); index >= 0 {
						require.Greater(t, index+len(record), offset, "record %q precedes the damage", record)
					}
				}
			}
		}
	}
}

func TestRepairReportsDiscardedBytesAndRecords(t *testing.T) {
	dir := createClosedSample(t)
	require.NoError(t, planRepair(t, dir).Damage)
	files := readFiles(t, dir)
	index := bytes.Index(files["00000002.log"], []byte("first"))
	overwriteFile(t, dir, "00000002.log", flipBit(files["00000002.log"], index))
	batchOffset := int64(index - 1 - batchHeaderSize)
	assert.Equal(t, []journal.Loss{
		{File: "00000002.log", Offset: batchOffset, ByteCount: int64(len(files["00000002.log"])) - batchOffset, IntactRecordCount: 1},
		{File: "00000003.log", ByteCount: int64(len(files["00000003.log"])), IntactRecordCount: 2},
	}, planRepair(t, dir).Losses)
}

func TestDeletedLogIsRejectedUntilRepaired(t *testing.T) {
	for name, retainedCount := range map[string]int{"00000002.log": 1, "00000003.log": 3} {
		dir := createClosedSample(t)
		require.NoError(t, dir.Remove(name))
		require.NoError(t, planRepair(t, dir).Apply())
		assert.Equal(t, sampleRecords[:retainedCount], recoverRecords(t, dir))
	}
	for _, closed := range []bool{false, true} {
		dir := crashfs.New()
		l, _ := openLog(t, dir, newOptions())
		if commitRecords(t, l, "score"); closed {
			require.NoError(t, l.Close())
		}
		dir = dir.SimulateKill()
		require.NoError(t, dir.Remove("00000001.log"))
		_, err := journal.Open(dir, newOptions(), ignoreRecord)
		require.ErrorIs(t, err, journal.ErrMissingFile)
		require.NoError(t, planRepair(t, dir).Apply())
		assert.Empty(t, recoverRecords(t, dir))
	}
}

func TestRepairRejectsAnIncompleteSnapshot(t *testing.T) {
	for name, damage := range map[string]func(*crashfs.Dir){
		"snapshot missing": func(dir *crashfs.Dir) { require.NoError(t, dir.Remove("00000002.snapshot")) },
		"snapshot truncated": func(dir *crashfs.Dir) {
			overwriteFile(t, dir, "00000002.snapshot", readFile(t, dir, "00000002.snapshot")[:30])
		},
		"log truncated": func(dir *crashfs.Dir) { overwriteFile(t, dir, "00000002.log", readFile(t, dir, "00000002.log")[:60]) },
	} {
		dir := crashfs.New()
		l, _ := openLog(t, dir, newOptions())
		require.NoError(t, l.Snapshot(func(s *journal.Snapshot) error {
			s.Cut()
			commitRecords(t, l, "written during the snapshot")
			return nil
		}))
		require.NoError(t, l.Close())
		damage(dir)
		_, err := journal.PlanRepair(dir, ignoreRecord)
		assert.ErrorIs(t, err, journal.ErrUnrepairable, name)
	}
}

func TestInterruptedRepairCanBeRepeated(t *testing.T) {
	for seed := range 100 {
		dir := createClosedSample(t).SimulatePowerLoss(newRNG(seed))
		file, err := dir.Open("00000002.log")
		require.NoError(t, err)
		require.NoError(t, file.Truncate([]int64{10, 60}[seed%2]))
		require.NoError(t, file.Sync())
		remainingOperations := seed / 10
		dir.CrashWhen(func(string, string) bool { remainingOperations--; return remainingOperations < 0 })
		if err := planRepair(t, dir).Apply(); err != nil {
			require.ErrorIs(t, err, crashfs.ErrCrashed)
		}
		dir = dir.SimulatePowerLoss(newRNG(seed))
		require.NoError(t, planRepair(t, dir).Apply())
		assert.Equal(t, sampleRecords[:1], recoverRecords(t, dir))
	}
}

func TestRestoreReplacesAStaleCheckpoint(t *testing.T) {
	dir, l := createSampleLog(t)
	data := createBackup(t, l)
	require.NoError(t, l.Close())
	for _, name := range []string{"00000002.snapshot", "00000002.log", "00000003.log"} {
		require.NoError(t, dir.Remove(name))
	}
	require.NoError(t, journal.Restore(dir, "backup", bytes.NewReader(data), ignoreRecord))
	assert.Equal(t, sampleRecords, recoverRecords(t, dir))
}
