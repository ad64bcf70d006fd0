package limits

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/catalog"
)

// digestPrefix precedes the digest in a key. Text from a gateway's client cannot
// contain it, because its "%" is escaped.
const digestPrefix = "%sha256:"

var credentialWords = []string{"authorization", "cookie", "credential", "jwt", "key", "password", "secret", "session", "token"}

// IsCredentialName reports whether a header or parameter of this name is assumed
// to hold a credential.
func IsCredentialName(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(credentialWords, func(word string) bool { return strings.Contains(name, word) })
}

// MaskKey returns the form in which a key that holds a credential is stored and
// shown: a hint for each of its first parts, then a 128-bit digest, as in
// "...f3a9%sha256:2c26…". An address, or a key that is already a digest, is
// returned unchanged.
func MaskKey(key string) string {
	if strings.Contains(key, digestPrefix) || isAddressKey(key) {
		return key
	}
	const maxHints, visibleBytes, minHintedBytes = 4, 4, 20
	masked := make([]byte, 0, 96)
	for i, rest, hasMore := 0, key, true; hasMore && i < maxHints; i++ {
		var part string
		if part, rest, hasMore = strings.Cut(rest, "|"); i > 0 {
			masked = append(masked, '|')
		}
		if isAddressKey(part) {
			masked = append(masked, part...)
			continue
		}
		masked = append(masked, "..."...)
		// The end of a short secret, or of Basic credentials, is too much of a password.
		if len(part) >= minHintedBytes && !strings.Contains(part, "Basic ") {
			masked = append(masked, strings.ToValidUTF8(part[len(part)-visibleBytes:], "")...)
		}
	}
	sum := sha256.Sum256([]byte(key))
	return string(hex.AppendEncode(append(masked, digestPrefix...), sum[:16]))
}

func isAddressKey(key string) bool {
	if !ResemblesAddress(key) {
		return false
	}
	_, err := netip.ParseAddr(strings.TrimSuffix(key, "/64"))
	return err == nil
}

// MaskKeys makes the limiter store and show the keys of a policy only as
// [MaskKey] gives them, from now on and on every node. Checks and overrides may
// name either form. [Limiter.Configure] calls it for each policy that a gateway
// rule keys by a credential.
//
// Usage and overrides that are stored in clear text under formerName, which is
// usually the same name, are moved in the background and stay in force meanwhile.
func (l *Limiter) MaskKeys(policy, formerName string) {
	m := &l.maskedPolicies
	if _, known := m.requested.Load(policy); known {
		return
	}
	m.requested.LoadOrStore(policy, &keyMigration{formerName: formerName})
	m.hasRequests.Store(true)
	select {
	case m.wakeup <- struct{}{}:
	default:
	}
}

// maskedPolicies tracks the policies whose keys are masked.
type maskedPolicies struct {
	// requested maps the policies passed to MaskKeys to their *keyMigration.
	requested   sync.Map
	hasRequests atomic.Bool
	wakeup      chan struct{}
	// migrated lists those whose migration has finished on any node. They stay
	// masked without a request, since a digest cannot be turned back into its key.
	migrated *catalog.Table[bool]
}

// keyMigration is the move of one policy's stored keys to their masked form.
type keyMigration struct {
	formerName string
	finished   atomic.Bool
	// overrideLocks keep two moves of one override from interleaving.
	overrideLocks [migrationConcurrency]sync.Mutex
}

func (m *maskedPolicies) openTable(ctx context.Context, s store.Store, logger *slog.Logger) (err error) {
	m.wakeup = make(chan struct{}, 1)
	m.migrated, err = catalog.Open(ctx, s, "masked-policies", catalog.Options[bool]{Logger: logger})
	return err
}

// getStoredKey returns the form in which a policy's key is stored. pending is not
// nil if some of its data may still be stored under the clear key.
func (m *maskedPolicies) getStoredKey(policy, key string) (storedKey string, pending *keyMigration) {
	if _, migrated := m.migrated.Get(policy); migrated {
		return MaskKey(key), nil
	}
	if !m.hasRequests.Load() {
		return key, nil
	}
	value, requested := m.requested.Load(policy)
	if !requested {
		return key, nil
	}
	storedKey, pending = MaskKey(key), value.(*keyMigration)
	if pending.finished.Load() || storedKey == key && pending.formerName == policy {
		return storedKey, nil
	}
	return storedKey, pending
}
