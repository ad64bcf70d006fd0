package limits

import (
	"hash/maphash"
	"sync"
	"time"
)

// carriedUsage is usage that the primary store last reported. It counts against
// a limit in the fallback store until its ttl has passed.
type carriedUsage struct {
	amount int64
	ttl    time.Duration
}

// usageCache holds the last usage that the primary store reported for each
// key. Its size is fixed: a full set evicts the key that has used the smallest
// fraction of its limit, so a flood of new keys does not evict an exhausted quota.
type usageCache struct {
	sets [1 << 15]struct {
		sync.Mutex
		entries [4]usageEntry
	}
}

type usageEntry struct {
	keyHash  uint64
	amount   int64
	expiry   int64 // Unix milliseconds
	fraction float64
}

// recordUsage stores the status of an evaluation that the primary store has evaluated.
func (c *usageCache) recordUsage(e *evaluation, now time.Time) {
	capacity := e.quota.GetCapacity()
	next := usageEntry{keyHash: maphash.String(hashSeed, e.usageKey), amount: capacity - e.Remaining, expiry: now.Add(e.ResetAfter).UnixMilli()}
	next.fraction = float64(next.amount) / float64(capacity)

	set := &c.sets[next.keyHash%uint64(len(c.sets))]
	set.Lock()
	defer set.Unlock()
	victim := &set.entries[0]
	for i := range set.entries {
		entry := &set.entries[i]
		if entry.keyHash == next.keyHash {
			*entry = next
			return
		}
		if entry.expiry <= now.UnixMilli() {
			entry.fraction = 0
		}
		if entry.fraction < victim.fraction {
			victim = entry
		}
	}
	if victim.fraction <= next.fraction {
		*victim = next
	}
}

// getUsage returns what remains of a key's last recorded usage.
func (c *usageCache) getUsage(usageKey string, now time.Time) carriedUsage {
	keyHash := maphash.String(hashSeed, usageKey)
	set := &c.sets[keyHash%uint64(len(c.sets))]
	set.Lock()
	defer set.Unlock()
	for _, entry := range set.entries {
		if entry.keyHash == keyHash && entry.expiry > now.UnixMilli() {
			return carriedUsage{entry.amount, millisToDuration(entry.expiry - now.UnixMilli())}
		}
	}
	return carriedUsage{}
}

// subtractUsage lowers a key's recorded usage by the permits of a released lease.
func (c *usageCache) subtractUsage(usageKey string, amount int64) {
	keyHash := maphash.String(hashSeed, usageKey)
	set := &c.sets[keyHash%uint64(len(c.sets))]
	set.Lock()
	defer set.Unlock()
	for i := range set.entries {
		if entry := &set.entries[i]; entry.keyHash == keyHash {
			entry.amount = max(0, entry.amount-amount)
		}
	}
}

// cacheUsage records the evaluations that the primary store decided, if there is a
// fallback store that could need them.
func (r *request) cacheUsage(evaluations []*evaluation) {
	if r.lastUsage == nil {
		return
	}
	now := r.store.Now()
	for _, e := range evaluations {
		if !e.Degraded {
			r.lastUsage.recordUsage(e, now)
		}
	}
}
