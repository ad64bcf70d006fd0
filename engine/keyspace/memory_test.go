package keyspace_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/engine/keyspace"
)

func TestMemoryLimitIsSharedBetweenAreas(t *testing.T) {
	const limit, tolerance = 1 << 20, 8 << 10
	write := func(k *keyspace.Keyspace, key string, grows bool) (err error) {
		k.RunServiceTx([]string{key}, func(tx *keyspace.Tx) {
			if err = tx.CheckWriteAllowed(grows); err == nil {
				tx.SetString(key, strings.Repeat("x", 1000), 0)
			}
		})
		return err
	}
	fill := func(k *keyspace.Keyspace, prefix string, area keyspace.Area, upTo int64) (err error) {
		for i := 0; err == nil && k.UsedBytes(area) < upTo; i++ {
			err = write(k, prefix+strconv.Itoa(i), true)
		}
		return err
	}

	for _, c := range []struct{ scores, share int64 }{{0, limit / 2}, {limit / 4, limit / 2}, {limit * 5 / 8, limit / 4}, {limit * 13 / 16, limit / 8}} {
		k := newKeyspace(time.Now)
		k.SetMaxMemory(limit)
		assert.NoError(t, fill(k, "record:old:", keyspace.RecordArea, c.scores))

		assert.InDelta(t, c.share, k.FreeUsageBytes(), tolerance)
		assert.NoError(t, fill(k, usagePrefix, keyspace.UsageArea, c.share))
		assert.LessOrEqual(t, k.FreeUsageBytes(), int64(limit/32))
		assert.NoError(t, write(k, "record:score", true), "a full UsageArea leaves capacity for records")

		assert.ErrorIs(t, fill(k, "record:new:", keyspace.RecordArea, limit), keyspace.ErrOutOfMemory)
		assert.InDelta(t, limit, k.UsedBytes(keyspace.RecordArea)+k.UsedBytes(keyspace.UsageArea), tolerance)
		assert.NoError(t, write(k, usagePrefix+"0", true), "existing usage keys remain writable")
		assert.NoError(t, write(k, "record:score", false), "deletions are allowed")
	}
}
