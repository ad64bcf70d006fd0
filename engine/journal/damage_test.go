package journal_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/engine/journal/crashfs"
)

const batchHeaderSize = 28

var sampleRecords = []string{"in the snapshot", "first", "second", "third", "last"}

// createSampleLog returns a log with a snapshot and two segments.
func createSampleLog(t testing.TB) (*crashfs.Dir, *journal.Log) {
	dir := crashfs.New()
	l, _ := openLog(t, dir, newOptions())
	require.NoError(t, writeSnapshot(l, sampleRecords[0]))
	commitRecords(t, l, sampleRecords[1:3]...)
	require.ErrorIs(t, l.Snapshot(func(s *journal.Snapshot) error { s.Cut(); return io.EOF }), io.EOF)
	commitRecords(t, l, sampleRecords[3:]...)
	return dir, l
}

func readFile(t *testing.T, dir journal.Dir, name string) []byte {
	file, err := dir.Open(name)
	require.NoError(t, err)
	data, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<30))
	require.NoError(t, err)
	return data
}

func overwriteFile(t *testing.T, dir journal.Dir, name string, data []byte) {
	file, err := dir.Create(name)
	require.NoError(t, err)
	_, err = file.WriteAt(data, 0)
	require.NoError(t, err)
}

func flipBit(data []byte, offset int) []byte {
	data = bytes.Clone(data)
	data[offset] ^= 0x10
	return data
}

func ignoreRecord([]byte) error { return nil }

func TestOpenRejectsEveryFlippedByte(t *testing.T) {
	dir, l := createSampleLog(t)
	require.NoError(t, l.Close())
	for _, name := range []string{"00000002.snapshot", "00000002.log", "00000003.log"} {
		original := readFile(t, dir, name)
		for offset := range original {
			overwriteFile(t, dir, name, flipBit(original, offset))
			_, err := journal.Open(dir, newOptions(), ignoreRecord)
			damage, ok := errors.AsType[*journal.DamageError](err)
			require.True(t, ok, "%s at %d: %v", name, offset, err)
			assert.Equal(t, name, damage.File)
			assert.LessOrEqual(t, damage.Offset, int64(offset))
			assert.Less(t, int64(offset)-damage.Offset, int64(2*batchHeaderSize))
			require.Equal(t, flipBit(original, offset), readFile(t, dir, name))
		}
		overwriteFile(t, dir, name, original)
	}
	assert.Equal(t, sampleRecords, recoverRecords(t, dir))
}

func TestDamagedLastRecordOfIdleLogIsNotATornWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, _ := createSampleLog(t)
		time.Sleep(time.Second)
		dir = dir.SimulateKill()
		data := readFile(t, dir, "00000003.log")
		data = flipBit(data, bytes.Index(data, []byte("last")))
		overwriteFile(t, dir, "00000003.log", data)
		_, err := journal.Open(dir, newOptions(), ignoreRecord)
		require.True(t, journal.IsDamage(err), err)

		require.NoError(t, planRepair(t, dir).Apply())
		assert.Equal(t, sampleRecords[:4], recoverRecords(t, dir))
	})
}

func TestOpenRejectsMissingFiles(t *testing.T) {
	for _, names := range [][]string{{"00000002.snapshot"}, {"00000002.log"}, {"00000003.log"}, {"00000002.log", "00000003.log"}} {
		dir, l := createSampleLog(t)
		require.NoError(t, l.Close())
		for _, name := range names {
			require.NoError(t, dir.Remove(name))
		}
		_, err := journal.Open(dir, newOptions(), ignoreRecord)
		assert.ErrorContains(t, err, names[0])
		assert.ErrorContains(t, err, "missing")
	}
}

func TestOpenRejectsNewerFormatVersion(t *testing.T) {
	dir, l := createSampleLog(t)
	require.NoError(t, l.Close())
	data := readFile(t, dir, "00000002.snapshot")
	binary.LittleEndian.PutUint32(data[8:], 7)
	binary.LittleEndian.PutUint32(data[20:], crc32.Checksum(data[:20], crc32.MakeTable(crc32.Castagnoli)))
	overwriteFile(t, dir, "00000002.snapshot", data)
	_, err := journal.Open(dir, newOptions(), ignoreRecord)
	assert.ErrorContains(t, err, "format version 7")
}

func TestRestore(t *testing.T) {
	source, l := createSampleLog(t)
	data := createBackup(t, l)
	restore := func(dir journal.Dir, data []byte) error {
		return journal.Restore(dir, "backup", bytes.NewReader(data), ignoreRecord)
	}

	dir := crashfs.New()
	for i := range data {
		require.ErrorContains(t, restore(dir, data[:i]), "backup is damaged at offset")
		require.ErrorContains(t, restore(dir, flipBit(data, i)), "backup is damaged at offset")
	}
	require.ErrorContains(t, restore(dir, append(bytes.Clone(data), 0)), "bytes follow the end")
	require.ErrorContains(t, restore(dir, readFile(t, source, "00000002.snapshot")), "not a backup")
	require.Zero(t, dir.GetUsedBytes())

	require.NoError(t, restore(dir, data))
	require.ErrorIs(t, restore(dir, data), journal.ErrNotEmpty)
	assert.Equal(t, sampleRecords, recoverRecords(t, dir.SimulatePowerLoss(newRNG(0))))
}

func TestBackupOutlivesTheFilesItWasTakenFrom(t *testing.T) {
	_, l := createSampleLog(t)
	b, err := l.Backup()
	require.NoError(t, err)
	defer b.Close()
	commitRecords(t, l, "too late")
	require.NoError(t, writeSnapshot(l, "newer"))

	var out bytes.Buffer
	_, err = b.WriteTo(&out)
	require.NoError(t, err)
	var records []string
	require.NoError(t, journal.ReadBackup("backup", &out, collectRecords(&records)))
	assert.Equal(t, sampleRecords, records)
}

func FuzzReadBackup(f *testing.F) {
	_, l := createSampleLog(f)
	f.Add(createBackup(f, l))
	f.Fuzz(func(t *testing.T, data []byte) {
		var records []string
		if journal.ReadBackup("backup", bytes.NewReader(data), collectRecords(&records)) == nil {
			assert.Equal(t, sampleRecords, records)
		}
	})
}

func createBackup(t testing.TB, l *journal.Log) []byte {
	t.Helper()
	b, err := l.Backup()
	require.NoError(t, err)
	defer b.Close()
	var out bytes.Buffer
	n, err := b.WriteTo(&out)
	require.NoError(t, err)
	require.Equal(t, b.Size(), n)
	require.Len(t, out.Bytes(), int(n))
	return out.Bytes()
}

func readBackupRecords(t *testing.T, l *journal.Log) (records []string) {
	t.Helper()
	require.NoError(t, journal.ReadBackup("backup", bytes.NewReader(createBackup(t, l)), collectRecords(&records)))
	return records
}
