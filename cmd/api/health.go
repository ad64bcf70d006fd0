package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tollboard/tollboard/server"
)

// healthCommand is the health check of an image that has no curl. It reads the
// same environment variables as the service.
type healthCommand struct {
	HTTP    address `default:"127.0.0.1:8080" help:"The address of the HTTP API."`
	TLSCert string  `placeholder:"FILE" help:"If set, connect with TLS."`
}

func (c *healthCommand) Run(ctx context.Context, term terminal) error {
	baseURL, err := server.FormatURL(string(c.HTTP), c.TLSCert != "")
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, baseURL+"/readyz", nil)
	if err != nil {
		return err
	}
	// The certificate is for the service's public host name, and the probe sends no secret.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := (&http.Client{Timeout: 3 * time.Second, Transport: transport}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s returned %s", request.URL, response.Status)
	}
	_, err = io.Copy(term.stdout, response.Body)
	return err
}
