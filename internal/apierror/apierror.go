// Package apierror defines the errors that callers of the service can act on.
//
// Each cause has one sentinel, made by [New], with a stable code that problem
// responses carry and openapi.yaml lists. Its [Kind] selects the HTTP or gRPC
// status. [errors.Is] matches an error against both its sentinel and its kind.
package apierror

import (
	"errors"
	"fmt"
)

// Kind is a class of errors that share a status.
type Kind string

// The kinds. After an error of any kind but Unavailable and Internal, nothing has changed.
const (
	Invalid      Kind = "invalid request"
	Unauthorized Kind = "unauthorized"
	Forbidden    Kind = "forbidden"
	NotFound     Kind = "not found"
	Conflict     Kind = "conflict"
	TooLarge     Kind = "too large"
	Unavailable  Kind = "unavailable"
	Full         Kind = "memory or disk full"

	// Only the HTTP server raises these.
	MethodNotAllowed Kind = "method not allowed"
	Timeout          Kind = "request timeout"
	HeadersTooLarge  Kind = "headers too large"
	Internal         Kind = "internal error"
)

func (k Kind) Error() string { return string(k) }

// ErrInvalidRequest is returned for input that violates a documented constraint.
var ErrInvalidRequest = New(Invalid, "invalid_request", "invalid request")

// Sentinel is one cause of errors.
type Sentinel struct {
	kind          Kind
	code, message string
}

// New returns a sentinel, to be kept in a package variable. code must be listed in
// openapi.yaml, and must not change once it is released.
func New(kind Kind, code, message string) *Sentinel { return &Sentinel{kind, code, message} }

func (s *Sentinel) Error() string { return s.message }

// Unwrap returns the sentinel's [Kind].
func (s *Sentinel) Unwrap() error { return s.kind }

// Errorf returns an error that matches s and has its own message. The message is
// shown to the caller, so it should name the field, the bound and the value received.
func (s *Sentinel) Errorf(format string, args ...any) error {
	return &detailedError{s, fmt.Errorf(format, args...)}
}

// GetCode returns the code of the outermost sentinel in err, or "" if it has none.
func GetCode(err error) string {
	if sentinel, ok := errors.AsType[*Sentinel](err); ok {
		return sentinel.code
	}
	return ""
}

type detailedError struct {
	sentinel *Sentinel
	detail   error
}

func (e *detailedError) Error() string   { return e.detail.Error() }
func (e *detailedError) Unwrap() []error { return []error{e.sentinel, e.detail} }
