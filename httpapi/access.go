package httpapi

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/internal/auth"
)

// authenticateRequest sets x.caller, or returns an error if the caller may not use the route.
func (s *Server) authenticateRequest(x *exchange) (err error) {
	if x.route.scope == gatewayScope {
		return nil
	}
	isOriginListed := s.setCORSHeaders(x)
	if x.route.scope == publicScope {
		return nil
	}
	if s.opts.Keyring.AllowsAnonymous() {
		if err := rejectCrossSiteRequest(x, isOriginListed); err != nil {
			return err
		}
	}
	x.caller, err = s.authorizeToken(auth.ParseBearerToken(x.GetHeader("Authorization")), x.route.scope)
	return err
}

// authorizeToken returns the grant of a secret that has the scope.
func (s *Server) authorizeToken(secret string, scope auth.Scope) (*auth.Grant, error) {
	grant, err := s.opts.Keyring.Authenticate([]byte(secret))
	if err != nil {
		return nil, err
	}
	return grant, grant.RequireScope(scope)
}

// rejectCrossSiteRequest protects a service without tokens from web pages on the
// same machine. A page can send cross-site requests, which browsers label, or
// rebind its DNS name to this machine, which the Host header reveals.
func rejectCrossSiteRequest(x *exchange, isOriginListed bool) error {
	host := x.GetHost()
	if !isLocalName(host) {
		return errHostNotAllowed.Errorf("Host: must be localhost or an IP address while no token is configured, got %q", host)
	}
	if isOriginListed {
		return nil
	}
	site, origin := x.GetHeader("Sec-Fetch-Site"), x.GetHeader("Origin")
	_, originHost, _ := strings.Cut(origin, "://")
	if site != "" && site != "same-origin" && site != "none" || origin != "" && !strings.EqualFold(originHost, host) {
		return errOriginNotAllowed
	}
	return nil
}

// isLocalName reports whether a Host header is one that no DNS server controls.
func isLocalName(host string) bool {
	if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
		host = host[:i]
	}
	if host == "127.0.0.1" || host == "" {
		return true
	}
	if host = strings.ToLower(host); host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	_, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil
}

// setCORSHeaders lets the calling page read the response if its origin is listed,
// and reports whether it is.
func (s *Server) setCORSHeaders(x *exchange) bool {
	if len(s.opts.Origins) == 0 {
		return false
	}
	x.SetHeader("Vary", "Origin")
	origin := x.GetHeader("Origin")
	if !s.isOriginAllowed(origin) {
		return false
	}
	x.SetHeader("Access-Control-Allow-Origin", origin)
	x.SetHeader("Access-Control-Expose-Headers", "*")
	return true
}

func (s *Server) isOriginAllowed(origin string) bool {
	return origin != "" && slices.ContainsFunc(s.opts.Origins, func(listed string) bool {
		return strings.EqualFold(strings.TrimSuffix(listed, "/"), origin) || listed == "*" && !s.opts.Keyring.AllowsAnonymous()
	})
}

// setPreflightHeaders sets the headers of a CORS preflight response. It returns
// false if the request's origin is not allowed.
func (s *Server) setPreflightHeaders(x *exchange, methods string) bool {
	if !s.isOriginAllowed(x.GetHeader("Origin")) {
		return false
	}
	x.SetHeader("Access-Control-Allow-Methods", methods)
	x.SetHeader("Access-Control-Allow-Headers", "Authorization, *") // The star never covers Authorization.
	x.SetHeader("Access-Control-Max-Age", "600")
	return true
}
