package httpapi

import (
	"cmp"
	"net/http"
	"strings"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/limits/gateway"
)

// decideForGateway serves Traefik, Caddy and Envoy's ext_authz, which forward a
// denial to their client unchanged.
func (s *Server) decideForGateway(x *exchange) error {
	return s.decideForwarded(x, http.StatusTooManyRequests)
}

// decideForNginx serves auth_request, which accepts only 401 and 403 as denials.
// nginx rewrites 403 to 429, so no other error may have that status.
func (s *Server) decideForNginx(x *exchange) error {
	// nginx forwards the client's value of any header that it does not set, so a
	// configuration that omits one must fail from the first request.
	for _, name := range [...]string{"X-Forwarded-Method", "X-Forwarded-Host", "X-Forwarded-Uri", "X-Forwarded-For"} {
		if x.GetHeader(name) == "" {
			return errGatewayMisconfigured.Errorf("%s: is missing; set it with proxy_set_header", name)
		}
	}
	err := s.decideForwarded(x, http.StatusForbidden)
	if err != nil && getErrorStatus(err) < http.StatusInternalServerError {
		return errGatewayMisconfigured.Errorf("%s", err.Error())
	}
	return err
}

func (s *Server) decideForwarded(x *exchange, deniedStatus int) error {
	compiledGateway, err := s.opts.Gateways.Get(x.getPathParam("gateway"))
	if err != nil {
		return err
	}
	request := x.getForwardedRequest()
	checks := compiledGateway.AppendChecks(make([]limits.Check, 0, 4), &request)
	if !compiledGateway.IsTrusted(request.Peer) {
		if err := s.authorizeGateway(x, checks); err != nil {
			return err
		}
	}
	if len(checks) == 0 {
		return x.sendEmpty(http.StatusOK)
	}
	decision, err := s.opts.Limiter.Allow(x.ctx, checks...)
	if err != nil {
		return err
	}
	s.setLimitHeaders(x, &decision)
	switch {
	case decision.Allowed:
		return x.sendEmpty(http.StatusOK)
	case deniedStatus == http.StatusForbidden: // A body would make nginx close its connection.
		return x.sendEmpty(deniedStatus)
	}
	decision.Limits = nil // The client must not see the other rules' keys.
	return x.sendJSON(deniedStatus, appendDecision(x.getBuffer(), &decision))
}

// getForwardedRequest returns the client's request. Envoy sends no X-Forwarded
// headers, but appends the original path to the route.
func (x *exchange) getForwardedRequest() gateway.ForwardedRequest {
	request := gateway.ForwardedRequest{
		Method: cmp.Or(x.GetHeader("X-Forwarded-Method"), x.method),
		Host:   x.GetHeader("X-Forwarded-Host"),
		URI:    x.GetHeader("X-Forwarded-Uri"),
		For:    strings.Join(x.GetHeaderValues("X-Forwarded-For"), ","),
		Peer:   x.GetPeerAddress(),
		Header: x.GetHeaderValues,
	}
	if request.Host == "" {
		request.Host = x.GetHost()
	}
	if request.URI == "" {
		request.URI = "/" + x.getPathParam("*") + "?" + x.rawQuery
	}
	return request
}

// authorizeGateway authenticates an untrusted peer by its token.
func (s *Server) authorizeGateway(x *exchange, checks []limits.Check) error {
	secret := x.GetHeader("Tollboard-Token")
	if secret == "" || s.opts.Keyring.AllowsAnonymous() {
		return errUntrustedPeer.Errorf("peer %s is not trusted by this gateway: list it under trusted, or send a limit token in Tollboard-Token", x.GetPeerAddress())
	}
	caller, err := s.authorizeToken(secret, auth.Limit)
	for i := 0; err == nil && i < len(checks); i++ {
		err = caller.RequirePolicy(checks[i].Policy)
	}
	return err
}

// decideForEnvoy responds as the /json route of envoyproxy/ratelimit does.
func (s *Server) decideForEnvoy(x *exchange) error {
	var request rls.RateLimitRequest
	if err := protojson.Unmarshal(x.body, &request); err != nil {
		return apierror.ErrInvalidRequest.Errorf("the body is not a RateLimitRequest: %w", err)
	}
	response, err := s.opts.Envoy.Decide(x.ctx, x.caller, &request)
	if err != nil {
		return err
	}
	body, err := protojson.MarshalOptions{}.MarshalAppend(x.getBuffer(), response)
	if err != nil {
		return err
	}
	if response.GetOverallCode() == rls.RateLimitResponse_OVER_LIMIT {
		return x.sendJSON(http.StatusTooManyRequests, body)
	}
	return x.sendJSON(http.StatusOK, body)
}
