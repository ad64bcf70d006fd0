package httpapi

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"slices"
	"time"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/duration"
	"github.com/tollboard/tollboard/internal/validation"
	"github.com/tollboard/tollboard/limits"
)

var overrideTTLTags = "gt=0s,max=" + time.Duration(limits.MaxWindow).String()

func (s *Server) listPolicies(x *exchange) error {
	policies := slices.DeleteFunc(s.opts.Limiter.ListPolicies(), func(d limits.Definition) bool { return !x.caller.HasPolicy(d.Name) })
	return x.sendValue(http.StatusOK, map[string][]limits.Definition{"policies": policies})
}

func (s *Server) getPolicy(x *exchange) error {
	definition, err := s.opts.Limiter.GetPolicy(x.getPathParam("policy"))
	if err != nil {
		return err
	}
	return x.sendValue(http.StatusOK, definition)
}

// putPolicy accepts the response of getPolicy, so that a policy can be read, edited
// and stored again.
func (s *Server) putPolicy(x *exchange) error {
	var body limits.Definition
	if err := x.decodeBody(&body); err != nil {
		return err
	}
	name := x.getPathParam("policy")
	if cmp.Or(body.Name, name) != name {
		return apierror.ErrInvalidRequest.Errorf("name: must be omitted or equal the path's %q, got %.100q", name, body.Name)
	}
	definition, err := s.opts.Limiter.PutPolicy(x.ctx, name, body.Policy)
	if err != nil {
		return err
	}
	return x.sendValue(http.StatusOK, definition)
}

func (s *Server) deletePolicy(x *exchange) error {
	return x.sendNoContent(s.opts.Limiter.DeletePolicy(x.ctx, x.getPathParam("policy")))
}

func (s *Server) listOverrides(x *exchange) error {
	size, err := x.getQueryInt("limit", defaultListSize, listSizeTags)
	if err != nil {
		return err
	}
	after, err := base64.RawURLEncoding.DecodeString(x.getQueryParam("cursor"))
	if err != nil {
		return apierror.ErrInvalidRequest.Errorf("cursor: must be an unmodified next_cursor, got %.100q", x.getQueryParam("cursor"))
	}
	if _, err := s.opts.Limiter.GetPolicy(x.getPathParam("policy")); err != nil {
		return err
	}
	var page struct {
		Overrides []limits.KeyOverride `json:"overrides"`
		Next      *string              `json:"next_cursor"`
	}
	for override := range s.opts.Limiter.ListOverrides(x.getPathParam("policy"), string(after)) {
		if len(page.Overrides) == size {
			page.Next = new(base64.RawURLEncoding.EncodeToString([]byte(page.Overrides[size-1].Key)))
			break
		}
		page.Overrides = append(page.Overrides, override)
	}
	return x.sendValue(http.StatusOK, page)
}

func (s *Server) getOverride(x *exchange) error {
	override, err := s.opts.Limiter.GetOverride(x.getPathParam("policy"), x.getPathParam("key"))
	if err != nil {
		return err
	}
	return x.sendValue(http.StatusOK, override)
}

func (s *Server) putOverride(x *exchange) error {
	var body struct {
		limits.Override
		TTL *duration.Duration `json:"ttl"`
	}
	if err := x.decodeBody(&body); err != nil {
		return err
	}
	var ttl time.Duration
	if body.TTL != nil {
		ttl = body.TTL.Std()
		if err := validation.ValidateValue("ttl", ttl, overrideTTLTags); err != nil {
			return err
		}
	}
	if body.Plan != "" && !x.caller.HasPolicy(body.Plan) {
		return x.caller.RequirePolicy(body.Plan)
	}
	override, err := s.opts.Limiter.PutOverride(x.ctx, x.getPathParam("policy"), x.getPathParam("key"), body.Override, ttl)
	if err != nil {
		return err
	}
	return x.sendValue(http.StatusOK, override)
}

func (s *Server) deleteOverride(x *exchange) error {
	return x.sendNoContent(s.opts.Limiter.DeleteOverride(x.ctx, x.getPathParam("policy"), x.getPathParam("key")))
}

func (s *Server) getLimitStats(x *exchange) error {
	top, err := x.getQueryInt("top", 20, listSizeTags)
	if err = cmp.Or(x.caller.RequireUnrestricted(), err); err != nil {
		return err
	}
	return x.sendValue(http.StatusOK, struct {
		Policies    []limits.PolicyStats `json:"policies"`
		MostLimited []limits.LimitedKey  `json:"most_limited"`
	}{s.opts.Limiter.GetStats(), s.opts.Limiter.ListMostLimited(top)})
}
