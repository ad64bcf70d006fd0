package respapi

import (
	"io"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/auth"
)

// connectPipe serves one client over a pipe, which has no buffer and follows
// synctest's clock. The password is "root".
func connectPipe(t *testing.T, e *engine.Engine, request string) net.Conn {
	var keyring auth.Keyring
	require.NoError(t, keyring.Replace(auth.NewRootToken("root")))
	client, socket := net.Pipe()
	go serveClient(t.Context(), socket, Options{Engine: e, Keyring: &keyring, Logger: slog.New(slog.DiscardHandler)})
	_, err := io.WriteString(client, request)
	require.NoError(t, err)
	return client
}

func TestStalledUnauthenticatedClientIsDisconnectedWithoutBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, start := connectPipe(t, engine.New(time.Now), "PING\r\n"), time.Now()
		n, err := io.WriteString(client, "PING\r\n")
		require.ErrorIs(t, err, io.ErrClosedPipe)
		assert.Zero(t, n)
		assert.Equal(t, unauthenticatedTimeout, time.Since(start))
	})
}

func TestDisconnectIsDetectedWhenBlockedAfterAuth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := engine.New(time.Now)
		client := connectPipe(t, e, "AUTH root\r\nBLPOP jobs 0\r\n")
		_, err := io.ReadFull(client, make([]byte, len("+OK\r\n")))
		require.NoError(t, err)
		time.Sleep(2 * unauthenticatedTimeout)
		_, err = io.WriteString(client, "PING\r\n")
		require.NoError(t, err, "the client is authenticated")
		require.NoError(t, client.Close())
		synctest.Wait()

		var replies reply.Builder
		pusher := e.NewSession(&replies, engine.Client{})
		pusher.Do([]string{"RPUSH", "jobs", "a"})
		pusher.Do([]string{"LLEN", "jobs"})
		assert.EqualValues(t, 1, replies.Take().Int)
	})
}
