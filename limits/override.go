package limits

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"iter"
	"strings"
	"time"

	"github.com/tollboard/tollboard/internal/validation"
	"github.com/tollboard/tollboard/store/catalog"
)

// Override replaces a policy's limits for one key. Exactly one field must be set. The
// policy's other settings still apply, and usage is still recorded under it.
type Override struct {
	// Plan names another policy, whose limits apply instead.
	Plan      string  `json:"policy,omitzero"`
	Limits    []Limit `json:"limits,omitempty" validate:"omitnil,min=1,max=16,dive"`
	Unlimited bool    `json:"unlimited,omitzero"`
	Blocked   bool    `json:"blocked,omitzero"`
}

// KeyOverride is a stored override with its key.
type KeyOverride struct {
	Key string `json:"key"`
	Override
	// Expires is zero if the override does not expire.
	Expires time.Time `json:"expires_at,omitzero"`
}

// compiledOverride is a validated [Override].
type compiledOverride struct {
	Override
	quotas []*quota
}

func (o Override) compileOverride() (*compiledOverride, error) {
	fieldCount := 0
	for _, isSet := range []bool{o.Plan != "", o.Limits != nil, o.Unlimited, o.Blocked} {
		if isSet {
			fieldCount++
		}
	}
	if fieldCount != 1 {
		return nil, newInvalidError("an override must set exactly one of policy, limits, unlimited and blocked, got %d", fieldCount)
	}
	if o.Limits == nil {
		return &compiledOverride{Override: o}, nil
	}
	if err := validation.ValidateStruct(o); err != nil {
		return nil, err
	}
	quotas, err := newQuotas(o.Limits)
	return &compiledOverride{Override{Limits: extractLimits(quotas)}, quotas}, err
}

func decodeOverride(_ string, data []byte) (*compiledOverride, error) {
	var o Override
	if err := json.Unmarshal(data, &o); err != nil {
		return nil, err
	}
	return o.compileOverride()
}

// formatOverrideName is unambiguous, since no policy's name holds a slash.
func formatOverrideName(policy, key string) string { return policy + "/" + key }

func newKeyOverride(key string, entry catalog.Entry[*compiledOverride]) KeyOverride {
	return KeyOverride{Key: key, Override: entry.Value.Override, Expires: entry.Expires.UTC()}
}

// lookupOverride finds a key's override, given the key in either form.
func (l *Limiter) lookupOverride(policy, key string) (catalog.Entry[*compiledOverride], bool) {
	storedKey, pending := l.maskedPolicies.getStoredKey(policy, key)
	if pending == nil {
		return l.overrides.Lookup(formatOverrideName(policy, storedKey))
	}
	// The migration writes the masked entry before it deletes the clear one, so
	// reading in the opposite order cannot miss both.
	clearEntry, clearFound := l.overrides.Lookup(formatOverrideName(policy, key))
	if entry, found := l.overrides.Lookup(formatOverrideName(policy, storedKey)); found {
		return entry, true
	}
	return clearEntry, clearFound
}

// GetOverride returns a key's override, or [ErrPolicyNotFound] or
// [ErrOverrideNotFound].
func (l *Limiter) GetOverride(policy, key string) (KeyOverride, error) {
	if _, err := l.lookupPolicy(policy); err != nil {
		return KeyOverride{}, err
	}
	entry, ok := l.lookupOverride(policy, key)
	if !ok {
		return KeyOverride{}, l.newOverrideNotFoundError(policy, key)
	}
	return newKeyOverride(key, entry), nil
}

func (l *Limiter) newOverrideNotFoundError(policy, key string) error {
	key, _ = l.maskedPolicies.getStoredKey(policy, key)
	return ErrOverrideNotFound.Errorf("policy %q has no override for the key %.80q", policy, key)
}

// ListOverrides yields a policy's overrides in the order of their keys, starting
// after the given one.
func (l *Limiter) ListOverrides(policy, after string) iter.Seq[KeyOverride] {
	return func(yield func(KeyOverride) bool) {
		for entry := range l.overrides.List(formatOverrideName(policy, ""), formatOverrideName(policy, after)) {
			if _, key, _ := strings.Cut(entry.Name, "/"); !yield(newKeyOverride(key, entry)) {
				return
			}
		}
	}
}

// PutOverride stores a key's override durably. If ttl is positive, the override expires
// after it. It returns [ErrInvalidRequest] or [ErrPolicyNotFound].
func (l *Limiter) PutOverride(ctx context.Context, policy, key string, o Override, ttl time.Duration) (KeyOverride, error) {
	compiled, err := o.compileOverride()
	if err = cmp.Or(err, validateKey("key", key)); err != nil {
		return KeyOverride{}, err
	}
	if err := l.requirePolicies(ctx, policy, o.Plan); err != nil {
		return KeyOverride{}, err
	}
	storedKey, err := l.maskOverrideKey(ctx, policy, key)
	if err != nil {
		return KeyOverride{}, err
	}
	if err := l.overrides.Put(ctx, formatOverrideName(policy, storedKey), compiled, ttl); err != nil {
		return KeyOverride{}, err
	}
	if entry, ok := l.overrides.Lookup(formatOverrideName(policy, storedKey)); ok {
		return newKeyOverride(key, entry), nil
	}
	return KeyOverride{Key: key, Override: compiled.Override}, nil // It has already expired.
}

// requirePolicies checks that a policy exists, and the plan if there is one.
func (l *Limiter) requirePolicies(ctx context.Context, policy, plan string) error {
	if err := l.policies.Refresh(ctx); err != nil { // Another node may have just created them.
		return err
	}
	if _, err := l.lookupPolicy(policy); err != nil || plan == "" {
		return err
	}
	if _, err := l.lookupPolicy(plan); err != nil {
		return newInvalidError("%v", err)
	}
	return nil
}

// DeleteOverride deletes a key's override, or returns [ErrPolicyNotFound] or
// [ErrOverrideNotFound].
func (l *Limiter) DeleteOverride(ctx context.Context, policy, key string) error {
	if _, err := l.lookupPolicy(policy); err != nil {
		return err
	}
	key, err := l.maskOverrideKey(ctx, policy, key)
	if err != nil {
		return err
	}
	existed, err := l.overrides.Delete(ctx, formatOverrideName(policy, key))
	if err == nil && !existed {
		return l.newOverrideNotFoundError(policy, key)
	}
	return err
}

// deleteOverrides removes all of a policy's overrides with one constant-time write.
func (l *Limiter) deleteOverrides(ctx context.Context, policy string) error {
	return l.overrides.DeleteGroup(ctx, policy)
}
