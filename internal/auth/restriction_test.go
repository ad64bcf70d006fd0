package auth_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/auth"
)

func enforcePatterns(previous, next []string) (token auth.Token, isLoosened bool) {
	token = auth.NewRootToken("secret")
	token.Leaderboards = previous
	_, _, recorded := auth.Restrictions{}.Enforce([]auth.Token{token})
	token.Leaderboards = next
	enforced, loosenedNames, _ := recorded.Enforce([]auth.Token{token})
	return enforced[0], len(loosenedNames) > 0
}

func TestRestrictionsOnlyNarrow(t *testing.T) {
	type patterns = []string
	for _, c := range []struct {
		previous, next, expected patterns
		isLoosened               bool
	}{
		{nil, patterns{"a"}, patterns{"a"}, false},
		{patterns{"race-*"}, patterns{"race-*-eu", "race-1"}, patterns{"race-*-eu", "race-1"}, false},
		{patterns{"a"}, patterns{}, patterns{}, false},
		{patterns{}, nil, patterns{}, true},
		{patterns{"race-*-eu"}, patterns{"race-*"}, patterns{"race-*-eu"}, true},
		{patterns{"a", "b"}, patterns{"a", "c"}, patterns{"a"}, true},
		{patterns{"a"}, patterns{"b"}, patterns{}, true},
	} {
		token, isLoosened := enforcePatterns(c.previous, c.next)
		assert.Equal(t, c.expected, token.Leaderboards, "%+v", c)
		assert.Equal(t, c.isLoosened, isLoosened, "%+v", c)
	}
}

func TestEnforcedPatternsMatchOnlyWhatBothListsMatch(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	generateText := func(alphabet string) string {
		text := make([]byte, 1+rng.IntN(4))
		for i := range text {
			text[i] = alphabet[rng.IntN(len(alphabet))]
		}
		return string(text)
	}
	generatePatterns := func() []string { return []string{generateText(`aab**?[]\`), generateText("ab*")} }
	for range 3000 {
		previous, next := generatePatterns(), generatePatterns()
		token, _ := enforcePatterns(previous, next)
		enforced := newGrant(t, token)
		token.Leaderboards = previous
		before := newGrant(t, token)
		token.Leaderboards = next
		requested := newGrant(t, token)
		for range 20 {
			if name := generateText("ab"); enforced.HasBoard(name) {
				require.True(t, before.HasBoard(name) && requested.HasBoard(name), "%q then %q allow %q", previous, next, name)
			}
		}
	}
}
