package limits

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"unicode/utf8"
)

// FormatAddressKey returns the key of a client's address: an IPv4 address, or the /64
// prefix of an IPv6 address, because one subscriber controls the entire prefix.
func FormatAddressKey(addr netip.Addr) string {
	if addr = addr.Unmap(); addr.Is6() {
		network, _ := addr.Prefix(64)
		return network.String()
	}
	return addr.String()
}

// NormalizeKey converts client-supplied text to a valid key. Text that exceeds
// [MaxKeyBytes] or is not UTF-8 is replaced by its SHA-256 digest.
func NormalizeKey(text string) string {
	if len(text) > MaxKeyBytes || !utf8.ValidString(text) {
		return fmt.Sprintf("%s%x", digestPrefix, sha256.Sum256([]byte(text)))
	}
	return text
}

// ResemblesAddress reports whether text could be the result of [FormatAddressKey].
func ResemblesAddress(text string) bool {
	hasSeparator := false
	for _, c := range []byte(text) {
		switch {
		case c == '.' || c == ':':
			hasSeparator = true
		case c != '/' && (c < '0' || c > '9') && (c < 'a' || c > 'f'):
			return false
		}
	}
	return hasSeparator
}
