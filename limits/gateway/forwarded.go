package gateway

import (
	"net/netip"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/limits"
)

// ForwardedRequest is a client's HTTP request, as a gateway reports it.
type ForwardedRequest struct {
	Method, Host string
	// URI is the path and query as the client sent them.
	URI string
	// For is the X-Forwarded-For list, which ends with the gateway's own client.
	For string
	// Peer is the gateway's address, which is used if For has no valid entry.
	Peer netip.Addr
	// Header returns the values of a header, given its canonical name.
	Header func(name string) []string
}

// normalizedRequest is a request in canonical form, so that a client cannot bypass a
// rule or obtain a new key by encoding it differently.
type normalizedRequest struct {
	method, host, path, query, address string
	// isPathAmbiguous marks a path that servers resolve differently, and that therefore
	// matches every path rule. Some servers do not resolve ".." at all.
	isPathAmbiguous bool
}

var (
	// ambiguousSyntax matches what only some servers treat as a separator or a dot.
	ambiguousSyntax = regexp.MustCompile(`(?i)[\\;]|//|%(2e|2f|3b|5c)`)
	// ambiguousParameter matches a ";" parameter whose end depends on the server.
	ambiguousParameter = regexp.MustCompile(`(?i);[^/]*(\\|%2f|%5c)`)
)

func (f *ForwardedRequest) normalizeRequest(proxies networks) normalizedRequest {
	uri, _, _ := strings.Cut(f.URI, "#")
	path, query, _ := strings.Cut(uri, "?")
	if scheme, rest, ok := strings.Cut(path, "://"); ok && !strings.Contains(scheme, "/") {
		_, path, _ = strings.Cut(rest, "/")
	}
	r := normalizedRequest{method: strings.ToUpper(f.Method), host: normalizeHost(f.Host), query: query, address: limits.FormatAddressKey(f.findClientAddress(proxies))}
	r.path, r.isPathAmbiguous = normalizePath(path)
	if r.isPathAmbiguous && ambiguousSyntax.MatchString(path) || strings.Contains(path, ";") && ambiguousParameter.MatchString(path) {
		r.path, r.isPathAmbiguous = "*", true // These paths share one key, so that variants get no extra quota.
	}
	return r
}

// normalizeHost lowercases host, and removes its port and trailing dot.
func normalizeHost(host string) string {
	if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
		host = host[:i]
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// normalizePath decodes and lowercases a path, and removes what some servers ignore:
// dot segments, repeated and trailing slashes, and ";" parameters. It also reports
// whether the path had a ".." segment.
func normalizePath(raw string) (cleaned string, hasParentSegment bool) {
	decoded := strings.ReplaceAll(percentDecode(raw), `\`, "/")
	if !strings.HasPrefix(decoded, "/") {
		decoded = "/" + decoded
	}
	if strings.Contains(decoded, ";") {
		segments := strings.Split(decoded, "/")
		for i := range segments {
			segments[i], _, _ = strings.Cut(segments[i], ";")
		}
		decoded = strings.Join(segments, "/")
	}
	return strings.ToLower(path.Clean(decoded)), strings.Contains(decoded, "/../") || strings.HasSuffix(decoded, "/..")
}

// percentDecode decodes each valid escape and keeps the invalid ones. url.PathUnescape
// fails on any invalid escape, which would let the valid ones bypass a path rule.
func percentDecode(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if n, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(n), i+2
			}
		}
		decoded = append(decoded, c)
	}
	return string(decoded)
}
