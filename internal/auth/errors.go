package auth

import "github.com/tollboard/tollboard/internal/apierror"

var (
	// ErrMissingToken is returned for a request without a token, if one is required.
	ErrMissingToken = apierror.New(apierror.Unauthorized, "missing_token", `a token is required: send it as "Authorization: Bearer TOKEN"`)
	// ErrInvalidToken is returned for a token that is not in the [Keyring].
	ErrInvalidToken = apierror.New(apierror.Unauthorized, "invalid_token", "the token is not known")
	// ErrMissingScope is returned if the token lacks the scope that an operation requires.
	ErrMissingScope = apierror.New(apierror.Forbidden, "missing_scope", "token lacks a required scope")
	// ErrTokenRestricted is returned for an operation outside the leaderboards or
	// policies that the token is restricted to.
	ErrTokenRestricted = apierror.New(apierror.Forbidden, "token_restricted", "token is restricted to other leaderboards or policies")
)
