package embedded

import (
	"context"
	"hash/maphash"
	"strings"
	"sync/atomic"

	"github.com/tollboard/tollboard/engine/keyspace"
)

// Limiter memory is divided by dynamic thresholds, as a network switch divides
// its buffer: an account may grow while it is smaller than a multiple of the
// free memory. The largest account is therefore stopped first, and always leaves
// memory for the smaller ones.
const (
	// newKeyFactor stops new keys when one account holds 3/4 of the share.
	newKeyFactor = 3
	// existingKeyFactor lets its existing sorted sets grow on to 8/9.
	existingKeyFactor = 8
	// recordDivisor bounds all idempotency records by a fraction of the cap.
	recordDivisor = 8
)

// usageAccounts attributes limiter memory to its owners, by the form of a key:
//
//	tb:u:{KEY}:POLICY:ID             that limit of that policy
//	tb:u:{KEY}::ID                   all inline limits together
//	tb:u:{KEY}:POLICY:id:REQUEST_ID  KEY, and the total of idempotency records
//
// Accounts are indexed by a seeded hash, so their number is fixed. Two that
// collide are stopped earlier, never later.
type usageAccounts struct {
	seed        maphash.Seed
	sizes       [1 << 16]atomic.Int64
	recordBytes atomic.Int64
}

func newUsageAccounts() *usageAccounts { return &usageAccounts{seed: maphash.MakeSeed()} }

func (a *usageAccounts) findAccount(key string) (size *atomic.Int64, isRecord bool) {
	tagged, owner, _ := strings.Cut(key, "}")
	policy, id, _ := strings.Cut(strings.TrimPrefix(owner, ":"), ":")
	if isRecord = strings.HasPrefix(id, "id:"); isRecord {
		owner = tagged
	} else if policy == "" {
		owner = ""
	}
	return &a.sizes[maphash.String(a.seed, owner)%uint64(len(a.sizes))], isRecord
}

func (a *usageAccounts) addBytes(key string, delta int) {
	size, isRecord := a.findAccount(key)
	size.Add(int64(delta))
	if isRecord {
		a.recordBytes.Add(int64(delta))
	}
}

// HasCapacity implements [store.Store].
func (s *Store) HasCapacity(usageKey string) bool {
	if s.accounts == nil {
		return true
	}
	space := s.engine.Keyspace()
	account, isRecord := s.accounts.findAccount(usageKey)
	size, free := account.Load(), space.FreeUsageBytes()
	if isRecord {
		total := s.accounts.recordBytes.Load()
		if total < newKeyFactor*free && size < space.MaxMemory()/recordDivisor-total {
			return true
		}
	} else if size < newKeyFactor*free {
		return true
	}

	var existing keyspace.Type
	space.RunServiceTx([]string{usageKey}, func(tx *keyspace.Tx) { existing = tx.Type(usageKey) })
	if existing == keyspace.SortedSet {
		return size < existingKeyFactor*free
	}
	return existing == keyspace.String // Its size is constant.
}

// ScanUsage implements [store.Store].
func (s *Store) ScanUsage(ctx context.Context, visit func(keys []string) error) error {
	return s.engine.Keyspace().ScanUsage(func(keys []string) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(keys)
	})
}
