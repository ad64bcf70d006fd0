//go:build unix

package product_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	_ "github.com/tollboard/tollboard/server" // A change to the service must invalidate cached test results.
)

const commandDirectory = "../../cmd/api"

// binaryDirectory holds the binary, and is removed after the tests.
var binaryDirectory string

func TestMain(m *testing.M) {
	var err error
	if binaryDirectory, err = os.MkdirTemp("", "tollboard-product-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDirectory)
	m.Run()
}

// buildBinary builds the command once, with the race detector if the tests have it.
var buildBinary = sync.OnceValues(func() (string, error) {
	// go test tracks what a test opens, so this ties cached results to the command's sources.
	if _, err := os.ReadDir(commandDirectory); err != nil {
		return "", err
	}
	info, _ := debug.ReadBuildInfo()
	isRaceEnabled := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	path := filepath.Join(binaryDirectory, "tollboard")
	build := exec.Command("go", "build", fmt.Sprint("-race=", isRaceEnabled), "-buildvcs=false", "-ldflags=-w", "-o", path, commandDirectory)
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building tollboard: %w\n%s", err, output)
	}
	return path, nil
})

// newCommand returns an unstarted tollboard process, which is killed when the test ends.
func newCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	path, err := buildBinary()
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), path, args...)
	command.Env = append(os.Environ(), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	return command
}

// runCommand runs tollboard until it exits. If it fails, err includes stderr.
func runCommand(t *testing.T, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	var stdoutBuffer, stderrBuffer bytes.Buffer
	command := newCommand(t, args...)
	command.Stdout, command.Stderr = &stdoutBuffer, &stderrBuffer
	if err = command.Run(); err != nil {
		err = fmt.Errorf("%w: %s", err, &stderrBuffer)
	}
	return stdoutBuffer.String(), stderrBuffer.String(), err
}
