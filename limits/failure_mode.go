package limits

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/store"
)

// outageRetryAfter is the RetryAfter of a [DenyAll] decision.
const outageRetryAfter = time.Second

// handleStoreError decides a group after the store has returned cause, or returns an
// error. A full store can still be read, so an exhausted quota still denies.
func (r *request) handleStoreError(ctx context.Context, group []*evaluation, cause error) error {
	if errors.Is(cause, apierror.Full) {
		if _, err := r.peekSlots(ctx, splitBySlot(group)); err == nil && slices.ContainsFunc(group, (*evaluation).isDenied) {
			return nil
		}
	}
	return r.applyFailureMode(ctx, group, cause)
}

func (e *evaluation) isDenied() bool { return !e.Allowed }

// applyFailureMode decides evaluations of one group by each policy's [FailureMode], or
// returns cause. An evaluation that the store has already denied stays denied.
func (r *request) applyFailureMode(ctx context.Context, evaluations []*evaluation, cause error) error {
	outage := ctx.Err() == nil && (errors.Is(cause, store.ErrUnavailable) || errors.Is(cause, apierror.Full))
	shadow := evaluations[0].Shadow // An error in a shadow check must not fail the request.
	if !outage && !shadow {
		return cause
	}
	var local []*evaluation
	for _, s := range evaluations {
		if s.isDenied() {
			continue
		}
		s.Degraded, s.Remaining, s.ResetAfter = true, s.quota.GetCapacity(), 0
		switch s.policy.definition.OnStoreError {
		case AllowAll:
		case DenyAll:
			s.Allowed, s.Remaining, s.ResetAfter, s.RetryAfter = false, 0, outageRetryAfter, outageRetryAfter
		case CountLocally:
			local = append(local, s)
		}
	}
	switch {
	case len(local) == 0:
		return nil
	case r.fallback != nil:
		for _, s := range local {
			s.isLocal, s.carriedUsage = true, r.lastUsage.getUsage(s.usageKey, r.store.Now())
		}
		cause = r.consumeQuota(ctx, r.fallback, local, r.isAdmitted())
	}
	if shadow || !r.isAdmitted() {
		return nil
	}
	return cause
}
