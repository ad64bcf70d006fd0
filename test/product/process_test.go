//go:build unix

package product_test

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSignals(t *testing.T) {
	dir := t.TempDir()
	const limitRequest = `{"key":"amy","limit":1,"window":"1h"}`
	for _, status := range []int{200, 429} {
		n := startNodeIn(t, dir)
		require.NoError(t, n.process.Process.Signal(syscall.SIGHUP))
		n.waitForLog(`"msg":"reloaded"`)
		n.requireStatus(status, "", "POST /limit", limitRequest)
		n.stopProcess()
	}
	assert.DirExists(t, filepath.Join(dir, "tollboard-data"))
}

func TestHelpAndVersionOutput(t *testing.T) {
	help, _, err := runCommand(t, "--help")
	require.NoError(t, err)
	for _, text := range []string{"127.0.0.1:8080", "curl", "--config", "TOLLBOARD_TOKEN", "check"} {
		assert.Contains(t, help, text)
	}
	version, _, err := runCommand(t, "version")
	require.NoError(t, err)
	assert.Regexp(t, `^tollboard \S+ \(go`, version)
}
