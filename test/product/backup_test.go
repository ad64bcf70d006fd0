//go:build unix

package product_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
)

func TestBackupAndRestore(t *testing.T) {
	const token, limitRequest = "a-token-for-the-backup-test", `{"key":"amy","limit":1,"window":"1h"}`
	dir := t.TempDir()
	file, source := filepath.Join(dir, "today.backup"), filepath.Join(dir, "source")
	n := startNode(t, "--token", token, "--data-dir", source)
	n.requireStatus(201, token, "PUT /leaderboards/arena", `{}`)
	n.requireStatus(200, token, "POST /leaderboards/arena/scores", `{"player":"amy","score":42}`)
	n.requireStatus(200, token, "POST /limit", limitRequest)
	n.requireStatus(200, token, "PUT /scripts/increment", `{"script":"return redis.call('INCR', KEYS[1])"}`)
	n.requireStatus(200, token, "POST /redis/pipeline", `[["SET","a",1],["RPUSH","b","x","y"],["HSET","c","f","v"],["EXPIREAT","c",4000000000]]`)

	_, _, err := runCommand(t, "backup", file, "--url", n.URL)
	require.ErrorContains(t, err, "401")
	require.NoFileExists(t, file)
	_, _, err = runCommand(t, "backup", file, "--url", n.URL, "--token", token)
	require.NoError(t, err)

	restoreAndVerify := func(t *testing.T, target ...string) *node {
		_, _, err := runCommand(t, append([]string{"restore", file}, target...)...)
		require.NoError(t, err)
		_, _, err = runCommand(t, append([]string{"restore", file}, target...)...)
		require.ErrorContains(t, err, "already holds data")
		restored := startNode(t, target...)
		assert.Contains(t, restored.requireStatus(200, "", "GET /leaderboards/arena/players/amy", ""), `"score":42`)
		restored.requireStatus(429, "", "POST /limit", limitRequest)
		assert.JSONEq(t, `{"result":2}`, restored.requireStatus(200, "", "POST /eval", `{"name":"increment","keys":["a"]}`))
		assert.JSONEq(t, `[{"result":["x","y"]},{"result":4000000000}]`,
			restored.requireStatus(200, "", "POST /redis/pipeline", `[["LRANGE","b",0,-1],["EXPIRETIME","c"]]`))
		return restored
	}
	t.Run("into a directory", func(t *testing.T) { restoreAndVerify(t, "--data-dir", t.TempDir()) })
	t.Run("into a store", func(t *testing.T) {
		fleet := restoreAndVerify(t, "--store", "redis://"+testbed.StartValkey(t).Addr)
		_, _, err := runCommand(t, "backup", file, "--url", fleet.URL)
		assert.ErrorContains(t, err, "with its own tools")
	})
	t.Run("into a cluster", func(t *testing.T) {
		url, other := testbed.StartValkeyCluster(t, 0).URL()+"?timeout=60s", filepath.Join(dir, "two-databases.backup")
		n.requireStatus(200, token, "POST /redis?db=1", `["SET","k","v"]`)
		_, _, err := runCommand(t, "backup", other, "--url", n.URL, "--token", token)
		require.NoError(t, err)
		_, _, err = runCommand(t, "restore", other, "--store", url)
		require.ErrorContains(t, err, "a cluster has only database 0")
		restoreAndVerify(t, "--store", url) // The rejected restore left it empty.
	})

	t.Run("not into a directory in use", func(t *testing.T) {
		_, _, err := runCommand(t, "restore", file, "--data-dir", source)
		assert.ErrorContains(t, err, "another process is using it")
	})
	t.Run("not from a damaged file", func(t *testing.T) {
		backupContents, _, err := runCommand(t, "backup", "-", "--url", n.URL, "--token", token)
		require.NoError(t, err)
		truncatedPath := writeFile(t, dir, "short.backup", backupContents[:len(backupContents)/2])
		_, _, err = runCommand(t, "restore", truncatedPath, "--data-dir", t.TempDir())
		assert.ErrorContains(t, err, "short.backup is damaged at offset")
	})
}

func TestCorruptLogPreventsStartup(t *testing.T) {
	dir := t.TempDir()
	n := startNode(t, "--data-dir", dir)
	n.requireStatus(200, "", "POST /eval", `{"script":"redis.call('SET','k','original')"}`)
	n.stopProcess()

	log := filepath.Join(dir, "00000001.log")
	data, err := os.ReadFile(log)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(log, bytes.Replace(data, []byte("original"), []byte("Original"), 1), 0o600))
	_, _, err = runCommand(t, "--http=0", "--data-dir", dir)
	assert.ErrorContains(t, err, log+" is damaged at offset ")
	assert.ErrorContains(t, err, "docs/durability.md")
}
