package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tollboard/tollboard/server"
)

type checkCommand struct {
	File        string `arg:"" optional:"" help:"The configuration file."`
	Config      string `placeholder:"FILE" help:"The configuration file, as a flag."`
	EnvoyConfig string `placeholder:"DIR" help:"Rule files in the format of envoyproxy/ratelimit."`
}

func (c *checkCommand) Run(term terminal) error {
	file := cmp.Or(c.File, c.Config)
	if file == "" && c.EnvoyConfig == "" {
		return errors.New("a file or --envoy-config is required, as in: tollboard check tollboard.yaml")
	}
	r, err := server.CheckFiles(file, c.EnvoyConfig)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(term.stdout, "ok: policies %d, gateways %d, leaderboards %d, tokens %d\n",
		len(r.Policies), len(r.Gateways), len(r.Leaderboards), len(r.Tokens))
	return err
}
