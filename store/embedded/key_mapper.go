package embedded

import (
	"strings"
	"time"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/internal/hashtag"
	"github.com/tollboard/tollboard/store"
)

// mapServiceKey is the store's [keyspace.ServiceKeyMapper]. Limiter state has
// its own area, and keys are partitioned by hash tag, as on Valkey Cluster.
func mapServiceKey(key string) (keyspace.Area, string) {
	if strings.HasPrefix(key, store.Prefix+store.Usage+":") {
		return keyspace.UsageArea, hashtag.GetTag(key)
	}
	return keyspace.RecordArea, hashtag.GetTag(key)
}

// newKeyspace returns an empty keyspace for loading files outside a [Store].
func newKeyspace() *keyspace.Keyspace {
	space := keyspace.New(time.Now)
	space.SetServiceKeyMapper(mapServiceKey)
	return space
}
