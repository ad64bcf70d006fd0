package limits

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"hash/maphash"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

// DefaultOverflowBytes is the default and minimum of [Options.OverflowBytes].
const DefaultOverflowBytes = 10 << 20

// overflowBands holds the longest window of each band of the overflow table.
// Windows of very different lengths never share a cell, because the longer one
// would keep the shorter one's usage from expiring.
var overflowBands = [...]time.Duration{10 * time.Second, 5 * time.Minute, 2 * time.Hour, 48 * time.Hour, time.Duration(MaxWindow)}

func getOverflowBand(window Window) int {
	length := time.Duration(window)
	if window == Day {
		length = 24 * time.Hour
	} else if window < 0 {
		length = time.Duration(MaxWindow)
	}
	band, _ := slices.BinarySearch(overflowBands[:], length)
	return band
}

// overflowCell is the four packed numbers of a cell in lua/overflow.lua.
type overflowCell [32]byte

// overflowOwner identifies a policy's part in one band of the table.
type overflowOwner struct {
	policy string
	band   int
}

// backend is a store and the overflow table for the usage that it has no capacity
// for. The table only holds bytes: lua/overflow.lua does all counting.
type backend struct {
	store.Store
	logger *slog.Logger

	cellsPerBand int
	bands        [len(overflowBands)]func() []overflowCell // allocated on first use
	cellLocks    [1024]sync.Mutex

	// expiries maps an overflowOwner to the *atomic.Int64 Unix milliseconds at
	// which its usage has left the table. It is empty until hasOverflowed is set.
	expiries      sync.Map
	hasOverflowed atomic.Bool
}

func newBackend(s store.Store, options Options) *backend {
	b := &backend{Store: s, logger: options.Logger}
	b.cellsPerBand = int(max(options.OverflowBytes, DefaultOverflowBytes)) / len(b.bands) / len(overflowCell{})
	for i := range b.bands {
		b.bands[i] = sync.OnceValue(func() []overflowCell { return make([]overflowCell, b.cellsPerBand) })
	}
	return b
}

// needsOverflow reports whether any evaluation has usage outside the store, or cannot
// be stored.
func (b *backend) needsOverflow(evaluations []*evaluation) bool {
	return slices.ContainsFunc(evaluations, func(e *evaluation) bool {
		return e.carriedUsage.amount > 0 || b.isOverflowing(e) || !b.HasCapacity(e.usageKey)
	})
}

// isOverflowing reports whether the table may hold usage of the evaluation's limit.
func (b *backend) isOverflowing(e *evaluation) bool {
	if !b.hasOverflowed.Load() {
		return false
	}
	expiry, found := b.expiries.Load(overflowOwner{e.Policy, e.quota.overflowBand})
	return found && expiry.(*atomic.Int64).Load() > b.Now().UnixMilli()
}

// recordOverflow notes that owner has data outside the store until expiry, in
// Unix milliseconds. It logs message unless that was so within the last minute.
func (b *backend) recordOverflow(owner overflowOwner, expiry int64, message string) {
	value, _ := b.expiries.LoadOrStore(owner, new(atomic.Int64))
	b.hasOverflowed.Store(true)
	for latest := value.(*atomic.Int64); ; {
		previous := latest.Load()
		if previous >= expiry {
			return
		}
		if latest.CompareAndSwap(previous, expiry) {
			if previous < b.Now().Add(-time.Minute).UnixMilli() {
				b.logger.Warn(message, "policy", cmp.Or(owner.policy, inlineName))
			}
			return
		}
	}
}

// runWithOverflow runs a call that [request.buildCall] built for evaluations, whose script
// is one of those made from lua/overflow.lua, and returns the inner result.
func (b *backend) runWithOverflow(ctx context.Context, call store.Call, evaluations []*evaluation) (reply.Value, error) {
	var emptyCell overflowCell // for the limits that have never overflowed
	cells, inputs, cellNumbers := make([]*overflowCell, len(evaluations)), make([]string, len(evaluations)), map[*overflowCell]int64{}
	var locks []int
	for i, e := range evaluations {
		var canStore int64
		if b.HasCapacity(e.usageKey) {
			canStore = 1
		}
		if cells[i] = &emptyCell; canStore == 0 || b.isOverflowing(e) {
			index := int(maphash.String(hashSeed, e.usageKey) % uint64(b.cellsPerBand))
			cells[i], locks = &b.bands[e.quota.overflowBand]()[index], append(locks, index%len(b.cellLocks))
		}
		if cellNumbers[cells[i]] == 0 {
			cellNumbers[cells[i]] = int64(len(cellNumbers) + 1)
		}
		inputs[i] = packNumbers(cellNumbers[cells[i]], canStore, e.carriedUsage.amount, e.carriedUsage.ttl.Milliseconds())
	}
	slices.Sort(locks)
	for _, lock := range slices.Compact(locks) {
		b.cellLocks[lock].Lock()
		defer b.cellLocks[lock].Unlock()
	}

	for i, e := range evaluations {
		call.Args[3*i+1] += string(cells[i][:]) + inputs[i]
		call.Keys = append(call.Keys, getPrivateCellKey(e.usageKey))
	}
	result, err := b.Run(ctx, call)
	if err != nil {
		return result, err
	}
	for i, e := range evaluations {
		output := result.Items[1].Items[i].Text
		copy(cells[i][:], output)
		cellExpiry := unpackNumber(output, 5)
		e.Degraded, e.overflowed = e.Degraded || unpackNumber(output, 4) == 1, cellExpiry > 0
		if e.overflowed {
			b.recordOverflow(overflowOwner{e.Policy, e.quota.overflowBand}, cellExpiry,
				"limiter memory is full: counting in the overflow table")
		}
	}
	return result.Items[0], nil
}

// getPrivateCellKey returns where lua/overflow.lua keeps the usage that a stored
// key has outside its own state. It is short even if buildUsageKey is long.
func getPrivateCellKey(usageKey string) string {
	sum := sha256.Sum256([]byte(usageKey))
	return store.Key(store.Usage, base64.RawURLEncoding.EncodeToString(sum[:9]), "+", "cell")
}

// ListOverflowingPolicies returns, in order, the policies with usage or idempotency
// records that the store had no capacity for. Inline limits are "default".
func (l *Limiter) ListOverflowingPolicies() (names []string) {
	for _, b := range []*backend{l.store, l.fallback} {
		if b == nil {
			continue
		}
		for owner, expiry := range b.expiries.Range {
			if expiry.(*atomic.Int64).Load() > b.Now().UnixMilli() {
				names = append(names, cmp.Or(owner.(overflowOwner).policy, inlineName))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
