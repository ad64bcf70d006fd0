package limits

import (
	"hash/maphash"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/internal/calendar"
	"github.com/tollboard/tollboard/store"
)

// quota is a validated limit with its precomputed script arguments and header.
type quota struct {
	Limit
	implementation *implementation
	// id names the algorithm and the window, to which usage belongs: "w1m".
	id string
	// header is what follows the name in RateLimit-Policy: ";q=100;w=60".
	header string
	// overflowBand is the window's index in overflowBands.
	overflowBand int

	rule   string // unless the window is a calendar period
	zone   *time.Location
	period atomic.Pointer[periodRule]
}

// periodRule is the rule of a calendar window during one period.
type periodRule struct {
	calendar.Period
	rule string
}

func newQuota(limit Limit) (*quota, error) {
	limit = limit.withDefaults()
	if err := limit.validateFields(); err != nil {
		return nil, err
	}
	zone, err := calendar.LoadZone(limit.Timezone)
	if err != nil {
		return nil, newInvalidError("timezone: %w", err)
	}
	algorithm := algorithms[limit.Algorithm]
	q := &quota{
		Limit: limit, implementation: algorithm.implementation, zone: zone, overflowBand: getOverflowBand(limit.Window),
		id:     algorithm.letter + limit.Window.String(),
		header: ";q=" + strconv.FormatInt(limit.Limit, 10),
	}
	if limit.Window > 0 {
		q.header += ";w=" + strconv.FormatInt(roundUpToSeconds(time.Duration(limit.Window)), 10)
		// Each algorithm reads only the fields that it needs. A log reads a zero burst as no
		// lease ID, and a fixed window reads the zeros as the window that ends at the epoch.
		q.rule = packNumbers(limit.Limit, limit.Window.toMillis(), limit.Burst, 0, 0)
	}
	return q, nil
}

func newQuotas(limits []Limit) ([]*quota, error) {
	quotas := make([]*quota, 0, len(limits))
	for i, limit := range limits {
		q, err := newQuota(limit)
		if err != nil {
			return nil, prefixFieldPath(err, "limits[%d]", i)
		}
		if duplicateIndex := slices.IndexFunc(quotas, func(other *quota) bool { return other.id == q.id }); duplicateIndex >= 0 {
			return nil, newInvalidError("limits[%d]: has the algorithm and window of limits[%d]; remove the higher of the two", i, duplicateIndex)
		}
		quotas = append(quotas, q)
	}
	return quotas, nil
}

// buildUsageKey returns the store key that holds a key's usage of this quota under a
// policy.
func (q *quota) buildUsageKey(policy, key string) string {
	return store.Key(store.Usage, key, policy, q.id)
}

// getPackedRule returns the packed arguments of the algorithm's script. lease is a
// lease ID, or zero.
func (q *quota) getPackedRule(s store.Store, lease int64) string {
	switch {
	case lease != 0:
		return packNumbers(q.Limit.Limit, q.Window.toMillis(), lease)
	case q.Window > 0:
		return q.rule
	}
	now, current := s.Now(), q.period.Load()
	if current == nil || !current.Contains(now) {
		p := calendarUnits[q.Window].GetPeriod(now, q.zone)
		following := p.Add(1).End.Sub(p.End)
		current = &periodRule{p, packNumbers(q.Limit.Limit, following.Milliseconds(), p.Start.UnixMilli(), p.End.UnixMilli(), p.Number())}
		q.period.Store(current)
	}
	return current.rule
}

// quotaCache caches the result of newQuota for inline limits. Their number is
// unbounded, so the cache is direct-mapped: an entry evicts the previous one in its
// slot.
type quotaCache [1024]atomic.Pointer[cachedQuota]

type cachedQuota struct {
	requested Limit
	quotas    [1]*quota
}

func (c *quotaCache) getQuotas(limit Limit) ([]*quota, error) {
	slot := &c[maphash.Comparable(hashSeed, limit)%uint64(len(c))]
	cached := slot.Load()
	if cached == nil || cached.requested != limit {
		q, err := newQuota(limit)
		if err != nil {
			return nil, err
		}
		cached = &cachedQuota{limit, [1]*quota{q}}
		slot.Store(cached)
	}
	return cached.quotas[:], nil
}
