package limits

import (
	"cmp"
	"context"
	"hash/maphash"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/catalog"
)

// hashSeed indexes the fixed-size tables. It is random, so that a client cannot
// choose keys that collide.
var hashSeed = maphash.MakeSeed()

// Options are the optional settings of a [Limiter].
type Options struct {
	// Fallback counts for policies with [CountLocally] while the store cannot be
	// reached. Without one, their checks return the store's error.
	Fallback store.Store
	// OverflowBytes is the size of the overflow table, which counts the keys that
	// the store has no capacity for. It is at least [DefaultOverflowBytes].
	OverflowBytes int64
	// OnKeysMasked is called after credentials that were stored in clear text have
	// been deleted, so that the store can remove them from its files.
	OnKeysMasked func()
	// Logger receives warnings. The default is [slog.Default].
	Logger *slog.Logger
}

// Limiter makes decisions. It is safe for concurrent use.
type Limiter struct {
	store, fallback *backend
	// lastUsage is nil without a fallback.
	lastUsage *usageCache
	records   recordCache

	maskedPolicies maskedPolicies
	stopBackground context.CancelFunc
	background     sync.WaitGroup

	config    atomic.Pointer[compiledConfig]
	policies  *catalog.Table[*PreparedPolicy]
	overrides *catalog.Table[*compiledOverride]

	// inline is the policy of limits given in [Check.Limit].
	inline       *PreparedPolicy
	inlineQuotas quotaCache
	stats        stats
}

// New returns a limiter that keeps its usage, policies and overrides in a store.
func New(ctx context.Context, s store.Store, options Options) (*Limiter, error) {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	l := &Limiter{store: newBackend(s, options)}
	if options.Fallback != nil {
		l.fallback, l.lastUsage = newBackend(options.Fallback, options), new(usageCache)
	}
	l.config.Store(new(compiledConfig))
	l.inline = &PreparedPolicy{definition: Policy{OnStoreError: CountLocally}, counters: l.stats.getCounters(inlineName)}

	var err error
	l.policies, err = catalog.Open(ctx, s, "policies", catalog.Options[*PreparedPolicy]{Decode: l.decodePolicy, Logger: options.Logger})
	if err != nil {
		return nil, err
	}
	l.overrides, err = catalog.Open(ctx, s, "overrides", catalog.Options[*compiledOverride]{Decode: decodeOverride, Logger: options.Logger})
	if err != nil {
		l.policies.Close()
		return nil, err
	}
	if err := l.maskedPolicies.openTable(ctx, s, options.Logger); err != nil {
		l.policies.Close()
		l.overrides.Close()
		return nil, err
	}
	ctx, l.stopBackground = context.WithCancel(context.WithoutCancel(ctx))
	l.background.Go(func() { l.runKeyMigrations(ctx, options) })
	return l, nil
}

// Close stops the limiter's background work. It does not close the stores.
func (l *Limiter) Close() {
	l.stopBackground()
	l.background.Wait()
	l.maskedPolicies.migrated.Close()
	l.policies.Close()
	l.overrides.Close()
}

// Allow decides a request. If every check is within all of its limits, all are charged;
// otherwise none is. It returns [ErrInvalidRequest], [ErrPolicyNotFound], or a store
// error that no [FailureMode] handles.
func (l *Limiter) Allow(ctx context.Context, checks ...Check) (Decision, error) {
	r, err := l.buildRequest(checks, operationDecide)
	if err != nil {
		return Decision{}, err
	}
	defer r.returnToPool()
	if err := r.evaluateAll(ctx); err != nil {
		return Decision{}, err
	}
	return r.finishDecision(), nil
}

// BatchResult is the result of one request in a batch.
type BatchResult struct {
	Decision
	// Err is the store's error, if no [FailureMode] could decide the request.
	Err error
}

// AllowBatch decides independent requests in order, and pipelines their store calls
// where possible. If one is invalid, it returns an error and charges none.
func (l *Limiter) AllowBatch(ctx context.Context, batch [][]Check) ([]BatchResult, error) {
	requests := make([]*request, 0, len(batch))
	defer func() {
		for _, r := range requests {
			r.returnToPool()
		}
	}()
	var work int64
	for i, checks := range batch {
		r, err := l.buildRequest(checks, operationDecide)
		if err != nil {
			return nil, prefixFieldPath(err, "requests[%d]", i)
		}
		requests = append(requests, r)
		work += r.work
		if err := ValidateWork("requests", work, MaxBatchWork); err != nil {
			return nil, err
		}
	}

	results := make([]BatchResult, 0, len(batch))
	record := func(r *request, err error) {
		if err != nil {
			results = append(results, BatchResult{Err: err})
		} else {
			results = append(results, BatchResult{Decision: r.finishDecision()})
		}
	}
	calls := make([]store.Call, 0, len(batch))
	for rest := requests; len(rest) > 0; {
		calls, work = calls[:0], 0
		for _, r := range rest {
			if work += r.work; work > maxPipelinedWork || !r.isSingleCall() {
				break
			}
			calls = append(calls, r.buildConsumeCall(l.store, r.pending, r.isAdmitted()))
		}
		if len(calls) == 0 {
			record(rest[0], rest[0].evaluateAll(ctx))
			rest = rest[1:]
			continue
		}
		for i, result := range l.store.RunBatch(ctx, calls) {
			record(rest[i], rest[i].finishSingleCall(ctx, result))
		}
		rest = rest[len(calls):]
	}
	return results, nil
}
