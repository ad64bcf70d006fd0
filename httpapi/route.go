package httpapi

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/tollboard/tollboard/httpapi/internal/transport"
	"github.com/tollboard/tollboard/internal/auth"
)

// route is one entry of the route table.
type route struct {
	// method is an HTTP method, or anyMethod. GET also matches HEAD.
	method string
	// pattern has chi's syntax: "/boards/{board}", with an optional "/*" at the end.
	pattern string
	// scope is the scope that the caller's token must have, or publicScope or gatewayScope.
	scope auth.Scope
	// query lists the route's query parameters. Others are rejected, unless the list
	// is anyQuery or the route needs no token.
	query []string
	// maxBody is the maximum length of the body. Zero is [transport.DefaultBodyLimit].
	maxBody int
	// isDisabled omits the route, because the component that it needs is nil.
	isDisabled bool
	// handle sends a response, or returns an error, which becomes a problem response.
	handle func(*exchange) error

	recordMetrics func(status int, elapsed time.Duration)
}

const (
	anyMethod = "*"

	// publicScope marks a route that needs no token and has no caller.
	publicScope auth.Scope = "public"
	// gatewayScope marks a route that does its own authentication, because a gateway
	// forwards its client's Authorization, Origin and Host.
	gatewayScope auth.Scope = "gateway"
)

var anyQuery = []string{"*"}

func (rt *route) getBodyLimit() int { return cmp.Or(rt.maxBody, transport.DefaultBodyLimit) }

func (rt *route) needsToken() bool { return rt.scope != publicScope && rt.scope != gatewayScope }

func (s *Server) registerRoute(rt *route) {
	if s.opts.Instrument != nil {
		rt.recordMetrics = s.opts.Instrument(rt.method, rt.pattern)
	}
	s.router.addRoute(rt)
}

// handleUnmatched handles a request that matches no route, such as a CORS preflight.
func (s *Server) handleUnmatched(x *exchange) error {
	allowedMethods := strings.Join(s.router.listMethods(x.path), ", ")
	switch {
	case allowedMethods == "":
		return errRouteNotFound
	case x.method == http.MethodOptions && s.setPreflightHeaders(x, allowedMethods):
		return x.sendEmpty(http.StatusNoContent)
	}
	x.SetHeader("Allow", allowedMethods)
	return errMethodNotAllowed.Errorf("method: must be one of %s for this path, got %.20q", allowedMethods, x.method)
}
