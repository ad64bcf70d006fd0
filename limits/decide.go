package limits

import (
	"context"
	"strconv"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/limits/lua"
	"github.com/tollboard/tollboard/store"
)

// evaluateAll decides every pending evaluation. Shadow checks come last, because they
// are charged only if the request is admitted.
func (r *request) evaluateAll(ctx context.Context) error {
	if r.isSingleCall() {
		value, err := r.store.Run(ctx, r.buildConsumeCall(r.store, r.pending, r.isAdmitted()))
		return r.finishSingleCall(ctx, store.Result{Value: value, Err: err})
	}
	moveErr := r.moveKeys(ctx, r.keyMoves...)
	for _, group := range splitByKey(r.pending, (*evaluation).getAtomicGroup) {
		err := moveErr
		if err == nil {
			err = r.consumeAcrossSlots(ctx, group)
		}
		if err != nil {
			err = r.handleStoreError(ctx, group, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isSingleCall reports whether one script call can decide all pending evaluations.
func (r *request) isSingleCall() bool {
	if len(r.pending) == 0 || len(r.keyMoves) > 0 {
		return false
	}
	first, last := r.pending[0], r.pending[len(r.pending)-1]
	return first.getAtomicGroup() == last.getAtomicGroup() && first.slot == last.slot && !r.store.needsOverflow(r.pending)
}

func (r *request) finishSingleCall(ctx context.Context, result store.Result) error {
	if result.Err != nil {
		return r.handleStoreError(ctx, r.pending, result.Err)
	}
	applyResponse(r.pending, result.Value, r.isAdmitted())
	return nil
}

// isAdmitted reports whether no enforced evaluation has denied the request so far.
func (r *request) isAdmitted() bool {
	for i := range r.evaluations {
		if e := &r.evaluations[i]; !e.Allowed && !e.Shadow {
			return false
		}
	}
	return true
}

// canUseAlgorithmScript reports whether the evaluations are a single charge, which the
// algorithm's dedicated script can decide.
func canUseAlgorithmScript(evaluations []*evaluation, charge bool) bool {
	return charge && len(evaluations) == 1 && evaluations[0].cost > 0
}

// buildConsumeCall returns the call that tests evaluations of one slot against their
// limits. If charge is set and all are within their limits, the call charges them.
func (r *request) buildConsumeCall(s store.Store, evaluations []*evaluation, charge bool) store.Call {
	r.assignLease(evaluations)
	switch {
	case !charge:
		return r.buildCall(s, lua.Peek, evaluations)
	case !canUseAlgorithmScript(evaluations, charge):
		return r.buildCall(s, lua.Decide, evaluations)
	}
	e := evaluations[0]
	r.keys, r.args = append(r.keys[:0], e.usageKey), append(r.args[:0], e.quota.getPackedRule(s, e.leaseID))
	if e.cost != 1 {
		r.args = append(r.args, strconv.FormatInt(e.cost, 10))
	}
	return store.Call{Script: e.quota.implementation.consumeScript, Keys: r.keys, Args: r.args, NoSync: !e.policy.definition.Durable}
}

func (r *request) assignLease(evaluations []*evaluation) {
	for _, e := range evaluations {
		if e.quota.Algorithm == Concurrency {
			e.leaseID = r.getLeaseID()
		}
	}
}

// applyResponse copies the response to a buildConsumeCall call into the evaluations.
func applyResponse(evaluations []*evaluation, response reply.Value, charge bool) {
	if canUseAlgorithmScript(evaluations, charge) {
		evaluations[0].parseResult(&response)
		evaluations[0].charged = evaluations[0].Allowed
		return
	}
	applyMultiResponse(evaluations, response, charge)
}

// applyMultiResponse copies the response of lua/decide.lua into the evaluations.
func applyMultiResponse(evaluations []*evaluation, response reply.Value, charge bool) {
	for i, e := range evaluations {
		e.parseResult(&response.Items[i+1])
		charge = charge && e.Allowed
	}
	for _, e := range evaluations {
		e.charged, e.chargedAt = charge && e.cost > 0, response.Items[0].Int
	}
}

func (r *request) consumeQuota(ctx context.Context, b *backend, evaluations []*evaluation, charge bool) error {
	if b.needsOverflow(evaluations) {
		return r.consumeWithOverflow(ctx, b, evaluations, charge)
	}
	response, err := b.Run(ctx, r.buildConsumeCall(b, evaluations, charge))
	if err == nil {
		applyResponse(evaluations, response, charge)
	}
	return err
}

func (r *request) consumeWithOverflow(ctx context.Context, b *backend, evaluations []*evaluation, charge bool) error {
	var extra []string
	if !charge {
		extra = []string{"peek"}
	}
	r.assignLease(evaluations)
	result, err := b.runWithOverflow(ctx, r.buildCall(b, lua.OverflowDecide, evaluations, extra...), evaluations)
	if err == nil {
		applyMultiResponse(evaluations, result, charge)
	}
	return err
}

// peekSlots reads the status of each slot's evaluations without charging them. If one
// slot fails, the responses of the others are still applied.
func (r *request) peekSlots(ctx context.Context, parts [][]*evaluation) (responses []store.Result, err error) {
	calls := make([]store.Call, len(parts))
	for i, part := range parts {
		calls[i] = r.buildConsumeCall(r.store, part, false)
		calls[i].NoSync = true
	}
	responses = r.store.RunBatch(ctx, calls)
	for i, part := range parts {
		if responses[i].Err == nil {
			applyMultiResponse(part, responses[i].Value, false)
			r.cacheUsage(part)
		} else {
			err = responses[i].Err
		}
	}
	return responses, err
}

// consumeAcrossSlots charges an atomic group whose keys may be in several cluster
// slots. It peeks at all slots, charges them in order, and rolls back if a concurrent
// request has consumed the quota in between. It can therefore briefly deny a request
// that is within its limits, but never admits one that exceeds them.
func (r *request) consumeAcrossSlots(ctx context.Context, group []*evaluation) error {
	parts := splitBySlot(group)
	if len(parts) == 1 {
		return r.consumeQuota(ctx, r.store, group, r.isAdmitted())
	}
	for _, e := range group {
		if e.quota.implementation == logImplementation { // A rollback then removes only this request's entries.
			e.leaseID = r.getLeaseID()
		}
	}
	responses, err := r.peekSlots(ctx, parts)
	if err != nil || !r.isAdmitted() {
		return err
	}
	for i, part := range parts {
		response, err := r.store.Run(ctx, r.buildCall(r.store, lua.Decide, part))
		if err == nil {
			applyMultiResponse(part, response, true)
		}
		if err != nil || !r.isAdmitted() {
			for j, done := range parts[:i] {
				r.rollBackCharge(ctx, done)
				applyMultiResponse(done, responses[j].Value, false)
			}
			return err
		}
	}
	return nil
}

// rollBackCharge reverts the charge of evaluations of one slot. If it fails the charge
// remains, which can only overcount.
func (r *request) rollBackCharge(ctx context.Context, evaluations []*evaluation) {
	at := strconv.FormatInt(evaluations[0].chargedAt, 10)
	_, _ = r.store.Run(context.WithoutCancel(ctx), r.buildCall(r.store, lua.Release, evaluations, at))
}
