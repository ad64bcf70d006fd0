// Package gateway maps the HTTP requests that a reverse proxy forwards to
// [limits.Check] values.
//
// A [Gateway] lists rules, each of which selects requests and says how to build
// their key. A [Registry] holds the compiled gateways of a [Config].
package gateway

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/limits"
)

// ErrGatewayNotFound is returned for a name that the current [Config] does not define.
var ErrGatewayNotFound = apierror.New(apierror.NotFound, "gateway_not_found", "gateway not found")

// Config holds gateways and the policies that their rules can name.
type Config struct {
	// Policies becomes the limiter's [limits.Config].
	Policies map[string]limits.Policy `json:"policies,omitempty"`
	Gateways map[string]Gateway       `json:"gateways,omitempty"`
}

// Validate returns a [limits.ErrInvalidRequest] error that starts with the path of
// the invalid field and a colon, as in "gateways.edge.rules[0].cost: must be…".
func (c Config) Validate() error {
	if err := (limits.Config{Policies: c.Policies}).Validate(); err != nil {
		return err
	}
	_, err := c.compileGateways(new(limits.Limiter))
	return err
}

func (c Config) compileGateways(limiter *limits.Limiter) (gateways map[string]*CompiledGateway, err error) {
	policies := map[string]*limits.PreparedPolicy{}
	for name, policy := range c.Policies {
		if policies[name], err = limiter.Prepare(name, policy); err != nil {
			return nil, err
		}
	}
	gateways = map[string]*CompiledGateway{}
	for _, name := range slices.Sorted(maps.Keys(c.Gateways)) {
		if err := limits.ValidateName("gateways."+name, name); err != nil {
			return nil, err
		}
		if gateways[name], err = c.Gateways[name].compileGateway(policies); err != nil {
			return nil, fmt.Errorf("gateways.%s.%w", name, err)
		}
	}
	return gateways, nil
}

// Registry holds the gateways of a limiter by name. It is safe for concurrent use.
type Registry struct {
	limiter  *limits.Limiter
	gateways atomic.Pointer[map[string]*CompiledGateway]
}

// NewRegistry returns an empty registry for limiter.
func NewRegistry(limiter *limits.Limiter) *Registry {
	r := &Registry{limiter: limiter}
	r.gateways.Store(new(map[string]*CompiledGateway))
	return r
}

// Configure replaces the gateways and the limiter's [limits.Config], or returns the
// error of [Config.Validate] and changes nothing. Usage is kept. It calls
// [limits.Limiter.MaskKeys] for each policy whose rule has a credential in its key.
func (r *Registry) Configure(config Config) error {
	if err := config.Validate(); err != nil {
		return err
	}
	gateways, err := config.compileGateways(r.limiter)
	if err != nil {
		return err
	}
	// Masking starts first, so that no request stores a credential in clear text.
	for _, compiled := range gateways {
		for _, rule := range compiled.rules {
			if slices.ContainsFunc(rule.key, func(part keyPart) bool { return limits.IsCredentialName(part.name) }) {
				r.limiter.MaskKeys(rule.policyName, rule.policyName)
			}
		}
	}
	if err := r.limiter.Configure(limits.Config{Policies: config.Policies}); err != nil {
		return err
	}
	r.gateways.Store(&gateways)
	return nil
}

// Get returns the named gateway, or [ErrGatewayNotFound]. A nil Registry is empty.
func (r *Registry) Get(name string) (*CompiledGateway, error) {
	if r != nil {
		if compiled := (*r.gateways.Load())[name]; compiled != nil {
			return compiled, nil
		}
	}
	return nil, ErrGatewayNotFound.Errorf("gateway %.80q is not defined in the config file", name)
}
