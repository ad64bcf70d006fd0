package keyspace

import (
	"encoding/binary"
	"runtime"
	"slices"

	"github.com/tollboard/tollboard/engine/internal/dict"
)

// PrefetchLen is the number of keys that one prefetch should have at most.
const PrefetchLen = dict.PrefetchLen

// Prefetch loads the CPU cache for lookups of keys in the selected database.
func (tx *Tx) Prefetch(keys []string) {
	const minObjectCount = 512
	if tx.db.keys.Prefetch(keys); tx.db.objects.Cap() >= minObjectCount {
		var databases [PrefetchLen]*database
		for i := range keys {
			databases[i] = tx.db
		}
		prefetchValues(databases[:len(keys)], keys)
	}
}

// PrefetchServiceKeys is [Tx.Prefetch] for service keys in any partitions, ahead of
// the transactions that will use them.
func (k *Keyspace) PrefetchServiceKeys(keys []string) {
	var (
		indexes   [PrefetchLen]int
		databases [PrefetchLen]*database
		tables    [PrefetchLen]*dict.Dict
	)
	for i, key := range keys {
		indexes[i] = k.getPartitionIndex(key)
		databases[i] = k.partitions[indexes[i]].dbs[0]
		tables[i] = &databases[i].keys
	}
	// Acquiring a lock waits for earlier loads, so all are acquired first.
	slices.Sort(indexes[:len(keys)])
	k.runTx(slices.Compact(indexes[:len(keys)]), func(tx *Tx) {
		tx.NoSync = true
		dict.PrefetchEach(tables[:len(keys)], keys)
		prefetchValues(databases[:len(keys)], keys)
	})
}

// prefetchValues loads the value of each key in its database. Each loop follows one
// pointer from key to value for all keys, so that cache misses overlap.
func prefetchValues(databases []*database, keys []string) {
	slots, objects := make([]*object, 0, PrefetchLen), make([]object, 0, PrefetchLen)
	for i, db := range databases {
		// An object's number ends its record.
		if record, ok := db.keys.Get(keys[i]); ok && record[0]&(flagInteger|flagEmbedded) == 0 {
			slots = append(slots, db.objects.At(binary.LittleEndian.Uint32(record[len(record)-4:])))
		}
	}
	for _, slot := range slots {
		objects = append(objects, *slot)
	}
	members := 0
	for _, o := range objects {
		members += o.Len()
	}
	runtime.KeepAlive(members)
	for _, o := range objects {
		o.Warm()
	}
}

// PrefetchMembers does the same for members of the collection at key, if any.
func (tx *Tx) PrefetchMembers(key string, members []string) {
	if value, ok := tx.findEntry(tx.resolveKey(key)).object.(interface{ Prefetch(members []string) }); ok {
		value.Prefetch(members)
	}
}
