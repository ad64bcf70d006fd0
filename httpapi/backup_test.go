package httpapi_test

import (
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/engine/journal/crashfs"
	"github.com/tollboard/tollboard/httpapi"
	"github.com/tollboard/tollboard/internal/auth"
)

func TestBackup(t *testing.T) {
	log, err := journal.Open(crashfs.New(), journal.Options{ReservedBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler)}, nil)
	require.NoError(t, err)
	defer log.Close()
	const size = 300_000
	log.Append(make([]byte, size))

	forEachTransport(t, func(t *testing.T, start startFunc) {
		c := start(t, httpapi.Options{Backup: log.Backup, Keyring: newKeyring(t,
			httpapi.Token{Name: "operator", Scopes: []httpapi.Scope{auth.Admin}},
			httpapi.Token{Name: "is restricted", Scopes: []httpapi.Scope{auth.Admin}, Leaderboards: []string{"race-*"}},
			httpapi.Token{Name: "app", Scopes: []httpapi.Scope{auth.Data}},
		)})
		c.sendGet("/backup").requireStatus(http.StatusUnauthorized)
		c.withToken("app").sendGet("/backup").requireStatus(http.StatusForbidden)
		c.withToken("is restricted").sendGet("/backup").requireStatus(http.StatusForbidden)

		result := c.withToken("operator").sendGet("/backup").requireStatus(http.StatusOK)
		assert.Equal(t, strconv.Itoa(len(result.body)), result.header.Get(httpapi.BackupSizeHeader))
		var sizes []int
		require.NoError(t, journal.ReadBackup("response", strings.NewReader(result.body), func(record []byte) error {
			sizes = append(sizes, len(record))
			return nil
		}))
		assert.Equal(t, []int{size}, sizes)
	})
}
