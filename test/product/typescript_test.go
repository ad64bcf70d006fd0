//go:build unix

package product_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
)

// runNPM runs in the TypeScript example, whose packages include the compiler.
func runNPM(t *testing.T, env string, args ...string) string {
	t.Helper()
	const dir = "../../examples/typescript"
	cmd := exec.Command(testbed.FindProgram(t, "npm"), args...)
	if _, err := os.Stat(dir + "/node_modules"); err != nil && os.Getenv("TOLLBOARD_REQUIRE_PROGRAMS") != "1" {
		t.Skip("the packages are not installed: run `npm install` in examples/typescript")
	}
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env, "NPM_CONFIG_UPDATE_NOTIFIER=false")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func TestGeneratedClientTypeChecksAndCalls(t *testing.T) {
	require.Contains(t, runNPM(t, "TOLLBOARD_URL="+startNode(t).URL, "start"), "remaining 99\nrank 1\n")
}

func TestConsolePassesTypeCheck(t *testing.T) {
	app, err := filepath.Abs("../../httpapi/console/app.js")
	require.NoError(t, err)
	require.Empty(t, runNPM(t, "NO_COLOR=1", "exec", "--no", "--",
		"tsc", "--noEmit", "--allowJs", "--checkJs", "--strict", "--target", "es2023", "--moduleResolution", "bundler", app))
}
