// Package gateways_test runs the example configs in the real gateways.
package gateways_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/httpapi"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/limits/gateway"
	"github.com/tollboard/tollboard/server/config"
	"github.com/tollboard/tollboard/store/storetest"
)

type proxy struct {
	name string
	args []string
	// showsQuota is whether a client that is allowed sees the RateLimit headers.
	showsQuota, failsOpen bool
}

var gateways = []proxy{
	{"nginx", []string{"-p", ".", "-c", "nginx.conf", "-e", "stderr", "-g", "daemon off; master_process off; pid nginx.pid;"}, true, true},
	{"caddy", []string{"run"}, true, true},
	{"traefik", []string{"--configFile=traefik.yaml"}, false, false},
}

// deployment is a gateway in front of Tollboard and a backend.
type deployment struct {
	t             *testing.T
	url           string
	limiter       *limits.Limiter
	stopTollboard func()
}

// startProxy runs a gateway on its example, with free ports and further replacements.
func (g proxy) startProxy(t *testing.T, replace ...string) *deployment {
	program, dir := testbed.FindProgram(t, g.name), t.TempDir()
	s := &deployment{t: t}
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	t.Cleanup(backend.Close)
	address := fmt.Sprint(":", testbed.ReservePort(t))
	s.url = "http://127.0.0.1" + address

	// By default nginx writes where only root may.
	paths := "\nhttp { access_log off; client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;"
	local := strings.NewReplacer(append(replace,
		":8000", address, ":8001", fmt.Sprint(":", testbed.ReservePort(t)), "127.0.0.1:8080", s.startTollboard(),
		"127.0.0.1:3000", backend.Listener.Addr().String(), "/var/www/site", dir, "\nhttp {", paths)...)
	files, err := os.ReadDir(g.name)
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join(g.name, file.Name()))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, file.Name()), []byte(local.Replace(string(text))), 0o600))
	}

	var log bytes.Buffer
	process := exec.CommandContext(t.Context(), program, g.args...)
	process.Dir, process.Stdout, process.Stderr = dir, &log, &log
	process.Env = append(os.Environ(), "XDG_DATA_HOME="+dir, "XDG_CONFIG_HOME="+dir)
	require.NoError(t, process.Start())
	t.Cleanup(func() {
		if _ = process.Wait(); t.Failed() {
			t.Log(log.String())
		}
	})
	testbed.WaitUntil(t, func() error {
		response, err := http.Get(s.url)
		if err == nil && response.Body.Close() == nil && response.StatusCode != http.StatusOK {
			err = fmt.Errorf("the gateway returned %s", response.Status)
		}
		return err
	})
	return s
}

func (s *deployment) startTollboard() (address string) {
	file, err := config.Load("tollboard.yaml")
	require.NoError(s.t, err)
	s.limiter, err = limits.New(s.t.Context(), storetest.OpenEmbedded(s.t), limits.Options{})
	require.NoError(s.t, err)
	s.t.Cleanup(s.limiter.Close)
	registry := gateway.NewRegistry(s.limiter)
	require.NoError(s.t, registry.Configure(file.Config))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(s.t, err)
	ctx, cancel := context.WithCancel(s.t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		assert.NoError(s.t, httpapi.New(httpapi.Options{Limiter: s.limiter, Gateways: registry}).Serve(ctx, listener))
	}()
	s.stopTollboard = func() { cancel(); <-stopped }
	s.t.Cleanup(s.stopTollboard)
	return listener.Addr().String()
}

// sendPost sends a body that the backend echoes. Headers come as name, value.
func (s *deployment) sendPost(path string, headers ...string) (int, http.Header) {
	sent := strings.Repeat("x", 100_000) // More than Tollboard accepts.
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.url+path, strings.NewReader(sent))
	require.NoError(s.t, err)
	request.Header.Set("Expect", "100-continue") // So that a denial does not interrupt the upload.
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		echoed, err := io.Copy(io.Discard, response.Body)
		require.NoError(s.t, err)
		assert.EqualValues(s.t, len(sent), echoed)
	}
	return response.StatusCode, response.Header
}

func TestGatewaysLimit(t *testing.T) {
	for _, g := range gateways {
		t.Run(g.name, func(t *testing.T) {
			s := g.startProxy(t)
			for i, expected := range []int{200, 200, 429, 429} {
				status, header := s.sendPost("/login?cost=0", "Cookie", strings.Repeat("c", 5000),
					"X-Forwarded-For", fmt.Sprint("198.51.100.", i), "X-Forwarded-Uri", "/", "X-Forwarded-Method", "GET")
				require.Equal(t, expected, status)
				assert.Equal(t, map[int]string{429: "60"}[status], header.Get("Retry-After"))
				if g.showsQuota || status == 429 {
					assert.Equal(t, fmt.Sprintf(`"login";r=%d;t=60`, max(0, 1-i)), header.Get("RateLimit"))
					assert.Equal(t, `"login";q=2;w=60`, header.Get("RateLimit-Policy"))
				}
			}
			status, _ := s.sendPost("//%4Cogin")
			assert.Equal(t, 429, status)
			status, _ = s.sendPost("/api/orders", "X-Api-Key", "sk-1")
			assert.Equal(t, 200, status)
			assert.Contains(t, s.limiter.GetStats(), limits.PolicyStats{Policy: "login", Allowed: 2, Denied: 3})
			decision, err := s.limiter.Allow(t.Context(), limits.Check{Key: "sk-1", Policy: "api", Peek: true})
			require.NoError(t, err)
			assert.EqualValues(t, 19, decision.Remaining)

			s.stopTollboard()
			status, _ = s.sendPost("/")
			assert.GreaterOrEqual(t, status, 500)
		})
	}
}

func TestGatewaysCanFailOpen(t *testing.T) {
	for _, g := range gateways {
		if !g.failsOpen {
			continue
		}
		t.Run(g.name, func(t *testing.T) {
			s := g.startProxy(t, "# fail open: ", "")
			for i, expected := range []int{200, 200, 429, 200} {
				if i == 3 {
					s.stopTollboard()
				}
				status, _ := s.sendPost("/login")
				assert.Equal(t, expected, status)
			}
		})
	}
}

func TestNginxPreservesUnrelated403(t *testing.T) {
	status, _ := gateways[0].startProxy(t).sendPost("/private/")
	assert.Equal(t, 403, status)
}
