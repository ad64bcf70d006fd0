// Package auth implements authentication and authorization. Each listener gets the
// [Grant] of a token from a [Keyring], and checks permissions on that grant.
package auth

import (
	"slices"
	"strings"

	"github.com/tollboard/tollboard/internal/apierror"
)

// Scope is a named permission.
type Scope string

// The scopes that a token can hold. Admin includes all the others.
const (
	Limit       Scope = "limit"
	ScoresRead  Scope = "scores:read"
	ScoresWrite Scope = "scores:write"
	ScriptsRun  Scope = "scripts:run"
	Data        Scope = "data"
	Metrics     Scope = "metrics"
	Admin       Scope = "admin"
)

// Scopes lists every scope.
var Scopes = []Scope{Limit, ScoresRead, ScoresWrite, ScriptsRun, Data, Metrics, Admin}

// UnmarshalText reads a scope's name, in any case.
func (s *Scope) UnmarshalText(text []byte) error {
	scope := Scope(strings.ToLower(strings.TrimSpace(string(text))))
	if !slices.Contains(Scopes, scope) {
		return apierror.ErrInvalidRequest.Errorf("unknown scope %q: use one of %v", text, Scopes)
	}
	*s = scope
	return nil
}
