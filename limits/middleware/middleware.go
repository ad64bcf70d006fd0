// Package middleware puts a [limits.Limiter] in front of a net/http handler.
package middleware

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"

	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/limits/gateway"
)

// Limit returns middleware that decides the checks that buildChecks returns for each
// request. It sets the RateLimit headers, and responds to a denial with 429 and
// Retry-After. A request without checks is allowed. A concurrency lease is released
// when the handler returns, so its window should exceed the duration of the slowest
// request.
//
// If the limiter fails, the error is logged to the default logger and the response is
// 503.
func Limit(limiter *limits.Limiter, buildChecks func(*http.Request) []limits.Check) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			checks := buildChecks(r)
			if len(checks) == 0 {
				next.ServeHTTP(w, r)
				return
			}
			decision, err := limiter.Allow(r.Context(), checks...)
			if err != nil {
				if r.Context().Err() == nil {
					slog.ErrorContext(r.Context(), "rate limiter failed", "error", err)
				}
				writeStatus(w, http.StatusServiceUnavailable)
				return
			}
			decision.VisitHeaders(make([]byte, 0, 128), false, func(name string, value []byte) { w.Header().Set(name, string(value)) })
			if !decision.Allowed {
				writeStatus(w, http.StatusTooManyRequests)
				return
			}
			if decision.Lease != "" {
				// If Release fails, the lease expires after its window.
				defer func() { _, _ = limiter.Release(context.WithoutCancel(r.Context()), decision.Lease) }()
			}
			next.ServeHTTP(w, r)
		})
	}
}

func writeStatus(w http.ResponseWriter, status int) { http.Error(w, http.StatusText(status), status) }

// ByAddress applies a policy to the connection's remote address. Behind a proxy that is
// the proxy's address, so use [ByGateway] there.
func ByAddress(policy string) func(*http.Request) []limits.Check {
	return func(r *http.Request) []limits.Check {
		return []limits.Check{{Key: limits.FormatAddressKey(parsePeerAddress(r)), Policy: policy}}
	}
}

// ByGateway applies a gateway's rules. X-Forwarded-For counts only if the peer
// is one that the gateway trusts.
func ByGateway(compiledGateway *gateway.CompiledGateway) func(*http.Request) []limits.Check {
	return func(r *http.Request) []limits.Check {
		request := gateway.ForwardedRequest{Method: r.Method, Host: r.Host, URI: r.URL.RequestURI(), Peer: parsePeerAddress(r), Header: r.Header.Values}
		if compiledGateway.IsTrusted(request.Peer) {
			request.For = strings.Join(r.Header.Values("X-Forwarded-For"), ",")
		}
		return compiledGateway.AppendChecks(nil, &request)
	}
}

func parsePeerAddress(r *http.Request) netip.Addr {
	addr, _ := netip.ParseAddrPort(r.RemoteAddr)
	return addr.Addr()
}
