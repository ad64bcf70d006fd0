//go:build unix

package product_test

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInvalidFlagsAreNamedInErrors(t *testing.T) {
	occupiedListener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer occupiedListener.Close()
	dir := filepath.Join(t.TempDir(), "data")
	for args, expected := range map[string]string{
		"--http :0":        "TOLLBOARD_TOKEN",
		"--resp 0.0.0.0:0": "--resp: no token is set",
		"--grpc [::]:0":    "--grpc: no token is set",
		"--http localhost": "--http: must be an address such as",
		"--http " + occupiedListener.Addr().String(): "--http: listen",
		"--fsync never":                      "--fsync: must be one of always, everysec",
		"--max-memory lots":                  "must be a size such as",
		"--max-memory 1,5GB":                 "must be a size such as",
		"--max-memory 256":                   "specify a unit",
		"--script-timeout 0":                 "--script-timeout",
		"--tls-cert a.pem":                   "--tls-cert and --tls-key must be set together",
		"--tls-cert a.pem --tls-key b.pem":   "a.pem",
		"--cors-origins game.example":        "--cors-origins: must be an origin such as",
		"--store redis://unused --resp 0":    "--resp and --store are mutually exclusive",
		"--store redis://unused --ephemeral": "--ephemeral and --store are mutually exclusive",
		"--config missing.yaml":              "missing.yaml",
		"--max-connections 0":                "--max-connections: must be at least 1, got 0",
		"--script-max-depth 10001":           "--script-max-depth: must be at most 10000, got 10001",
		"--data-dir=":                        "--data-dir: is required",
		"--htp 1":                            `did you mean`,
	} {
		_, _, err := runCommand(t, append([]string{"--http=0", "--data-dir", dir}, strings.Fields(args)...)...)
		assert.ErrorContains(t, err, expected, args)
	}
	assert.NoDirExists(t, dir, "a failed start must create no directory")
}

func TestEnvironmentVariablesSetFlags(t *testing.T) {
	t.Setenv("TOLLBOARD_TOKEN", "from-a-file\n")
	t.Setenv("TOLLBOARD_RESP", "")
	t.Setenv("TOLLBOARD_MAX_MEMORY", "256MB")
	n := startNode(t)
	n.requireStatus(401, "", "GET /metrics", "")
	assert.Contains(t, n.requireStatus(200, "from-a-file", "GET /metrics", ""), "tollboard_memory_max_bytes 2.68435456e+08")
}

func TestTokenWorksAsPrinted(t *testing.T) {
	secret, entry, err := runCommand(t, "token", "game: one", "--scopes", "scores:read,Data", "--leaderboards", "*-race")
	require.NoError(t, err)
	secret = strings.TrimSpace(secret)
	assert.NotContains(t, entry, secret)
	file := writeFile(t, t.TempDir(), "tollboard.yaml", entry)

	report, _, err := runCommand(t, "check", file)
	require.NoError(t, err)
	assert.Equal(t, "ok: policies 0, gateways 0, leaderboards 0, tokens 1\n", report)

	n := startNode(t, "--config", file)
	n.requireStatus(200, secret, "GET /keys", "")
	n.requireStatus(404, secret, "GET /leaderboards/night-race", "")
	n.requireStatus(403, secret, "GET /leaderboards/arena", "")
}

func TestCheckReportsTheLine(t *testing.T) {
	file := writeFile(t, t.TempDir(), "tollboard.yaml", "policies:\n  api:\n    limits: [{limit: 5, windwo: 1m}]\n")
	_, _, err := runCommand(t, "check", "--config", file)
	assert.ErrorContains(t, err, file+`: line 3: unknown field "policies.api.limits[0].windwo"`)
	_, _, err = runCommand(t, "check")
	assert.ErrorContains(t, err, "is required")
}
