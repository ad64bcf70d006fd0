package clients_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/server"
)

const token = "a-token-for-the-client-tests"

// serverAddresses holds the addresses of a running server.
type serverAddresses struct{ http, resp string }

// startServer runs an empty, durable server until the test ends.
func startServer(t *testing.T) serverAddresses {
	t.Helper()
	service, err := server.New(t.Context(), server.Config{
		HTTP: "127.0.0.1:0", RESP: "127.0.0.1:0", Token: token, DataDir: t.TempDir(),
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	require.NoError(t, err)
	runResult := make(chan error, 1)
	go func() { runResult <- service.Run(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-runResult) })
	addresses := service.GetAddresses()
	return serverAddresses{http: addresses.HTTP, resp: addresses.RESP}
}
