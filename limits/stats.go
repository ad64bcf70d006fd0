package limits

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// PolicyStats counts one policy's checks on this node since it started. It excludes
// peeks, and checks within their limits in a request that another check denied.
type PolicyStats struct {
	// Policy is "default" for inline limits.
	Policy  string `json:"policy"`
	Allowed int64  `json:"allowed"`
	Denied  int64  `json:"denied"`
	// ShadowDenied counts the checks that a shadow policy would have denied.
	ShadowDenied int64 `json:"shadow_denied"`
	// Degraded counts those, of any outcome, that the policy's [FailureMode] or the
	// overflow table decided.
	Degraded int64 `json:"degraded"`
}

// LimitedKey is a key that this node has recently denied, or would have denied without
// shadow mode.
type LimitedKey struct {
	// Policy is "default" for inline limits.
	Policy string `json:"policy"`
	Key    string `json:"key"`
	// Denied counts from when the key last entered the list.
	Denied int64     `json:"denied"`
	Last   time.Time `json:"last_denied_at"`
}

type policyCounters struct{ allowed, denied, shadowDenied, degraded atomic.Int64 }

type stats struct {
	counters sync.Map // policy → *policyCounters
	limited  [128]topKeySet
}

func (s *stats) getCounters(policy string) *policyCounters {
	t, _ := s.counters.LoadOrStore(policy, new(policyCounters))
	return t.(*policyCounters)
}

// recordStats records the outcome of each check.
func (r *request) recordStats(admitted bool) {
	for i := 0; i < len(r.evaluations); {
		first, withinLimit := &r.evaluations[i], true
		for ; i < len(r.evaluations) && r.evaluations[i].Check == first.Check; i++ {
			withinLimit = withinLimit && r.evaluations[i].Allowed
		}
		t := first.policy.counters
		switch {
		case first.cost == 0:
			continue
		case withinLimit && admitted:
			t.allowed.Add(1)
		case !withinLimit && first.Shadow:
			t.shadowDenied.Add(1)
		case !withinLimit:
			t.denied.Add(1)
		}
		if first.Degraded {
			t.degraded.Add(1)
		}
		if !withinLimit {
			set := &r.stats.limited[maphash.String(hashSeed, first.storedKey)%uint64(len(r.stats.limited))]
			set.recordDenial(cmp.Or(first.Policy, inlineName), first.storedKey, r.store.Now())
		}
	}
}

// GetStats returns the counts of each policy, ordered by name.
func (l *Limiter) GetStats() (all []PolicyStats) {
	for name, value := range l.stats.counters.Range {
		t := value.(*policyCounters)
		all = append(all, PolicyStats{name.(string), t.allowed.Load(), t.denied.Load(), t.shadowDenied.Load(), t.degraded.Load()})
	}
	slices.SortFunc(all, func(a, b PolicyStats) int { return cmp.Compare(a.Policy, b.Policy) })
	return all
}

// ListMostLimited returns up to n of the keys denied in the last ten minutes, the
// most denied first. A key that is denied rarely may be missing.
func (l *Limiter) ListMostLimited(n int) (keys []LimitedKey) {
	now := l.store.Now()
	for i := range l.stats.limited {
		set := &l.stats.limited[i]
		set.Lock()
		for _, slot := range set.entries {
			if slot.isRecent(now) {
				slot.Last = slot.Last.UTC()
				keys = append(keys, slot.LimitedKey)
			}
		}
		set.Unlock()
	}
	slices.SortFunc(keys, func(a, b LimitedKey) int {
		return cmp.Or(cmp.Compare(b.Denied, a.Denied), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Policy, b.Policy))
	})
	return keys[:max(0, min(n, len(keys)))]
}

// topKeySet tracks the most denied of the keys that hash to it. A key without an entry
// decrements the lowest weight, and replaces that entry once its weight is exhausted.
// Many distinct keys therefore neither grow the set nor evict a frequently denied key.
type topKeySet struct {
	sync.Mutex
	entries [4]topKeyEntry
}

type topKeyEntry struct {
	LimitedKey
	weight int64
}

func (p *topKeyEntry) isRecent(now time.Time) bool {
	return p.Denied > 0 && now.Sub(p.Last).Abs() < 10*time.Minute
}

func (s *topKeySet) recordDenial(policy, key string, now time.Time) {
	s.Lock()
	defer s.Unlock()
	for i := range s.entries {
		if p := &s.entries[i]; p.Key == key && p.Policy == policy && p.isRecent(now) {
			p.Denied, p.weight, p.Last = p.Denied+1, p.weight+1, now
			return
		}
	}
	lightest := &s.entries[0]
	for i := range s.entries {
		p := &s.entries[i]
		if !p.isRecent(now) {
			p.weight = 0
		}
		if p.weight < lightest.weight {
			lightest = p
		}
	}
	if lightest.weight--; lightest.weight < 0 {
		*lightest = topKeyEntry{LimitedKey{policy, strings.Clone(key), 1, now}, 1}
	}
}
