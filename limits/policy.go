package limits

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/internal/validation"
)

// FailureMode selects how a policy decides while its store is unavailable or full.
type FailureMode string

// The failure modes. A decision made by one is marked as degraded.
const (
	CountLocally FailureMode = "local" // Each node counts independently, in Options.Fallback.
	AllowAll     FailureMode = "allow"
	DenyAll      FailureMode = "deny"
)

// Policy is a set of limits, all of which must allow a request.
type Policy struct {
	Limits []Limit `json:"limits" validate:"min=1,max=16,dive"`
	// Shadow counts and reports, but never denies.
	Shadow bool `json:"shadow"`
	// Durable waits until each hit would survive a crash.
	Durable bool `json:"durable"`
	// OnStoreError defaults to CountLocally.
	OnStoreError FailureMode `json:"on_store_error,omitzero" validate:"omitempty,oneofci=local allow deny"`
}

func (p Policy) compilePolicy() (*PreparedPolicy, error) {
	if err := validation.ValidateStruct(p); err != nil {
		return nil, err
	}
	quotas, err := newQuotas(p.Limits)
	if err != nil {
		return nil, err
	}
	p.Limits = extractLimits(quotas)
	p.OnStoreError = cmp.Or(FailureMode(strings.ToLower(string(p.OnStoreError))), CountLocally)
	return &PreparedPolicy{definition: p, quotas: quotas}, nil
}

func extractLimits(quotas []*quota) (limits []Limit) {
	for _, q := range quotas {
		limits = append(limits, q.Limit)
	}
	return limits
}

// PreparedPolicy is a validated [Policy] with precomputed script arguments. It is
// immutable.
type PreparedPolicy struct {
	name       string
	definition Policy
	quotas     []*quota
	counters   *policyCounters
}

// ListLimits returns a copy of the policy's limits, with their defaults.
func (p *PreparedPolicy) ListLimits() []Limit { return slices.Clone(p.definition.Limits) }

// Prepare validates a policy for use in [Check.Prepared], without storing it. name
// identifies its usage, statistics and overrides. A policy without limits denies every
// request.
func (l *Limiter) Prepare(name string, policy Policy) (*PreparedPolicy, error) {
	p := &PreparedPolicy{definition: policy}
	if len(policy.Limits) > 0 {
		var err error
		if p, err = policy.compilePolicy(); err != nil {
			return nil, err
		}
	}
	p.name, p.counters = name, l.stats.getCounters(cmp.Or(name, inlineName))
	return p, nil
}

// Definition is a policy with its name and its defaults filled in.
type Definition struct {
	Name string `json:"name"`
	Policy
	// ReadOnly marks a policy that belongs to the [Config].
	ReadOnly bool `json:"read_only"`
}

// inlineName is the policy name of an inline limit in headers and statistics.
const inlineName = "default"

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// ValidateName returns an [ErrInvalidRequest] error for field unless name is a valid
// name for a policy or a gateway.
func ValidateName(field, name string) error {
	if !namePattern.MatchString(name) {
		return newInvalidError("%s: must be 1 to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit, got %.80q", field, name)
	}
	return nil
}

// MarshalJSON encodes the underlying [Policy].
func (p *PreparedPolicy) MarshalJSON() ([]byte, error) { return json.Marshal(p.definition) }

func (l *Limiter) decodePolicy(name string, data []byte) (*PreparedPolicy, error) {
	var policy Policy
	if err := json.Unmarshal(data, &policy); err != nil {
		return nil, err
	}
	return l.Prepare(name, policy)
}

func (l *Limiter) lookupPolicy(name string) (*PreparedPolicy, error) {
	if p := l.config.Load().policies[name]; p != nil {
		return p, nil
	}
	if p, ok := l.policies.Get(name); ok {
		return p, nil
	}
	return nil, ErrPolicyNotFound.Errorf("policy: %.80q does not exist", name)
}

// GetPolicy returns the named policy, or [ErrPolicyNotFound].
func (l *Limiter) GetPolicy(name string) (Definition, error) {
	p, err := l.lookupPolicy(name)
	if err != nil {
		return Definition{}, err
	}
	policy := p.definition
	policy.Limits = slices.Clone(policy.Limits)
	return Definition{Name: name, Policy: policy, ReadOnly: l.config.Load().policies[name] != nil}, nil
}

// ListPolicies returns all policies, ordered by name.
func (l *Limiter) ListPolicies() []Definition {
	names := slices.Collect(maps.Keys(l.config.Load().policies))
	for entry := range l.policies.List("", "") {
		names = append(names, entry.Name)
	}
	slices.Sort(names)
	definitions := make([]Definition, 0, len(names))
	for _, name := range slices.Compact(names) {
		if definition, err := l.GetPolicy(name); err == nil {
			definitions = append(definitions, definition)
		}
	}
	return definitions
}

// PutPolicy stores a policy durably, or returns [ErrInvalidRequest] or
// [ErrPolicyReadOnly]. Usage is kept for each limit whose algorithm and window are
// unchanged.
func (l *Limiter) PutPolicy(ctx context.Context, name string, policy Policy) (Definition, error) {
	p, err := policy.compilePolicy()
	if err = cmp.Or(ValidateName("name", name), l.requireWritablePolicy(name), err); err != nil {
		return Definition{}, err
	}
	// Another node may have just deleted a policy of this name, and its overrides.
	if err := l.overrides.Refresh(ctx); err != nil {
		return Definition{}, err
	}
	return Definition{Name: name, Policy: p.definition}, l.policies.Put(ctx, name, p, 0)
}

// DeletePolicy deletes a policy and its overrides, or returns [ErrPolicyNotFound] or
// [ErrPolicyReadOnly]. Keys that had it as their plan revert to the limits of their own
// policy.
func (l *Limiter) DeletePolicy(ctx context.Context, name string) error {
	if err := l.requireWritablePolicy(name); err != nil {
		return err
	}
	// The overrides go first: a crash between the two writes then leaves none for
	// a later policy of this name, and that policy's own are never deleted.
	if err := l.deleteOverrides(ctx, name); err != nil {
		return err
	}
	existed, err := l.policies.Delete(ctx, name)
	if err != nil || existed {
		return err
	}
	_, err = l.lookupPolicy(name)
	return err
}

func (l *Limiter) requireWritablePolicy(name string) error {
	if l.config.Load().policies[name] != nil {
		return ErrPolicyReadOnly.Errorf("policy %q is read-only because the config file defines it", name)
	}
	return nil
}
