package limits

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"
)

// recordTTL is how long an idempotency record lasts, as in lua/adjust.lua.
const recordTTL = 24 * time.Hour

// recordBand is the [overflowOwner] band under which a policy's idempotency
// records are reported. It has no cells.
const recordBand = -1

// recordCache holds the most recent idempotency records that the store had no
// capacity for. Each has one slot, chosen by its hash, and evicts the previous one.
type recordCache struct {
	slots atomic.Pointer[[1 << 16]recordSlot] // nil until first needed
}

type recordSlot struct {
	sync.Mutex
	keyHash, digestHash uint64
	expiry              int64 // Unix milliseconds
}

// lockSlot returns the locked slot of a record's key, or nil if the cache is
// unused and allocate is false.
func (c *recordCache) lockSlot(key string, allocate bool) *recordSlot {
	if c.slots.Load() == nil {
		if !allocate {
			return nil
		}
		c.slots.CompareAndSwap(nil, new([1 << 16]recordSlot))
	}
	slots := c.slots.Load()
	slot := &slots[maphash.String(hashSeed, key)%uint64(len(slots))]
	slot.Lock()
	return slot
}

// matchRecord reports whether the slot holds the record, and if so whether it has
// the same request digest.
func (s *recordSlot) matchRecord(key, digest string, now time.Time) (found, sameRequest bool) {
	return s.keyHash == maphash.String(hashSeed, key) && s.expiry > now.UnixMilli(), s.digestHash == maphash.String(hashSeed, digest)
}

func (s *recordSlot) setRecord(key, digest string, now time.Time) {
	s.keyHash, s.digestHash, s.expiry = maphash.String(hashSeed, key), maphash.String(hashSeed, digest), now.Add(recordTTL).UnixMilli()
}
