package keyspace

import (
	"fmt"
	"hash/maphash"

	"github.com/tollboard/tollboard/internal/hashtag"
)

// ServiceKeyMapper returns the area of a service key, which is RecordArea or
// UsageArea, and its tag. Keys with the same area and tag share a partition.
//
// If key has a hash tag, the results must not depend on the text after it. Logs
// store neither result, but keys that were renamed to each other must still
// share an area and a tag when the log is replayed.
type ServiceKeyMapper func(key string) (area Area, tag string)

// SetServiceKeyMapper replaces the default mapper, which assigns every service
// key to RecordArea and uses its hash tag. Call it before any transaction or
// [Keyspace.Replay].
func (k *Keyspace) SetServiceKeyMapper(mapper ServiceKeyMapper) { k.mapServiceKey = mapper }

func mapByHashTag(key string) (Area, string) { return RecordArea, hashtag.GetTag(key) }

// keyGroup identifies service keys that share a partition in every process.
type keyGroup struct {
	area Area
	tag  string
}

func (k *Keyspace) getKeyGroup(serviceKey string) keyGroup {
	area, tag := k.mapServiceKey(serviceKey)
	return keyGroup{area, tag}
}

func (k *Keyspace) getPartitionIndex(serviceKey string) int {
	area, tag := k.mapServiceKey(serviceKey)
	index := 1 + int(maphash.String(k.seed, tag)%partitionsPerArea)
	if area == UsageArea {
		index += partitionsPerArea
	}
	return index
}

// enforceDeclaredKeys wraps fn so that access outside the groups of keys panics.
// Without it, such an access may silently use the wrong partition.
func (k *Keyspace) enforceDeclaredKeys(keys []string, fn func(*Tx)) func(*Tx) {
	groups := make(map[keyGroup]bool)
	for _, key := range keys {
		groups[k.getKeyGroup(key)] = true
	}
	return func(tx *Tx) {
		tx.declaredGroups = groups
		defer func() { tx.declaredGroups = nil }()
		fn(tx)
	}
}

func (tx *Tx) assertKeyDeclared(key string) {
	if tx.declaredGroups != nil && !tx.declaredGroups[tx.space.getKeyGroup(key)] {
		panicUndeclaredKey(key)
	}
}

func panicUndeclaredKey(key string) {
	panic(fmt.Sprintf("keyspace: key %q is outside the hash tags that the transaction declared", key))
}
