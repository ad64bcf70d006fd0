package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

// clientFlags holds the flags of a subcommand that calls a running service.
type clientFlags struct {
	URL    string `default:"http://127.0.0.1:8080" help:"URL of the running service."`
	Token  string `placeholder:"TOKEN" help:"Token for the service, if it requires one."`
	CACert string `placeholder:"FILE" help:"A PEM certificate to trust instead of the system's certificates."`
}

// sendRequest returns a successful response, whose body the caller must close. Any
// other status becomes an error with the service's problem detail.
func (r *clientFlags) sendRequest(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	if !strings.Contains(r.URL, "://") {
		return nil, fmt.Errorf("--url: must start with http:// or https://, got %q", r.URL)
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(r.URL, "/")+path, body)
	if err != nil {
		return nil, err
	}
	if token := strings.TrimSpace(r.Token); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	client, err := r.newClient()
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	problem := struct {
		Detail string `json:"detail"`
	}{Detail: "is this the URL of Tollboard?"}
	_ = json.UnmarshalRead(response.Body, &problem) // Any other body keeps the default detail.
	return nil, fmt.Errorf("%s: %s", response.Status, problem.Detail)
}

func (r *clientFlags) newClient() (*http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableKeepAlives = true
	if r.CACert != "" {
		pem, err := os.ReadFile(r.CACert)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--ca-cert: %s holds no PEM certificate", r.CACert)
		}
	}
	return &http.Client{Transport: transport}, nil
}
