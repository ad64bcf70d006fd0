package limits

import "github.com/tollboard/tollboard/internal/apierror"

// Methods of [Limiter] return these errors, and those of package store.
var (
	// ErrInvalidRequest is returned for a check or a definition that violates a constraint.
	ErrInvalidRequest = apierror.ErrInvalidRequest
	// ErrPolicyNotFound is returned for a policy that is neither configured nor stored.
	ErrPolicyNotFound = apierror.New(apierror.NotFound, "policy_not_found", "policy not found")
	// ErrOverrideNotFound is returned for reading or deleting the override of a key that has none.
	ErrOverrideNotFound = apierror.New(apierror.NotFound, "override_not_found", "override not found")
	// ErrLeaseNotFound is returned for renewing a lease that has expired or been released.
	ErrLeaseNotFound = apierror.New(apierror.NotFound, "lease_not_found", "lease not found")
	// ErrPolicyReadOnly is returned for replacing or deleting a policy that the [Config] defines.
	ErrPolicyReadOnly = apierror.New(apierror.Conflict, "policy_read_only", "policy is read-only")
	// ErrRequestIDReused is returned for a request id that has an idempotency record
	// of a different request.
	ErrRequestIDReused = apierror.New(apierror.Conflict, "request_id_reused", "request_id: was used for another request within 24 hours; send a new one")
)
