package envoy

import (
	"time"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/duration"
	"github.com/tollboard/tollboard/limits"
)

type unit = rls.RateLimitResponse_RateLimit_Unit

// As in envoyproxy/ratelimit, months and years have fixed lengths and are aligned to
// the Unix epoch.
var unitLengths = map[unit]time.Duration{
	rls.RateLimitResponse_RateLimit_SECOND: time.Second,
	rls.RateLimitResponse_RateLimit_MINUTE: time.Minute,
	rls.RateLimitResponse_RateLimit_HOUR:   time.Hour,
	rls.RateLimitResponse_RateLimit_DAY:    duration.Day,
	rls.RateLimitResponse_RateLimit_WEEK:   7 * duration.Day,
	rls.RateLimitResponse_RateLimit_MONTH:  30 * duration.Day,
	rls.RateLimitResponse_RateLimit_YEAR:   365 * duration.Day,
}

func (r *rateLimit) calculateWindow() (limits.Window, error) {
	u, multiplier := r.parseUnit(), r.UnitMultiplier
	length, factor := limits.Window(unitLengths[u]), limits.Window(max(1, multiplier))
	switch {
	case length == 0:
		return 0, apierror.ErrInvalidRequest.Errorf("unit: must be second, minute, hour, day, week, month or year, got %.40q", r.Unit)
	case factor > limits.MaxWindow/length:
		return 0, apierror.ErrInvalidRequest.Errorf("unit_multiplier: the window must be at most 100 years, got %d times %s", multiplier, u)
	}
	return length * factor, nil
}

// rule is a compiled rate_limit.
type rule struct {
	name     string
	replaces []string
	// policy is nil if the rule is unlimited.
	policy     *limits.PreparedPolicy
	policyName string
	// current is the description of the rule in responses.
	current *rls.RateLimitResponse_RateLimit
}

// rulePath locates a rule, as in domain.key_value.key.
type rulePath struct {
	// text is what a token's restriction names.
	text string
	// masked is what is stored and shown. It differs from text if the rule file
	// gives a credential as a value.
	masked        string
	hasCredential bool
}

// appendDescriptor returns the path of d, a child of p.
func (p rulePath) appendDescriptor(d descriptor) rulePath {
	p.text = d.buildPath(p.text)
	if isCredentialKey(string(d.Key)) {
		if p.hasCredential = true; d.Value != "" && !d.isPattern() {
			d.Value = rawScalar(limits.MaskKey(string(d.Value)))
		}
	}
	p.masked = d.buildPath(p.masked)
	return p
}

// isCredentialKey excludes generic_key, Envoy's default name for a constant.
func isCredentialKey(key string) bool { return key != "generic_key" && limits.IsCredentialName(key) }

func (s *Service) newRule(path rulePath, limit *rateLimit, shadow bool) (*rule, error) {
	r := &rule{name: string(limit.Name), policyName: "envoy:" + path.text}
	for _, replaced := range limit.Replaces {
		r.replaces = append(r.replaces, string(replaced.Name))
	}
	if limit.Unlimited {
		return r, nil
	}
	window, err := limit.calculateWindow()
	if err != nil {
		return nil, err
	}
	r.current = &rls.RateLimitResponse_RateLimit{Name: r.name, RequestsPerUnit: limit.getRequestCount(), Unit: limit.parseUnit()}
	if limit.UnitMultiplier > 1 {
		r.current.UnitMultiplier = wrapperspb.UInt32(limit.UnitMultiplier)
	}
	policy := limits.Policy{Shadow: shadow}
	if limit.getRequestCount() > 0 {
		policy.Limits = []limits.Limit{{Limit: int64(limit.getRequestCount()), Window: window, Algorithm: limits.FixedWindow}}
	}
	storedName := "envoy:" + path.masked
	if path.hasCredential {
		s.limiter.MaskKeys(storedName, r.policyName)
	}
	r.policy, err = s.limiter.Prepare(storedName, policy)
	return r, err
}
