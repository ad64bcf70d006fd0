package journal_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/journal"
)

func BenchmarkAppend(b *testing.B) {
	l, record := openLogOnDisk(b), make([]byte, 120)
	for b.Loop() {
		l.Append(record)
	}
}

func BenchmarkCommit64Writers(b *testing.B) {
	l, record := openLogOnDisk(b), make([]byte, 120)
	b.SetParallelism(64 / runtime.GOMAXPROCS(0))
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			assert.NoError(b, l.Wait(l.Append(record)))
		}
	})
}

func openLogOnDisk(b *testing.B) *journal.Log {
	dir, err := journal.OpenDir(b.TempDir())
	require.NoError(b, err)
	l, _ := openLog(b, dir, journal.Options{Logger: newOptions().Logger})
	return l
}
