package journal_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/engine/journal/crashfs"
)

// The log holds the numbers from 0 up, and a snapshot lists them again, so
// whatever is recovered must count from 0 to at least the last acknowledged.
func TestCrashesKeepAPrefixWithAllThatWasAcknowledged(t *testing.T) {
	for seed := range 300 {
		rng, dir, acknowledged := newRNG(seed), crashfs.New(), 0
		for range 10 {
			remainingOperations := rng.IntN(80)
			dir.CrashWhen(func(string, string) bool { remainingOperations--; return remainingOperations < 0 })
			o := newOptions()
			o.RelaxedSync = rng.IntN(4) == 0
			var records []string
			l, err := journal.Open(dir, o, collectRecords(&records))
			if err != nil {
				require.ErrorIs(t, err, crashfs.ErrCrashed, "seed %d", seed)
			} else {
				require.Equal(t, buildRecords(len(records)), append([]string{}, records...), "seed %d", seed)
				require.GreaterOrEqual(t, len(records), acknowledged, "seed %d", seed)
				acknowledged = len(records)
				if waited := runRandomOperations(rng, dir, l, len(records)); !o.RelaxedSync {
					acknowledged = waited
				}
			}
			if rng.IntN(3) == 0 {
				dir = dir.SimulateKill()
			} else {
				dir = dir.SimulatePowerLoss(rng)
			}
		}
	}
}

func buildRecords(n int) []string {
	records := make([]string, n)
	for i := range records {
		records[i] = fmt.Sprintf("%0*d", i%70, i)
	}
	return records
}

func runRandomOperations(rng *rand.Rand, dir *crashfs.Dir, l *journal.Log, n int) (acknowledged int) {
	defer l.Close()
	acknowledged = n
	write := func() {
		n++
		if position := l.Append([]byte(buildRecords(n)[n-1])); rng.IntN(2) == 0 && l.Wait(position) == nil {
			acknowledged = n
		}
	}
	for range 30 {
		switch rng.IntN(12) {
		case 0:
			dir.SetCapacity(dir.GetUsedBytes() + rng.Int64N(8*reserve))
		case 1:
			dir.SetCapacity(math.MaxInt64)
		case 2, 3:
			_ = l.Snapshot(func(s *journal.Snapshot) (err error) { // may fail in any way
				s.Cut()
				for _, record := range buildRecords(n) {
					err = errors.Join(err, s.Add([]byte(record)))
				}
				for range rng.IntN(4) {
					write()
				}
				if rng.IntN(4) == 0 {
					return io.ErrClosedPipe
				}
				return err
			})
		default:
			write()
		}
	}
	return acknowledged
}
