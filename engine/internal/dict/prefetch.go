package dict

import (
	"hash/maphash"
	"runtime"

	"github.com/tollboard/tollboard/engine/internal/cpucache"
)

// PrefetchLen is approximately the number of concurrent memory loads that a CPU supports.
const PrefetchLen = 16

// Prefetch loads the buckets of up to PrefetchLen keys into the CPU cache. A lookup in a
// large table has two dependent cache misses, for the span and then for the bucket; Prefetch
// overlaps the misses of all keys.
func (d *Dict) Prefetch(keys []string) {
	const minPrefetchSize = 1 << 20
	if d.Size() < minPrefetchSize {
		return
	}
	var dicts [PrefetchLen]*Dict
	for i := range keys {
		dicts[i] = d
	}
	PrefetchEach(dicts[:len(keys)], keys)
}

// PrefetchEach is [Dict.Prefetch] for keys that each have their own Dict.
func PrefetchEach(dicts []*Dict, keys []string) {
	var (
		hashes  [PrefetchLen]uint64
		buckets [PrefetchLen]bucket
		sum     byte
	)
	for i, d := range dicts {
		if d.count > 0 {
			hashes[i] = maphash.String(d.seed, keys[i])
		}
	}
	for i, d := range dicts {
		if d.count > 0 {
			buckets[i] = d.selectTable(hashes[i]).getBucket(hashes[i])
		}
	}
	for _, b := range buckets[:len(keys)] {
		if last := len(b) - 1; last >= 0 {
			sum += b[0] + b[min(cpucache.LineSize, last)] + b[min(2*cpucache.LineSize, last)]
		}
	}
	runtime.KeepAlive(sum)
}
