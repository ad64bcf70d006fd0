package httpapi

import (
	"net/http"
	"net/http/pprof"

	"github.com/tollboard/tollboard"
	"github.com/tollboard/tollboard/internal/auth"
)

func (s *Server) listOperationRoutes() []route {
	return []route{
		{method: http.MethodGet, pattern: "/healthz", scope: publicScope, handle: getHealth},
		{method: http.MethodGet, pattern: "/readyz", scope: publicScope, handle: s.getReadiness},
		{method: http.MethodGet, pattern: "/openapi.yaml", scope: publicScope, handle: getOpenAPIDocument},
		{method: http.MethodGet, pattern: "/metrics", scope: auth.Metrics, query: anyQuery, isDisabled: s.opts.Metrics == nil, handle: s.getMetrics},
		{method: http.MethodGet, pattern: "/debug/pprof/{profile}", scope: auth.Admin, query: []string{"seconds", "debug", "gc"}, handle: getProfile},
	}
}

func getHealth(x *exchange) error {
	return x.sendJSON(http.StatusOK, append(x.getBuffer(), `{"status":"ok"}`...))
}

// getReadiness returns 200 during a store outage: a node removed from service
// could not apply its policies' on_store_error.
func (s *Server) getReadiness(x *exchange) error {
	ready := struct {
		Status   string   `json:"status"`
		Problems []string `json:"problems,omitempty"`
		Warnings []string `json:"warnings,omitempty"`
	}{Status: "ok"}
	if s.opts.StoreHealth != nil {
		ready.Problems, ready.Warnings = s.opts.StoreHealth()
	}
	// The route is public, so it does not name the policies.
	if s.opts.Limiter != nil && len(s.opts.Limiter.ListOverflowingPolicies()) > 0 {
		ready.Problems = append(ready.Problems, "limiter memory is full: some keys are counted in the overflow table; "+
			"the log and tollboard_limit_overflow name their policies")
	}
	if len(ready.Problems) > 0 {
		ready.Status = "degraded"
	}
	return x.sendValue(http.StatusOK, ready)
}

func getOpenAPIDocument(x *exchange) error {
	return x.sendResponse(http.StatusOK, "application/yaml", tollboard.OpenAPI)
}

// getMetrics rejects restricted tokens, because its labels name every policy.
func (s *Server) getMetrics(x *exchange) error {
	if err := x.caller.RequireUnrestricted(); err != nil {
		return err
	}
	return x.delegateTo(s.opts.Metrics)
}

// getProfile serves Go's profiles, but not the command line, which may contain a token.
func getProfile(x *exchange) error {
	if err := x.caller.RequireUnrestricted(); err != nil {
		return err
	}
	switch name := x.getPathParam("profile"); name {
	case "profile":
		return x.delegateTo(http.HandlerFunc(pprof.Profile))
	case "trace":
		return x.delegateTo(http.HandlerFunc(pprof.Trace))
	default:
		return x.delegateTo(pprof.Handler(name))
	}
}
