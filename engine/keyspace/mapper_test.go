package keyspace_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/internal/hashtag"
)

const usagePrefix = "usage:"

// newKeyspace returns a keyspace that maps keys with usagePrefix to UsageArea.
func newKeyspace(now func() time.Time) *keyspace.Keyspace {
	k := keyspace.New(now)
	k.SetServiceKeyMapper(func(key string) (keyspace.Area, string) {
		if strings.HasPrefix(key, usagePrefix) {
			return keyspace.UsageArea, hashtag.GetTag(key)
		}
		return keyspace.RecordArea, hashtag.GetTag(key)
	})
	return k
}

func TestReplayAssignsAreasWithTheCurrentMapper(t *testing.T) {
	const key = usagePrefix + "{a}"
	unmapped, log := keyspace.New(time.Now), newInMemoryLog()
	unmapped.SetLog(log)
	unmapped.RunServiceTx([]string{key}, func(tx *keyspace.Tx) { tx.SetString(key, "v", 0) })
	assert.Zero(t, unmapped.UsedBytes(keyspace.UsageArea))

	mapped := newKeyspace(time.Now)
	require.NoError(t, mapped.Replay(log.records[0]))
	assert.Positive(t, mapped.UsedBytes(keyspace.UsageArea))
	assert.Zero(t, mapped.UsedBytes(keyspace.RecordArea))
	mapped.RunServiceTx([]string{key}, func(tx *keyspace.Tx) { assert.True(t, tx.Exists(key)) })
}
