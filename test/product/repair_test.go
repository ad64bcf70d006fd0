//go:build unix

package product_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRepairTruncatesOnlyWithTheFlag(t *testing.T) {
	dir := t.TempDir()
	n := startNode(t, "--data-dir", dir)
	n.requireStatus(201, "", "PUT /leaderboards/arena", `{}`)
	for i := range 20 {
		n.requireStatus(200, "", "POST /leaderboards/arena/scores", fmt.Sprintf(`{"player":"p%d","score":1}`, i))
	}
	_, _, err := runCommand(t, "repair", "--data-dir", dir, "--truncate")
	require.ErrorContains(t, err, "another process is using it")
	n.stopProcess()
	stdout, _, err := runCommand(t, "repair", "--data-dir", dir)
	require.NoError(t, err)
	assert.Contains(t, stdout, "needs no repair")

	logPath := filepath.Join(dir, "00000001.log")
	info, err := os.Stat(logPath)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(logPath, info.Size()/2))
	stdout, _, err = runCommand(t, "repair", "--data-dir", dir)
	require.ErrorContains(t, err, "--truncate")
	assert.Contains(t, stdout, logPath+" from offset ")
	_, _, err = runCommand(t, "--http=0", "--data-dir", dir)
	require.ErrorContains(t, err, "tollboard repair --data-dir "+dir)

	_, _, err = runCommand(t, "repair", "--data-dir", dir, "--truncate")
	require.NoError(t, err)
	n = startNode(t, "--data-dir", dir)
	n.requireStatus(200, "", "GET /leaderboards/arena/players/p0", "")
	n.requireStatus(404, "", "GET /leaderboards/arena/players/p19", "")

	missing := filepath.Join(dir, "missing")
	_, _, err = runCommand(t, "repair", "--data-dir", missing)
	assert.ErrorContains(t, err, "no such file or directory")
	assert.NoDirExists(t, missing)
}
