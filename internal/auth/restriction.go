package auth

import (
	"maps"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/internal/glob"
)

// Restrictions records the Leaderboards and Policies that tokens last had. It
// includes removed tokens, because a file that is being rewritten can drop a
// token and then list it without its restrictions. A value is immutable, and the
// zero value has no record.
type Restrictions struct {
	byDigest, byName map[string]Token
}

// Enforce returns tokens with each recorded restriction retained, the names of
// the tokens that would otherwise have been loosened, and the updated record. A
// token is identified by its digest or, if that is new, by its name.
func (r Restrictions) Enforce(tokens []Token) (enforced []Token, loosenedNames []string, updated Restrictions) {
	updated = Restrictions{byDigest: map[string]Token{}, byName: map[string]Token{}}
	maps.Copy(updated.byDigest, r.byDigest)
	maps.Copy(updated.byName, r.byName)
	for _, token := range tokens {
		digest := strings.ToLower(token.SHA256)
		previous, isKnown := r.byDigest[digest]
		if !isKnown {
			previous = r.byName[token.Name]
		}
		var boardsLoosened, policiesLoosened bool
		token.Leaderboards, boardsLoosened = intersectPatterns(previous.Leaderboards, token.Leaderboards)
		token.Policies, policiesLoosened = intersectPatterns(previous.Policies, token.Policies)
		if boardsLoosened || policiesLoosened {
			loosenedNames = append(loosenedNames, token.Name)
		}
		enforced = append(enforced, token)
		updated.byDigest[digest], updated.byName[token.Name] = token, token
	}
	return enforced, loosenedNames, updated
}

// intersectPatterns returns patterns that match only names that both lists
// match, and whether next may match a name that previous does not. A nil list
// matches every name.
func intersectPatterns(previous, next []string) (intersection []string, isLoosened bool) {
	if previous == nil {
		return next, false
	}
	if next == nil {
		return previous, true
	}
	intersection = slices.DeleteFunc(slices.Clone(next), func(pattern string) bool { return !includesPattern(previous, pattern) })
	if len(intersection) == len(next) {
		return next, false
	}
	for _, pattern := range previous {
		if includesPattern(next, pattern) && !slices.Contains(intersection, pattern) {
			intersection = append(intersection, pattern)
		}
	}
	return intersection, true
}

// includesPattern reports whether one of patterns matches every name that
// candidate matches. It returns false where that is not evident.
func includesPattern(patterns []string, candidate string) bool {
	isLiteral := func(pattern string) bool { return !strings.ContainsAny(pattern, `*?[\`) }
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, endsWithStar := strings.CutSuffix(pattern, "*")
		return pattern == candidate ||
			isLiteral(candidate) && glob.Match(pattern, candidate) ||
			endsWithStar && isLiteral(prefix) && strings.HasPrefix(candidate, prefix)
	})
}
