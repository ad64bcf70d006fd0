package limits

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/limits/lua"
	"github.com/tollboard/tollboard/store"
)

// Charge records a cost that is known only after the request, and may exceed the limit.
// The decision reports whether a cost of one would now be allowed. [Concurrency] limits
// are unchanged.
//
// A non-empty requestID makes the charge idempotent: repeated for the same key within
// 24 hours, it applies once and returns the first response. Using it for a different
// request returns [ErrRequestIDReused].
func (l *Limiter) Charge(ctx context.Context, requestID string, checks ...Check) (Decision, error) {
	return l.adjustUsage(ctx, requestID, checks, 1)
}

// Refund subtracts a cost from the usage, but not below zero. It is otherwise like
// [Limiter.Charge].
func (l *Limiter) Refund(ctx context.Context, requestID string, checks ...Check) (Decision, error) {
	return l.adjustUsage(ctx, requestID, checks, -1)
}

func (l *Limiter) adjustUsage(ctx context.Context, requestID string, checks []Check, sign int64) (Decision, error) {
	if requestID != "" {
		if err := validateKey("request_id", requestID); err != nil {
			return Decision{}, err
		}
	}
	r, err := l.buildRequest(checks, operationAdjust)
	if err != nil {
		return Decision{}, err
	}
	defer r.returnToPool()
	concurrencyCount := 0
	for _, e := range r.pending {
		if e.cost *= sign; e.quota.Algorithm == Concurrency {
			concurrencyCount++
		}
	}
	if concurrencyCount > 0 && concurrencyCount == len(r.pending) {
		return Decision{}, newInvalidError("algorithm: concurrency has no cost to refund or charge; release the lease instead")
	}
	if requestID == "" || len(r.pending) == 0 {
		return r.runAdjustment(ctx, lua.Adjust, lua.OverflowAdjust, nil)
	}
	return r.adjustOnce(ctx, &idempotencyRecord{requestID, hashAdjustment(checks, sign)})
}

// idempotencyRecord identifies an adjustment that must be applied once.
type idempotencyRecord struct{ requestID, digest string }

// getKey returns where the record of a slot's evaluations is stored: with their first check.
func (record *idempotencyRecord) getKey(evaluations []*evaluation) string {
	first := findFirstStep(evaluations)
	return store.Key(store.Usage, first.storedKey, first.Policy, "id", record.requestID)
}

func findFirstStep(evaluations []*evaluation) *evaluation {
	return slices.MinFunc(evaluations, func(a, b *evaluation) int { return cmp.Compare(a.Check, b.Check) })
}

// adjustOnce applies the request unless its record exists. A record that the
// store has no capacity for goes to the record cache.
func (r *request) adjustOnce(ctx context.Context, record *idempotencyRecord) (Decision, error) {
	for _, part := range splitBySlot(r.pending) {
		first := findFirstStep(part)
		if _, migration := r.maskedPolicies.getStoredKey(first.Policy, first.Key); migration != nil {
			r.keyMoves = append(r.keyMoves, keyMove{store.Key(store.Usage, first.Key, migration.formerName, "id", record.requestID), record.getKey(part)})
		}
	}
	key, now := record.getKey(r.pending), r.store.Now()
	hasCapacity, isReplay := r.store.HasCapacity(key), false
	slot := r.records.lockSlot(key, !hasCapacity)
	if slot != nil {
		defer slot.Unlock()
		var sameRequest bool
		if isReplay, sameRequest = slot.matchRecord(key, record.digest, now); isReplay && !sameRequest {
			return Decision{}, ErrRequestIDReused
		}
	}
	if hasCapacity && !isReplay {
		return r.runAdjustment(ctx, lua.Adjust, lua.OverflowAdjust, record)
	}

	if isReplay {
		for _, e := range r.pending {
			e.cost = 0
		}
	}
	decision, err := r.runAdjustment(ctx, lua.Adjust, lua.OverflowAdjust, nil)
	if err != nil {
		return Decision{}, err
	}
	if !isReplay {
		slot.setRecord(key, record.digest, now)
		r.store.recordOverflow(overflowOwner{findFirstStep(r.pending).Policy, recordBand}, now.Add(time.Minute).UnixMilli(),
			"memory for idempotency records is full: keeping only recent request ids")
	}
	decision.Degraded = true
	return decision, nil
}

// hashAdjustment returns the digest that an idempotency record stores to identify its
// request.
func hashAdjustment(checks []Check, sign int64) string {
	hash := sha256.New()
	for _, c := range checks {
		l := c.Limit
		fmt.Fprintf(hash, "%q %q %d %d %d %q %d %q\n", c.Key, c.Policy, sign*c.getCost(), l.Limit, l.Window, l.Algorithm, l.Burst, l.Timezone)
	}
	return string(hash.Sum(nil)[:16])
}

// Reset deletes the usage of the checks' limits, including leases.
func (l *Limiter) Reset(ctx context.Context, checks ...Check) (Decision, error) {
	r, err := l.buildRequest(checks, operationReset)
	if err != nil {
		return Decision{}, err
	}
	defer r.returnToPool()
	return r.runAdjustment(ctx, lua.Reset, lua.OverflowReset, nil)
}

// runAdjustment runs script on the pending evaluations of each slot, or overflowScript if they need
// it, and builds the decision. It starts with the slot of the first check, so that
// a reused request id is rejected before anything changes. record may be nil.
func (r *request) runAdjustment(ctx context.Context, script, overflowScript *store.Script, record *idempotencyRecord) (Decision, error) {
	if err := r.moveKeys(ctx, r.keyMoves...); err != nil {
		return Decision{}, err
	}
	first := r.evaluations[0].slot
	slices.SortFunc(r.pending, func(a, b *evaluation) int { return cmp.Compare(a.slot^first, b.slot^first) })
	for _, part := range splitBySlot(r.pending) {
		call := r.buildCall(r.store, script, part)
		if record != nil {
			call.Keys, call.Args = append(call.Keys, record.getKey(part)), append(call.Args, record.digest)
		}
		var results reply.Value
		var err error
		if r.store.needsOverflow(part) {
			call.Script = overflowScript
			results, err = r.store.runWithOverflow(ctx, call, part)
		} else {
			results, err = r.store.Run(ctx, call)
		}
		if err != nil {
			return Decision{}, err
		}
		if results.Kind == reply.KindNull {
			return Decision{}, ErrRequestIDReused
		}
		for i, e := range part {
			e.parseResult(&results.Items[i])
		}
		r.cacheUsage(part)
	}
	return r.buildDecision(), nil
}
