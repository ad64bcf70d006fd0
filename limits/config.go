package limits

import (
	"maps"
	"slices"
)

// Config holds the policies that a program or a config file defines. They are not
// stored, and take precedence over stored policies of the same names.
type Config struct {
	Policies map[string]Policy `json:"policies,omitempty"`
}

// compiledConfig is a validated [Config].
type compiledConfig struct {
	policies map[string]*PreparedPolicy
}

// Validate returns an [ErrInvalidRequest] error that starts with the path of the invalid
// field and a colon, as in "policies.api.limits[0].window: must be…".
func (c Config) Validate() error { return new(Limiter).Configure(c) }

// Configure replaces the current [Config], or returns the error of [Config.Validate]
// and changes nothing. Usage is kept.
func (l *Limiter) Configure(c Config) error {
	next := &compiledConfig{policies: map[string]*PreparedPolicy{}}
	for _, name := range slices.Sorted(maps.Keys(c.Policies)) {
		if err := ValidateName("policies."+name, name); err != nil {
			return err
		}
		p, err := c.Policies[name].compilePolicy()
		if err != nil {
			return prefixFieldPath(err, "policies.%s", name)
		}
		next.policies[name] = p
	}
	for name, p := range next.policies {
		p.name, p.counters = name, l.stats.getCounters(name)
	}
	l.config.Store(next)
	return nil
}
