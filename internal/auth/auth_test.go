package auth_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/auth"
)

func newGrant(t *testing.T, token auth.Token) *auth.Grant {
	t.Helper()
	token.Name, token.SHA256 = "test", auth.HashSecret("secret")
	var keyring auth.Keyring
	require.NoError(t, keyring.Replace(token))
	grant, err := keyring.Authenticate([]byte("secret"))
	require.NoError(t, err)
	return grant
}

func TestScopeImplications(t *testing.T) {
	for _, heldScope := range auth.Scopes {
		grant := newGrant(t, auth.Token{Scopes: []auth.Scope{heldScope}})
		for _, requiredScope := range auth.Scopes {
			if heldScope == requiredScope || heldScope == auth.Admin || heldScope == auth.Data && requiredScope == auth.ScriptsRun {
				assert.NoError(t, grant.RequireScope(requiredScope))
			} else {
				assert.ErrorIs(t, grant.RequireScope(requiredScope), auth.ErrMissingScope, "%s gives %s", heldScope, requiredScope)
			}
		}
	}
}

func TestBoardAndPolicyRestrictions(t *testing.T) {
	admin := []auth.Scope{auth.Admin}
	unrestricted := newGrant(t, auth.Token{Scopes: admin})
	assert.True(t, unrestricted.HasBoard("any"))
	assert.True(t, unrestricted.HasPolicy(""))
	assert.NoError(t, unrestricted.RequireUnrestricted())

	boardRestricted := newGrant(t, auth.Token{Scopes: admin, Leaderboards: []string{"race-*", "arena"}})
	assert.NoError(t, boardRestricted.RequireBoard("race-1"))
	assert.NoError(t, boardRestricted.RequireBoard("arena"))
	assert.ErrorIs(t, boardRestricted.RequireBoard("arena-2"), auth.ErrTokenRestricted)
	assert.NoError(t, boardRestricted.RequirePolicy("api"))
	assert.ErrorIs(t, boardRestricted.RequireUnrestricted(), auth.ErrTokenRestricted)

	policyRestricted := newGrant(t, auth.Token{Scopes: admin, Policies: []string{"*"}, Leaderboards: []string{}})
	assert.NoError(t, policyRestricted.RequirePolicy("api"))
	assert.ErrorIs(t, policyRestricted.RequirePolicy(""), auth.ErrTokenRestricted, "an inline limit")
	assert.False(t, policyRestricted.HasBoard("arena"))
}

func TestEmptiedKeyringRejectsAnonymousAccess(t *testing.T) {
	var keyring auth.Keyring
	require.NoError(t, keyring.Replace())
	grant, err := keyring.Authenticate(nil)
	require.NoError(t, err)
	assert.True(t, grant.HasScope(auth.Admin))

	secret := auth.NewSecret()
	require.NoError(t, keyring.Replace(auth.NewRootToken(secret)))
	for _, wrongSecret := range []string{"", secret[1:], auth.HashSecret(secret), auth.NewSecret()} {
		_, err = keyring.Authenticate([]byte(wrongSecret))
		assert.ErrorIs(t, err, apierror.Unauthorized)
	}

	require.NoError(t, keyring.Replace())
	assert.False(t, keyring.AllowsAnonymous())
	_, err = keyring.Authenticate([]byte(secret))
	assert.ErrorIs(t, err, apierror.Unauthorized)
}

func TestInvalidTokensLeaveKeyringUnchanged(t *testing.T) {
	var keyring auth.Keyring
	root := auth.NewRootToken("old")
	root.SHA256 = strings.ToUpper(root.SHA256)
	require.NoError(t, keyring.Replace(root))
	limit := []auth.Scope{auth.Limit}
	for expected, token := range map[string]auth.Token{
		"name:":          {SHA256: auth.HashSecret("a"), Scopes: limit},
		"64 hexadecimal": {Name: "a", SHA256: "abcd", Scopes: limit},
		"empty string":   {Name: "a", SHA256: auth.HashSecret(""), Scopes: limit},
		"scopes:":        {Name: "a", SHA256: auth.HashSecret("a")},
		"same sha256":    {Name: "a", SHA256: auth.HashSecret("new"), Scopes: limit},
	} {
		assert.ErrorContains(t, keyring.Replace(auth.NewRootToken("new"), token), expected)
	}
	secret := []byte("old")
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		if _, err := keyring.Authenticate(secret); err != nil {
			t.Error(err)
		}
	}))
}
