package httpapi_test

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/httpapi"
)

func (p pipeClient) getHealthStatus() int {
	status, body := p.sendGet("/healthz")
	_, err := io.Copy(io.Discard, body)
	require.NoError(p.t, err)
	return status
}

func TestANewConnectionReplacesTheLongestIdleOne(t *testing.T) {
	for name, options := range map[string]func() httpapi.Options{
		"connection limit": func() httpapi.Options { return httpapi.Options{MaxConnections: 2} },
		"buffer budget":    func() httpapi.Options { return httpapi.Options{BufferBudget: httpapi.NewBufferBudget(64 << 10)} },
	} {
		t.Run(name, func(t *testing.T) {
			runWithFakeClock(t, options(), func(t *testing.T, first pipeClient) {
				require.Equal(t, http.StatusOK, first.getHealthStatus())
				second := first.openConnection()
				require.Equal(t, http.StatusOK, second.getHealthStatus())
				time.Sleep(4 * time.Second)
				assert.Equal(t, http.StatusServiceUnavailable, first.openConnection().getHealthStatus())

				require.Equal(t, http.StatusOK, first.getHealthStatus())
				time.Sleep(time.Minute)
				assert.Equal(t, http.StatusOK, first.openConnection().getHealthStatus())
				_, err := second.responses.ReadByte()
				require.ErrorIs(t, err, io.EOF)
				assert.Equal(t, http.StatusOK, first.getHealthStatus())
			})
		})
	}
}

func TestAnEventStreamIsNotEvicted(t *testing.T) {
	runWithFakeClock(t, httpapi.Options{MaxConnections: 1}, func(t *testing.T, watcher pipeClient) {
		require.Equal(t, http.StatusOK, watcher.getHealthStatus())
		status, _ := watcher.sendGet("/events/a")
		require.Equal(t, http.StatusOK, status)
		time.Sleep(10 * time.Second)
		assert.Equal(t, http.StatusServiceUnavailable, watcher.openConnection().getHealthStatus())
	})
}
