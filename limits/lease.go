package limits

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/tollboard/tollboard/limits/lua"
	"github.com/tollboard/tollboard/store"
)

// Lease identifies permits in one or more [Concurrency] limits. It is self-contained,
// so any node can release or renew it. It is the base64url encoding of varints and
// length-prefixed strings: the lease ID, then for each limit its flags, window in
// milliseconds, cost, policy and key.
type Lease string

// The flags of a lease's limit.
const (
	leaseFlagLocal = 1 << iota // in the fallback store
	leaseFlagDurable
)

// Lease IDs come from a range that is large enough to prevent guessing and collisions,
// excludes the small sequence numbers of ordinary hits, and is exact in Lua.
const (
	minLeaseID   = 1 << 32
	leaseIDRange = 1 << 52
)

func (r *request) getLeaseID() int64 {
	if r.leaseID == 0 {
		r.leaseID = minLeaseID + rand.Int64N(leaseIDRange)
	}
	return r.leaseID
}

// encodeLease returns the lease for the permits that the request acquired, or "" if
// there are none.
func (r *request) encodeLease() Lease {
	data := binary.AppendVarint(make([]byte, 0, 96), r.leaseID)
	empty := len(data)
	for _, e := range r.pending {
		if !e.charged || e.overflowed || e.quota.Algorithm != Concurrency {
			continue
		}
		var flags int64
		if e.isLocal {
			flags |= leaseFlagLocal
		}
		if e.policy.definition.Durable {
			flags |= leaseFlagDurable
		}
		for _, n := range [...]int64{flags, e.quota.Window.toMillis(), e.cost} {
			data = binary.AppendVarint(data, n)
		}
		for _, text := range [...]string{e.Policy, e.storedKey} {
			data = append(binary.AppendVarint(data, int64(len(text))), text...)
		}
	}
	if len(data) == empty {
		return ""
	}
	return Lease(base64.RawURLEncoding.AppendEncode(make([]byte, 0, 128), data))
}

// leaseReader decodes a lease. After an error its methods return zero values.
type leaseReader struct {
	rest      []byte
	isInvalid bool
}

func (r *leaseReader) readInt(minValue, maxValue int64) int64 {
	n, size := binary.Varint(r.rest)
	if r.isInvalid = r.isInvalid || size <= 0 || n < minValue || n > maxValue; r.isInvalid {
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *leaseReader) readString() string {
	n := r.readInt(0, int64(len(r.rest)))
	if r.isInvalid = r.isInvalid || n > int64(len(r.rest)); r.isInvalid {
		return ""
	}
	text := string(r.rest[:n])
	r.rest = r.rest[n:]
	return text
}

// decodeEvaluations returns one evaluation for each limit in which the lease holds
// permits.
func (lease Lease) decodeEvaluations() ([]*evaluation, error) {
	data, err := base64.RawURLEncoding.DecodeString(string(lease))
	r := leaseReader{rest: data, isInvalid: err != nil}
	number := r.readInt(minLeaseID, minLeaseID+leaseIDRange)
	var evaluations []*evaluation
	var work int64
	for len(evaluations) == 0 || len(r.rest) > 0 {
		flags, window, cost := r.readInt(0, leaseFlagLocal|leaseFlagDurable), r.readInt(1, MaxWindow.toMillis()), r.readInt(1, MaxLogCost)
		policy, key := r.readString(), r.readString()
		q, err := newQuota(Limit{Limit: MaxLogLimit, Window: Window(millisToDuration(window)), Algorithm: Concurrency})
		if work += LimitWork + cost; r.isInvalid || err != nil || work > MaxRequestWork {
			return nil, newInvalidError("lease: must be the unmodified lease of a decision")
		}
		evaluations = append(evaluations, &evaluation{
			Policy: policy, Key: key, quota: q,
			isLocal:  flags&leaseFlagLocal != 0,
			policy:   &PreparedPolicy{definition: Policy{Durable: flags&leaseFlagDurable != 0}},
			usageKey: q.buildUsageKey(policy, key), cost: cost, leaseID: number,
		})
	}
	return evaluations, nil
}

// ListPolicies returns the policy of each limit in which the lease holds permits, with
// "" for an inline limit. It returns [ErrInvalidRequest] for a malformed lease.
func (lease Lease) ListPolicies() (names []string, err error) {
	evaluations, err := lease.decodeEvaluations()
	for _, e := range evaluations {
		names = append(names, e.Policy)
	}
	return names, err
}

// Release frees a lease's permits, and reports whether it still held any.
func (l *Limiter) Release(ctx context.Context, lease Lease) (held bool, err error) {
	evaluations, err := l.runLeaseScript(ctx, lua.Release, lease)
	for _, e := range evaluations {
		held = held || e.charged
		if e.charged && !e.isLocal && l.lastUsage != nil {
			l.lastUsage.subtractUsage(e.usageKey, e.cost)
		}
	}
	return held, err
}

// Renew restarts a lease's window, and returns the time until it expires. If it has
// been released or any of its permits has expired, Renew releases the others and
// returns [ErrLeaseNotFound].
func (l *Limiter) Renew(ctx context.Context, lease Lease) (time.Duration, error) {
	evaluations, err := l.runLeaseScript(ctx, lua.Renew, lease)
	if err != nil {
		return 0, err
	}
	shortest := MaxWindow
	for _, e := range evaluations {
		if !e.charged {
			// The remaining permits would block a new lease. If Release fails, they expire.
			_, _ = l.Release(ctx, lease)
			return 0, ErrLeaseNotFound.Errorf("lease: has expired or been released; acquire a new one")
		}
		shortest = min(shortest, e.quota.Window)
	}
	return time.Duration(shortest), nil
}

// runLeaseScript runs script on each limit of a lease, and sets charged on those in
// which it still held permits.
func (l *Limiter) runLeaseScript(ctx context.Context, script *store.Script, lease Lease) ([]*evaluation, error) {
	evaluations, err := lease.decodeEvaluations()
	if err != nil {
		return nil, err
	}
	r := request{Limiter: l}
	for i, e := range evaluations {
		leaseStore := l.store
		if e.isLocal {
			leaseStore = l.fallback
		}
		if leaseStore == nil {
			continue
		}
		response, err := leaseStore.Run(ctx, r.buildCall(leaseStore, script, evaluations[i:i+1]))
		if err != nil {
			return nil, err
		}
		e.charged = response.Int > 0
	}
	return evaluations, nil
}
