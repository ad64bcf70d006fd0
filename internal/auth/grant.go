package auth

import (
	"slices"

	"github.com/tollboard/tollboard/internal/glob"
)

// Grant holds the permissions of one token. It is immutable; a reload creates new
// grants.
type Grant struct {
	name             string
	scopes           []Scope
	boards, policies []string // nil allows all
}

// anonymousGrant applies to every caller while no token is configured.
var anonymousGrant = &Grant{name: "anonymous", scopes: []Scope{Admin}}

// Name is the token's name, which is safe to log.
func (g *Grant) Name() string { return g.name }

// HasScope reports whether the grant includes a scope. Admin includes all, and
// Data includes ScriptsRun.
func (g *Grant) HasScope(scope Scope) bool {
	for _, heldScope := range g.scopes {
		if heldScope == scope || heldScope == Admin || heldScope == Data && scope == ScriptsRun {
			return true
		}
	}
	return false
}

// RequireScope returns [ErrMissingScope] unless the grant has the scope.
func (g *Grant) RequireScope(scope Scope) error {
	if g.HasScope(scope) {
		return nil
	}
	return ErrMissingScope.Errorf("token %q lacks the scope %q", g.name, scope)
}

// HasBoard reports whether the grant allows a leaderboard.
func (g *Grant) HasBoard(name string) bool { return matchesAnyPattern(g.boards, name) }

// HasPolicy reports whether the grant allows a policy. An inline limit has
// no name, and only a token that is not restricted to policies may use one.
func (g *Grant) HasPolicy(name string) bool {
	return g.policies == nil || name != "" && matchesAnyPattern(g.policies, name)
}

// RequireBoard returns [ErrTokenRestricted] unless [Grant.HasBoard].
func (g *Grant) RequireBoard(name string) error {
	if g.HasBoard(name) {
		return nil
	}
	return ErrTokenRestricted.Errorf("token %q is restricted to the leaderboards %q", g.name, g.boards)
}

// RequirePolicy returns [ErrTokenRestricted] unless [Grant.HasPolicy].
func (g *Grant) RequirePolicy(name string) error {
	if g.HasPolicy(name) {
		return nil
	}
	return ErrTokenRestricted.Errorf("token %q is restricted to the policies %q", g.name, g.policies)
}

// RequireUnrestricted returns [ErrTokenRestricted] if the grant is restricted to some
// boards or policies. Operations that span all of them require it.
func (g *Grant) RequireUnrestricted() error {
	if g.boards == nil && g.policies == nil {
		return nil
	}
	return ErrTokenRestricted.Errorf("token %q is restricted to some leaderboards or policies: this operation requires an unrestricted token", g.name)
}

func matchesAnyPattern(patterns []string, name string) bool {
	return patterns == nil || slices.ContainsFunc(patterns, func(p string) bool { return glob.Match(p, name) })
}
