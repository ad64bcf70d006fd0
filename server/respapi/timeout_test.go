package respapi

import (
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/internal/budget"
)

// connectWithBudget serves one client over a pipe, which has no buffer.
func connectWithBudget(t *testing.T, request string) (client net.Conn, getReservedSize func() int64) {
	buffers := budget.New(16 << 20)
	client, socket := net.Pipe()
	t.Cleanup(func() { client.Close() })
	go serveClient(t.Context(), socket, Options{Engine: engine.New(time.Now), Budget: buffers, Logger: slog.New(slog.DiscardHandler)})
	go func() { _, _ = io.WriteString(client, request) }()
	return client, func() int64 {
		synctest.Wait()
		usage := buffers.GetUsage()
		return usage[budget.SmallRequest].UsedBytes + usage[budget.LargeRequest].UsedBytes
	}
}

var largeEcho = "*2\r\n$4\r\nECHO\r\n$1000000\r\n" + strings.Repeat("v", 1_000_000) + "\r\n"

func TestAStalledClientReleasesItsBudget(t *testing.T) {
	for name, test := range map[string]struct {
		request      string
		readsReplies bool
	}{
		"unfinished argument": {largeEcho[:900_000], true},
		"unfinished command":  {"*100000\r\n" + strings.Repeat("$4\r\nPING\r\n", 90_000), true},
		"open transaction":    {"MULTI\r\n" + largeEcho, true},
		"watched keys":        {strings.Replace(largeEcho, "$4\r\nECHO", "$5\r\nWATCH", 1), true},
		"unread reply":        {largeEcho, false},
		"unread pipeline":     {strings.Repeat("PING\r\n", 200_000), false},
		"blocked pipeline":    {"BLPOP jobs 0\r\n" + largeEcho, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, getReservedSize := connectWithBudget(t, test.request)
				if test.readsReplies {
					go func() { _, _ = io.Copy(io.Discard, client) }()
				}
				time.Sleep(stallTimeout / 2)
				assert.Greater(t, getReservedSize(), int64(800_000))
				time.Sleep(stallTimeout)
				assert.Zero(t, getReservedSize())
				_, err := io.WriteString(client, "PING\r\n")
				assert.ErrorIs(t, err, io.ErrClosedPipe)
			})
		})
	}
}

func TestASlowReaderStaysConnectedAndIsThenTrimmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, getReservedSize := connectWithBudget(t, largeEcho)
		for _, size := range []int64{300_000, 300_000, 300_000, 100_012} {
			time.Sleep(stallTimeout * 2 / 3)
			_, err := io.CopyN(io.Discard, client, size)
			require.NoError(t, err)
		}
		time.Sleep(2 * trimInterval)
		assert.Zero(t, getReservedSize())
		time.Sleep(time.Hour)
		_, err := io.WriteString(client, "PING\r\n")
		assert.NoError(t, err)
	})
}

func TestABlockedClientStaysConnected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := connectWithBudget(t, largeEcho+"BLPOP jobs 0\r\n")
		go func() { _, _ = io.Copy(io.Discard, client) }()
		time.Sleep(time.Hour)
		_, err := io.WriteString(client, "PING\r\n")
		assert.NoError(t, err)
	})
}
