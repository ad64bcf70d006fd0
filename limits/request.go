package limits

import (
	"cmp"
	"slices"
	"strconv"
	"sync"

	"github.com/tollboard/tollboard/store"
)

// operation is what a request does with its usage.
type operation int

const (
	operationDecide operation = iota
	operationAdjust           // Also applies to a blocked key.
	operationReset            // Also applies to a blocked or unlimited key.
)

// evaluation is one limit applied to one key.
type evaluation struct {
	Status
	policy *PreparedPolicy
	// storedKey is Key as it may be stored and listed: masked, if it is a credential.
	storedKey string
	// usageKey is empty if an override has decided the evaluation without the store.
	usageKey string
	slot     int
	cost     int64
	// mergedInto is an earlier evaluation with the same usageKey, whose cost includes this
	// one's.
	mergedInto *evaluation
	// leaseID tags the entries that are added to a log, if they must be removable.
	leaseID int64
	// chargedAt is the store's time of a charge that may have to be rolled back.
	chargedAt int64
	charged   bool
	// isLocal marks an evaluation that the fallback store counted, on top of carried.
	isLocal      bool
	carriedUsage carriedUsage
	// overflowed marks an evaluation whose cost went to the overflow table.
	overflowed bool
}

// getAtomicGroup identifies the evaluations that are charged atomically: 0 for all
// enforced ones, and a separate group for each shadow check.
func (e *evaluation) getAtomicGroup() int {
	if e.Shadow {
		return 1 + e.Check
	}
	return 0
}

// request is the state of one call to the limiter. Requests are pooled, so that a
// decision allocates little more than its key.
type request struct {
	*Limiter
	evaluations []evaluation
	// pending lists the evaluations that need the store, sorted by atomic group and slot.
	pending []*evaluation
	// leaseID is zero until getLeaseID assigns it.
	leaseID int64
	// work counts towards MaxRequestWork.
	work int64
	// keyMoves lists usage that may still be stored under a clear credential.
	keyMoves []keyMove
	// keys and args are buffers for the request's store calls.
	keys, args []string
}

var requestPool = sync.Pool{New: func() any { return new(request) }}

func (r *request) returnToPool() {
	*r = request{evaluations: r.evaluations[:0], pending: r.pending[:0], keys: r.keys[:0], args: r.args[:0]}
	requestPool.Put(r)
}

// buildRequest validates the checks and expands them into evaluations. The caller must
// call returnToPool on the result.
func (l *Limiter) buildRequest(checks []Check, op operation) (*request, error) {
	if len(checks) < 1 || len(checks) > MaxChecks {
		return nil, newInvalidError("checks: length must be between 1 and %d, got %d", MaxChecks, len(checks))
	}
	r := requestPool.Get().(*request)
	r.Limiter = l
	for i := range checks {
		if err := r.addCheck(i, &checks[i], op); err != nil {
			if len(checks) > 1 {
				err = prefixFieldPath(err, "checks[%d]", i)
			}
			return nil, err
		}
		if err := ValidateWork("checks", r.work, MaxRequestWork); err != nil {
			return nil, err
		}
	}
	for i := range r.evaluations {
		if e := &r.evaluations[i]; e.usageKey != "" {
			r.pending = append(r.pending, e)
		}
	}
	if len(checks) > 1 { // The evaluations of one check share a group and a slot.
		return r, r.mergeAndSortEvaluations()
	}
	return r, nil
}

func (r *request) addCheck(index int, c *Check, op operation) error {
	if err := c.validateFields(); err != nil {
		return err
	}
	policy, quotas, err := r.resolvePolicy(c)
	if err != nil {
		return err
	}
	storedKey, migration := r.maskedPolicies.getStoredKey(policy.name, c.Key)
	e := evaluation{policy: policy, storedKey: storedKey, cost: c.getCost(),
		Check: index, Key: c.Key, Policy: policy.name, Allowed: true, Shadow: policy.definition.Shadow}
	if len(quotas) == 0 {
		e.setBlocked(Never)
	} else if policy != r.inline && r.overrides.Len() > 0 {
		quotas = r.applyOverride(&e, quotas, op)
	}
	if len(quotas) == 0 {
		r.evaluations, r.work = append(r.evaluations, e), r.work+LimitWork
	}
	for _, q := range quotas {
		if e.cost = c.getCost(); op != operationDecide && q.Algorithm == Concurrency {
			e.cost = 0 // Refunds and charges do not affect leases.
		}
		if err := q.ValidateCost(e.cost); err != nil {
			return err
		}
		e.quota, e.Limit, e.usageKey = q, q.Limit.Limit, q.buildUsageKey(policy.name, storedKey)
		r.evaluations, r.work = append(r.evaluations, e), r.work+q.GetWork(e.cost)
		if migration != nil {
			r.keyMoves = append(r.keyMoves, keyMove{q.buildUsageKey(migration.formerName, c.Key), e.usageKey})
		}
	}
	return nil
}

// resolvePolicy finds a check's policy, and its limits before any override.
func (r *request) resolvePolicy(c *Check) (policy *PreparedPolicy, quotas []*quota, err error) {
	switch inline := c.Limit != (Limit{}); {
	case c.Prepared != nil:
		return c.Prepared, c.Prepared.quotas, nil
	case inline && c.Policy != "":
		return nil, nil, newInvalidError("policy: is mutually exclusive with limit and window")
	case inline:
		quotas, err = r.inlineQuotas.getQuotas(c.Limit)
		return r.inline, quotas, err
	case c.Policy == "":
		return nil, nil, newInvalidError("policy: is required, unless a limit and window are given")
	}
	if policy, err = r.lookupPolicy(c.Policy); err != nil {
		return nil, nil, err
	}
	return policy, policy.quotas, nil
}

// applyOverride returns the limits that apply to the evaluation's key. For a blocked or
// unlimited key it decides the evaluation and returns nil.
func (r *request) applyOverride(e *evaluation, quotas []*quota, op operation) []*quota {
	entry, ok := r.lookupOverride(e.Policy, e.Key)
	switch o := entry.Value; {
	case !ok:
	case o.quotas != nil:
		return o.quotas
	case o.Plan != "":
		if plan, err := r.lookupPolicy(o.Plan); err == nil {
			return plan.quotas
		}
	case o.Unlimited && op != operationReset:
		e.Unlimited = true
		return nil
	case o.Blocked && op == operationDecide:
		e.setBlocked(Never)
		if !entry.Expires.IsZero() {
			e.setBlocked(millisToDuration(max(1, entry.Expires.UnixMilli()-r.store.Now().UnixMilli())))
		}
		return nil
	}
	return quotas
}

// mergeAndSortEvaluations merges pending evaluations with the same usageKey, so that
// their costs are summed, and sorts the result by atomic group and slot.
func (r *request) mergeAndSortEvaluations() error {
	for _, e := range r.pending {
		e.slot = r.store.Slot(e.usageKey)
	}
	slices.SortStableFunc(r.pending, func(a, b *evaluation) int { return cmp.Compare(a.usageKey, b.usageKey) })
	distinct := r.pending[:0]
	for _, e := range r.pending {
		if len(distinct) == 0 || distinct[len(distinct)-1].usageKey != e.usageKey {
			distinct = append(distinct, e)
			continue
		}
		e.mergedInto = distinct[len(distinct)-1]
		e.mergedInto.cost += e.cost
		if e.quota.Limit != e.mergedInto.quota.Limit {
			return newInvalidError("checks[%d]: shares its key, algorithm and window with checks[%d], so it must have the same limit or another key", e.Check, e.mergedInto.Check)
		}
		if err := e.quota.ValidateCost(e.mergedInto.cost); err != nil {
			return prefixFieldPath(err, "checks[%d]", e.Check)
		}
	}
	r.pending = distinct
	slices.SortFunc(r.pending, func(a, b *evaluation) int {
		return cmp.Or(cmp.Compare(a.getAtomicGroup(), b.getAtomicGroup()), cmp.Compare(a.slot, b.slot))
	})
	return nil
}

// splitByKey splits evaluations into runs for which getKey returns the same value.
func splitByKey(evaluations []*evaluation, getKey func(*evaluation) int) (split [][]*evaluation) {
	for len(evaluations) > 0 {
		n := 1
		for n < len(evaluations) && getKey(evaluations[n]) == getKey(evaluations[0]) {
			n++
		}
		split, evaluations = append(split, evaluations[:n]), evaluations[n:]
	}
	return split
}

func splitBySlot(evaluations []*evaluation) [][]*evaluation {
	return splitByKey(evaluations, func(e *evaluation) int { return e.slot })
}

// buildCall returns a call of script with the keys and arguments of evaluations of one
// slot, followed by extra.
func (r *request) buildCall(s store.Store, script *store.Script, evaluations []*evaluation, extra ...string) store.Call {
	keys, args, noSync := len(r.keys), len(r.args), true
	for _, e := range evaluations {
		r.keys = append(r.keys, e.usageKey)
		r.args = append(r.args, e.quota.implementation.name, e.quota.getPackedRule(s, e.leaseID), strconv.FormatInt(e.cost, 10))
		noSync = noSync && !e.policy.definition.Durable
	}
	r.args = append(r.args, extra...)
	return store.Call{Script: script, Keys: slices.Clip(r.keys[keys:]), Args: slices.Clip(r.args[args:]), NoSync: noSync}
}
