package server_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime/metrics"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/server"
)

// newConfig returns a Config with a free port and a new data directory.
func newConfig(t *testing.T) server.Config {
	return server.Config{HTTP: "127.0.0.1:0", DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}
}

func newServer(t *testing.T, config server.Config) *server.Server {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // The server must outlive the context of New.
	service, err := server.New(ctx, config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, service.Close()) })
	return service
}

func runInBackground(ctx context.Context, service *server.Server) <-chan error {
	runResult := make(chan error, 1)
	go func() { runResult <- service.Run(ctx) }()
	return runResult
}

func getStatus(t *testing.T, service *server.Server, token, path string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, service.GetURL()+path, nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestConfigErrorsNameTheField(t *testing.T) {
	for expected, config := range map[string]server.Config{
		`RESP: must be an address such as 127.0.0.1:8080 or :8080, got "6379"`:      {RESP: "6379"},
		`MaxConnections: must be at least 1, got -1`:                                {MaxConnections: -1},
		`MaxMemory: must be at least 1048576, got 256`:                              {MaxMemory: 256},
		`Fsync: must be one of always, everysec, got "never"`:                       {Fsync: "never"},
		`ScriptTimeout: must be greater than 0, got -1ns`:                           {ScriptTimeout: -1},
		`CORSOrigins: must be an origin such as https://game.example, or *, got ""`: {CORSOrigins: []string{"*", ""}},
		`TLSCert and TLSKey must be set together`:                                   {TLSKey: "key.pem"},
		`Ephemeral and Store are mutually exclusive`:                                {Ephemeral: true, Store: "redis://unused"},
	} {
		assert.EqualError(t, config.WithDefaults().Validate(), expected)
	}
}

func TestListenerOutsideLoopbackRequiresAToken(t *testing.T) {
	config := newConfig(t)
	config.GRPC = ":0"
	_, err := server.New(t.Context(), config)
	require.ErrorIs(t, err, server.ErrTokenRequired)
	var configErr *server.ConfigError
	require.ErrorAs(t, err, &configErr)
	assert.Equal(t, []string{"GRPC"}, configErr.Fields)
}

func TestStoppingReleasesPortsAndDataDirectory(t *testing.T) {
	for name, stopServer := range map[string]func(*server.Server){
		"Close without Run": func(service *server.Server) { require.NoError(t, service.Close()) },
		"Close during Run": func(service *server.Server) {
			runResult := runInBackground(t.Context(), service)
			require.Equal(t, http.StatusOK, getStatus(t, service, "", "/readyz"))
			require.NoError(t, service.Close())
			require.NoError(t, <-runResult)
		},
		"canceled context": func(service *server.Server) {
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			require.NoError(t, service.Run(ctx))
		},
	} {
		config := newConfig(t)
		config.HTTP = fmt.Sprint("127.0.0.1:", testbed.ReservePort(t))
		config.RESP, config.GRPC = "127.0.0.1:0", "127.0.0.1:0"
		service := newServer(t, config)
		assert.Equal(t, config.HTTP, service.GetAddresses().HTTP, name)
		assert.Regexp(t, `^127.0.0.1:[1-9]`, service.GetAddresses().RESP, name)
		stopServer(service)
		assert.ErrorIs(t, service.Run(t.Context()), server.ErrClosed, name)
		assert.ErrorIs(t, service.Reload(t.Context()), server.ErrClosed, name)
		newServer(t, config)
	}
}

func TestReloadAppliesOrReturnsTheError(t *testing.T) {
	config := newConfig(t)
	config.ConfigFile = filepath.Join(t.TempDir(), "tollboard.yaml")
	writeToken := func(fields string) {
		text := fmt.Sprintf("leaderboards: {arena: {}}\ntokens: [{name: game, sha256: %q, %s}]", auth.HashSecret("secret"), fields)
		require.NoError(t, os.WriteFile(config.ConfigFile, []byte(text), 0o600))
	}
	writeToken("scopes: [scores:read], leaderboards: [race]")
	service := newServer(t, config)
	runInBackground(t.Context(), service)

	writeToken("scopes: [unknown]")
	require.ErrorContains(t, service.Reload(t.Context()), "line 2")
	assert.Equal(t, http.StatusForbidden, getStatus(t, service, "secret", "/leaderboards/arena"))

	writeToken("scopes: [scores:read]")
	require.NoError(t, service.Reload(t.Context()))
	assert.Equal(t, http.StatusOK, getStatus(t, service, "secret", "/leaderboards/arena"))
}

func TestGarbageCollectorIsNotTunedByDefault(t *testing.T) {
	readSettings := func() [2]uint64 {
		samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/gomemlimit:bytes"}}
		metrics.Read(samples)
		return [2]uint64{samples[0].Value.Uint64(), samples[1].Value.Uint64()}
	}
	expected := readSettings()
	newServer(t, newConfig(t))
	assert.Equal(t, expected, readSettings())
}
