package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/limits"
)

func (s *Server) listLimitRoutes() []route {
	const get, put, post, del = http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete
	limiter := s.opts.Limiter
	routes := []route{
		{method: post, pattern: "/limit", scope: auth.Limit, handle: s.decideRequest},
		{method: post, pattern: "/limit/batch", scope: auth.Limit, maxBody: 4 << 20, handle: s.decideBatch},
		{method: post, pattern: "/limit/refund", scope: auth.Limit, handle: newAdjustmentHandler(limiter.Refund)},
		{method: post, pattern: "/limit/charge", scope: auth.Limit, handle: newAdjustmentHandler(limiter.Charge)},
		{method: post, pattern: "/limit/reset", scope: auth.Limit, handle: s.resetUsage},
		{method: post, pattern: "/limit/release", scope: auth.Limit, maxBody: 2 << 20, handle: s.releaseLease},
		{method: post, pattern: "/limit/renew", scope: auth.Limit, maxBody: 2 << 20, handle: s.renewLease},
		{method: post, pattern: "/limit/envoy", scope: auth.Limit, isDisabled: s.opts.Envoy == nil, handle: s.decideForEnvoy},
		{method: get, pattern: "/limit/stats", scope: auth.Admin, query: []string{"top"}, handle: s.getLimitStats},

		{method: anyMethod, pattern: "/limit/gateway/{gateway}", scope: gatewayScope, handle: s.decideForGateway},
		{method: anyMethod, pattern: "/limit/gateway/{gateway}/*", scope: gatewayScope, handle: s.decideForGateway},
		{method: anyMethod, pattern: "/limit/nginx/{gateway}", scope: gatewayScope, handle: s.decideForNginx},
		{method: anyMethod, pattern: "/limit/nginx/{gateway}/*", scope: gatewayScope, handle: s.decideForNginx},

		{method: get, pattern: "/policies", scope: auth.Admin, handle: s.listPolicies},
		{method: get, pattern: "/policies/{policy}", scope: auth.Admin, handle: s.getPolicy},
		{method: put, pattern: "/policies/{policy}", scope: auth.Admin, handle: s.putPolicy},
		{method: del, pattern: "/policies/{policy}", scope: auth.Admin, handle: s.deletePolicy},
		{method: get, pattern: "/policies/{policy}/overrides", scope: auth.Admin, query: []string{"limit", "cursor"}, handle: s.listOverrides},
		{method: get, pattern: "/policies/{policy}/overrides/{key}", scope: auth.Admin, handle: s.getOverride},
		{method: put, pattern: "/policies/{policy}/overrides/{key}", scope: auth.Admin, handle: s.putOverride},
		{method: del, pattern: "/policies/{policy}/overrides/{key}", scope: auth.Admin, handle: s.deleteOverride},
	}
	for i := range routes {
		routes[i].isDisabled = routes[i].isDisabled || limiter == nil
	}
	return routes
}

// checkBody is one check as JSON. The limiter validates it.
type checkBody struct {
	Key          string `json:"key"`
	Policy       string `json:"policy"`
	limits.Limit `validate:"-"`
	Cost         *int64 `json:"cost"`
}

// limitBody is a request: one check, or a list.
type limitBody struct {
	checkBody
	Checks []checkBody `json:"checks"`
}

// appendChecks appends the body's checks, if the caller may make them. A top-level
// cost is the default for each check in a list.
func (b *limitBody) appendChecks(checks []limits.Check, caller *auth.Grant) ([]limits.Check, error) {
	list := b.Checks
	if list == nil {
		list = []checkBody{b.checkBody}
	} else if b.checkBody != (checkBody{Cost: b.Cost}) {
		return nil, apierror.ErrInvalidRequest.Errorf("checks: is mutually exclusive with a top-level key, policy or limit")
	}
	for i := range list {
		c := &list[i]
		if !caller.HasPolicy(c.Policy) {
			return nil, caller.RequirePolicy(c.Policy)
		}
		check := limits.Check{Key: c.Key, Policy: c.Policy, Limit: c.Limit}
		if cost := cmp.Or(c.Cost, b.Cost); cost != nil {
			check.Cost, check.Peek = *cost, *cost == 0
		}
		checks = append(checks, check)
	}
	return checks, nil
}

// parseChecks appends the checks of a request whose body is a limitBody.
func (x *exchange) parseChecks(checks []limits.Check) ([]limits.Check, error) {
	var body limitBody
	if err := x.decodeBody(&body); err != nil {
		return nil, err
	}
	return body.appendChecks(checks, x.caller)
}

func (s *Server) decideRequest(x *exchange) error {
	checks, err := x.parseChecks(make([]limits.Check, 0, 1))
	if err != nil {
		return err
	}
	decision, err := s.opts.Limiter.Allow(x.ctx, checks...)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if !decision.Allowed {
		status = http.StatusTooManyRequests
	}
	s.setLimitHeaders(x, &decision)
	return x.sendJSON(status, appendDecision(x.getBuffer(), &decision))
}

func (s *Server) setLimitHeaders(x *exchange, decision *limits.Decision) {
	decision.VisitHeaders(x.getBuffer(), s.opts.LegacyHeaders != nil && s.opts.LegacyHeaders(), x.SetHeaderBytes)
}

func (s *Server) decideBatch(x *exchange) error {
	var body struct {
		Requests []limitBody `json:"requests" validate:"min=1,max=1000"`
	}
	body.Requests = make([]limitBody, 0, x.estimateBatchLength())
	if err := x.decodeAndValidateBody(&body); err != nil {
		return err
	}
	batch, allChecks := make([][]limits.Check, len(body.Requests)), make([]limits.Check, 0, len(body.Requests))
	for i := range body.Requests {
		extendedChecks, err := body.Requests[i].appendChecks(allChecks, x.caller)
		if err != nil {
			return fmt.Errorf("requests[%d]: %w", i, err)
		}
		batch[i], allChecks = extendedChecks[len(allChecks):], extendedChecks
	}
	outcomes, err := s.opts.Limiter.AllowBatch(x.ctx, batch)
	if err != nil {
		return err
	}
	response := append(x.getBuffer(), `{"results":[`...)
	for i := range outcomes {
		if i > 0 {
			response = append(response, ',')
		}
		switch err := outcomes[i].Err; {
		case err == nil:
			response = appendDecision(response, &outcomes[i].Decision)
		case isUnexpected(err):
			return err
		default:
			response = append(appendProblem(append(response, `{"allowed":false,"error":`...), err), '}')
		}
	}
	return x.sendJSON(http.StatusOK, append(response, "]}"...))
}

// newAdjustmentHandler returns the handler of a refund or a charge.
func newAdjustmentHandler(adjust func(context.Context, string, ...limits.Check) (limits.Decision, error)) func(*exchange) error {
	return func(x *exchange) error {
		var body struct {
			limitBody
			RequestID string `json:"request_id"`
		}
		if err := x.decodeBody(&body); err != nil {
			return err
		}
		checks, err := body.appendChecks(nil, x.caller)
		if err != nil {
			return err
		}
		decision, err := adjust(x.ctx, cmp.Or(body.RequestID, x.getIdempotencyKey()), checks...)
		if err != nil {
			return err
		}
		return x.sendJSON(http.StatusOK, appendDecision(x.getBuffer(), &decision))
	}
}

func (s *Server) resetUsage(x *exchange) error {
	checks, err := x.parseChecks(nil)
	if err != nil {
		return err
	}
	decision, err := s.opts.Limiter.Reset(x.ctx, checks...)
	if err != nil {
		return err
	}
	return x.sendJSON(http.StatusOK, appendDecision(x.getBuffer(), &decision))
}

// parseLease returns the body's lease, if the caller may use its policies.
func (x *exchange) parseLease() (limits.Lease, error) {
	var body struct {
		Lease limits.Lease `json:"lease" validate:"required"`
	}
	if err := x.decodeAndValidateBody(&body); err != nil {
		return "", err
	}
	policies, err := body.Lease.ListPolicies()
	for _, policy := range policies {
		err = cmp.Or(err, x.caller.RequirePolicy(policy))
	}
	return body.Lease, err
}

func (s *Server) releaseLease(x *exchange) error {
	lease, err := x.parseLease()
	if err != nil {
		return err
	}
	wasHeld, err := s.opts.Limiter.Release(x.ctx, lease)
	if err != nil {
		return err
	}
	return x.sendJSON(http.StatusOK, fmt.Appendf(x.getBuffer(), `{"released":%t}`, wasHeld))
}

func (s *Server) renewLease(x *exchange) error {
	lease, err := x.parseLease()
	if err != nil {
		return err
	}
	ttl, err := s.opts.Limiter.Renew(x.ctx, lease)
	if err != nil {
		return err
	}
	return x.sendJSON(http.StatusOK, fmt.Appendf(x.getBuffer(), `{"renewed":true,"expires_after_ms":%d}`, ttl.Milliseconds()))
}
