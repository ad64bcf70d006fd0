// Package envoy implements the decisions of Envoy's rate limit service, using the rule
// files of envoyproxy/ratelimit. Each descriptor that matches a rule becomes a
// [limits.Check].
package envoy

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	core "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/limits"
)

// Service decides Envoy's rate limit requests. It is safe for concurrent use.
type Service struct {
	limiter *limits.Limiter
	domains atomic.Pointer[map[string]*node]
}

// New returns a service without rules, which allows everything.
func New(limiter *limits.Limiter) *Service {
	s := &Service{limiter: limiter}
	s.domains.Store(new(map[string]*node))
	return s
}

// SetRules replaces the current rules, or returns an error and keeps them. Usage is
// kept.
func (s *Service) SetRules(rules *Rules) (err error) {
	domains := map[string]*node{}
	for name, descriptors := range rules.domains {
		if domains[name], err = s.newNode(rulePath{text: name, masked: name}, &descriptor{Descriptors: descriptors}); err != nil {
			return err
		}
	}
	s.domains.Store(&domains)
	return nil
}

// Authorizer decides which policies a caller may use.
type Authorizer interface {
	// RequirePolicy returns an error unless the caller may use the named policy.
	RequirePolicy(name string) error
}

// match is a descriptor's rule, or nil, and the key that it limits.
type match struct {
	*rule
	key string
}

// Decide charges all of a request's descriptors or none. It returns
// [limits.ErrInvalidRequest], the error of caller, or a store error.
func (s *Service) Decide(ctx context.Context, caller Authorizer, request *rls.RateLimitRequest) (*rls.RateLimitResponse, error) {
	matches, err := s.matchDescriptors(request)
	if err != nil {
		return nil, err
	}
	response := &rls.RateLimitResponse{OverallCode: rls.RateLimitResponse_OK}
	var charges, refunds checkList
	for i, m := range matches {
		status := &rls.RateLimitResponse_DescriptorStatus{Code: rls.RateLimitResponse_OK}
		response.Statuses = append(response.Statuses, status)
		switch d := request.GetDescriptors()[i]; {
		case m.rule == nil:
		case caller.RequirePolicy(m.policyName) != nil:
			return nil, caller.RequirePolicy(m.policyName)
		case m.policy == nil:
			status.LimitRemaining = math.MaxUint32
		case isReplaced(m.name, matches):
		case d.GetIsNegativeHits():
			refunds.addCheck(m, request, d, status)
		default:
			charges.addCheck(m, request, d, status)
		}
	}

	if len(refunds.checks) > 0 {
		decision, err := s.limiter.Refund(ctx, "", refunds.checks...)
		if err != nil {
			return nil, err
		}
		refunds.fillStatuses(&decision, false)
	}
	if len(charges.checks) > 0 {
		decision, err := s.limiter.Allow(ctx, charges.checks...)
		if err != nil {
			return nil, err
		}
		charges.fillStatuses(&decision, true)
		if !decision.Allowed {
			response.OverallCode = rls.RateLimitResponse_OVER_LIMIT
		}
		if !decision.Allowed || decision.Degraded {
			decision.VisitHeaders(nil, false, func(name string, value []byte) {
				if name == "Retry-After" || name == limits.DegradedHeader { // Envoy writes quota headers itself.
					response.ResponseHeadersToAdd = append(response.ResponseHeadersToAdd, &core.HeaderValue{Key: name, Value: string(value)})
				}
			})
		}
	}
	return response, nil
}

func (s *Service) matchDescriptors(request *rls.RateLimitRequest) ([]match, error) {
	descriptors := request.GetDescriptors()
	switch {
	case request.GetDomain() == "":
		return nil, apierror.ErrInvalidRequest.Errorf("domain: is required")
	case len(descriptors) < 1 || len(descriptors) > limits.MaxChecks:
		return nil, apierror.ErrInvalidRequest.Errorf("descriptors: length must be between 1 and %d, got %d", limits.MaxChecks, len(descriptors))
	}
	matches := make([]match, len(descriptors))
	domain := (*s.domains.Load())[request.GetDomain()]
	if domain == nil {
		return matches, nil
	}
	for i, d := range descriptors {
		if d.GetLimit() == nil || len(d.GetEntries()) == 0 {
			matches[i].rule, matches[i].key = domain.findRule(d.GetEntries())
			continue
		}
		var err error
		if matches[i], err = s.matchLimitOverride(request.GetDomain(), d); err != nil {
			return nil, fmt.Errorf("descriptors[%d].limit.%w", i, err)
		}
	}
	return matches, nil
}

// matchLimitOverride builds a rule from the limit field of a descriptor.
func (s *Service) matchLimitOverride(domain string, d *common.RateLimitDescriptor) (match, error) {
	var key keyBuilder
	path := rulePath{text: domain, masked: domain}
	for _, entry := range d.GetEntries() {
		path.hasCredential = path.hasCredential || isCredentialKey(entry.GetKey())
		key = key.appendEntry(entry.GetKey(), entry.GetValue())
	}
	override := d.GetLimit()
	r, err := s.newRule(path, &rateLimit{
		RequestsPerUnit: new(override.GetRequestsPerUnit()),
		Unit:            override.GetUnit().String(),
		UnitMultiplier:  override.GetUnitMultiplier().GetValue(),
	}, false)
	return match{r, key.String()}, err
}

func isReplaced(name string, matches []match) bool {
	return slices.ContainsFunc(matches, func(m match) bool { return m.rule != nil && slices.Contains(m.replaces, name) })
}

// checkList pairs checks with the statuses that report on them.
type checkList struct {
	checks   []limits.Check
	statuses []*rls.RateLimitResponse_DescriptorStatus
}

func (l *checkList) addCheck(m match, request *rls.RateLimitRequest, d *common.RateLimitDescriptor, status *rls.RateLimitResponse_DescriptorStatus) {
	hits := uint64(cmp.Or(request.GetHitsAddend(), 1))
	if override := d.GetHitsAddend(); override != nil {
		hits = override.GetValue()
	}
	status.CurrentLimit = m.current
	l.checks = append(l.checks, limits.Check{Key: m.key, Prepared: m.policy, Cost: int64(min(hits, limits.MaxLimit)), Peek: hits == 0})
	l.statuses = append(l.statuses, status)
}

// fillStatuses fills in the statuses. Each rule has one limit, so they match in order.
func (l *checkList) fillStatuses(decision *limits.Decision, mayDeny bool) {
	for i, status := range l.statuses {
		limit := &decision.Status
		if decision.Limits != nil {
			limit = &decision.Limits[i]
		}
		if mayDeny && !limit.Allowed && !limit.Shadow {
			status.Code = rls.RateLimitResponse_OVER_LIMIT
		}
		status.LimitRemaining = uint32(limit.Remaining)
		status.DurationUntilReset = durationpb.New((limit.ResetAfter + time.Second - 1).Truncate(time.Second))
	}
}
