package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/validation"
)

// Token defines a token by its digest, without its secret.
type Token struct {
	Name string `json:"name" validate:"required"`
	// SHA256 is the token's digest in hexadecimal. See [HashSecret].
	SHA256 string  `json:"sha256" validate:"required"`
	Scopes []Scope `json:"scopes" validate:"min=1,dive,required"`
	// Leaderboards and Policies restrict the token to the names that match one
	// of these patterns, such as "race-*". Nil allows all, and empty none.
	Leaderboards []string `json:"leaderboards,omitzero"`
	Policies     []string `json:"policies,omitzero"`
}

// NewSecret returns a new random token.
func NewSecret() string { return "tb_" + strings.ToLower(rand.Text()) }

// HashSecret returns the value of [Token.SHA256] for a secret.
func HashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// ParseBearerToken returns the secret in the value of an Authorization header, if any.
func ParseBearerToken(header string) string {
	scheme, secret, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

// NewRootToken returns an unrestricted admin token for a secret.
func NewRootToken(secret string) Token {
	return Token{Name: "root", SHA256: HashSecret(secret), Scopes: []Scope{Admin}}
}

type digest = [sha256.Size]byte

// Keyring holds the active tokens. The zero Keyring gives every caller the admin scope.
// It is safe for concurrent use.
type Keyring struct {
	grants atomic.Pointer[map[digest]*Grant]
}

// Replace replaces the active tokens, or returns an error and changes nothing. A
// keyring that has held a token never allows anonymous access again, so an accidentally
// emptied file rejects every caller.
func (k *Keyring) Replace(tokens ...Token) error {
	if len(tokens) == 0 && k.AllowsAnonymous() {
		return nil
	}
	grants := make(map[digest]*Grant, len(tokens))
	for _, token := range tokens {
		sum, err := token.parseDigest()
		if err != nil {
			return fmt.Errorf("token %q: %w", token.Name, err)
		}
		if duplicate := grants[sum]; duplicate != nil {
			return apierror.ErrInvalidRequest.Errorf("tokens %q and %q have the same sha256: each entry requires a distinct token", duplicate.name, token.Name)
		}
		grants[sum] = &Grant{
			name:     token.Name,
			scopes:   slices.Clone(token.Scopes),
			boards:   slices.Clone(token.Leaderboards),
			policies: slices.Clone(token.Policies),
		}
	}
	k.grants.Store(&grants)
	return nil
}

// Validate returns an [apierror.ErrInvalidRequest] error that starts with the name
// of the invalid field.
func (t Token) Validate() error {
	_, err := t.parseDigest()
	return err
}

// parseDigest validates the token and returns its decoded SHA256. Errors omit that
// field's value, which may be a secret entered in place of its digest.
func (t Token) parseDigest() (digest, error) {
	if err := validation.ValidateStruct(t); err != nil {
		return digest{}, err
	}
	sum, err := hex.DecodeString(t.SHA256)
	switch {
	case err != nil || len(sum) != sha256.Size:
		return digest{}, apierror.ErrInvalidRequest.Errorf("sha256: must be 64 hexadecimal digits, as `tollboard token` prints, got %d bytes of text", len(t.SHA256))
	case digest(sum) == sha256.Sum256(nil):
		return digest{}, apierror.ErrInvalidRequest.Errorf("sha256: is the digest of an empty string; generate a token with `tollboard token`")
	}
	return digest(sum), nil
}

// AllowsAnonymous reports whether no token is needed.
func (k *Keyring) AllowsAnonymous() bool { return k.grants.Load() == nil }

// Authenticate returns the grant of a secret, or [ErrMissingToken] or
// [ErrInvalidToken]. It computes one SHA-256 and does not allocate, so a long-lived
// connection should call it for each batch to observe reloads. Only digests are
// compared, so its timing reveals nothing about the secret.
func (k *Keyring) Authenticate(secret []byte) (*Grant, error) {
	grants := k.grants.Load()
	switch {
	case grants == nil:
		return anonymousGrant, nil
	case len(secret) == 0:
		return nil, ErrMissingToken
	}
	if grant := (*grants)[sha256.Sum256(secret)]; grant != nil {
		return grant, nil
	}
	return nil, ErrInvalidToken
}
