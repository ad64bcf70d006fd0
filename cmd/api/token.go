package main

import (
	"fmt"

	"github.com/goccy/go-yaml"

	"github.com/tollboard/tollboard/internal/auth"
)

type tokenCommand struct {
	Name         string       `arg:"" optional:"" default:"app" help:"Name of the token in logs and errors."`
	Scopes       []auth.Scope `env:"-" default:"admin" help:"Any of limit, scores:read, scores:write, scripts:run, data, metrics and admin."`
	Leaderboards []string     `env:"-" placeholder:"PATTERN" help:"Restrict the token to these boards."`
	Policies     []string     `env:"-" placeholder:"PATTERN" help:"Restrict the token to these policies."`
}

// Run prints the secret alone to standard output, for a script to capture.
func (c *tokenCommand) Run(term terminal) error {
	secret := auth.NewSecret()
	token := auth.Token{Name: c.Name, SHA256: auth.HashSecret(secret), Scopes: c.Scopes, Leaderboards: c.Leaderboards, Policies: c.Policies}
	if err := token.Validate(); err != nil {
		return err
	}
	entry, err := yaml.MarshalWithOptions(token, yaml.Flow(true))
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintln(term.stdout, secret); err != nil {
		return err
	}
	_, err = fmt.Fprintf(term.stderr, "\n# The token is shown only once. Add its hash to the configuration file:\ntokens:\n  - %s", entry)
	return err
}
