package engine_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/reply"
)

// errorRecorder is a Writer that keeps nothing but the last error.
type errorRecorder struct {
	reply.BufferedWriter
	last string
}

func (w *errorRecorder) Error(text string) { w.last = text }
func (*errorRecorder) Int(int64)           {}
func (*errorRecorder) Array(int)           {}
func (*errorRecorder) BulkBytes([]byte)    {}

func TestCommonSortedSetCommandsDoNotAllocate(t *testing.T) {
	const (
		inPlace = "ZADD z 7.5 @;ZADD z GT CH 8.5 @;ZINCRBY z -1 @;ZSCORE z @;ZREVRANK z @;ZCARD z;ZCOUNT z 0 9;ZLEXCOUNT z - [@;" +
			"ZRANGE z 0 9 WITHSCORES;ZREVRANGEBYSCORE z +inf (3 LIMIT 2 5"
		// A large set's hash table is repacked periodically, so it may allocate for these.
		addAndRemove = ";ZREMRANGEBYSCORE z (7 (8;ZADD z -1 @;ZPOPMIN z;ZADD z -1 @;ZREM z @"
	)
	for size, lines := range map[int]string{50: inPlace + addAndRemove, 1000: inPlace} {
		var out errorRecorder
		session := engine.New(time.Now).NewSession(&out, engine.Client{})
		for i := range size {
			session.Do([]string{"ZADD", "z", strconv.Itoa(i), strconv.Itoa(i)})
		}
		var calls [][]string
		for line := range strings.SplitSeq(lines, ";") {
			calls = append(calls, strings.Fields(strings.Replace(line, "@", strings.Repeat("m", 50), 1)))
		}
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			for _, args := range calls {
				session.Do(args)
			}
		}), "%d members", size)
		require.Empty(t, out.last)
	}
}
