// Package testbed starts the external programs that tests run against.
package testbed

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// WaitTimeout bounds a wait for an event that must happen. It is long so that tests do
// not fail on a loaded machine.
const WaitTimeout = 60 * time.Second

// FindProgram returns the path of a program. If it is not installed the test is
// skipped, or fails when TOLLBOARD_REQUIRE_PROGRAMS is 1.
func FindProgram(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("TOLLBOARD_REQUIRE_PROGRAMS") != "1" {
		t.Skipf("%s is not installed", name)
	}
	require.NoError(t, err)
	return path
}

// ReservePort returns a loopback TCP port on which nothing listens. It leaves a
// connection there in TIME_WAIT: for a minute the kernel then hands the port to
// no other socket, though a server may still bind it.
func ReservePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	defer client.Close()
	server, err := listener.Accept()
	require.NoError(t, err)
	require.NoError(t, server.Close()) // The side that closes first does the waiting.
	return listener.Addr().(*net.TCPAddr).Port
}

// WaitUntil polls until the check passes, and fails the test with the check's last
// error if it never does.
func WaitUntil(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(WaitTimeout)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			require.NoError(t, err, "still failing after %v", WaitTimeout)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// WithoutCleanup returns a t whose servers outlive the test, so that a package's
// tests can share them. They end with the test binary.
func WithoutCleanup(t testing.TB) testing.TB { return noCleanupTB{t} }

type noCleanupTB struct{ testing.TB }

func (noCleanupTB) Cleanup(func()) {}

// supervisorScript runs a program in a temporary directory and reads commands from
// standard input. That closes however the test binary exits, even by a panic or a
// timeout, so no process or file is left behind.
const supervisorScript = `
trap '' INT
"$@" >>log 2>&1 & pid=$!
while read -r action; do
	case $action in
	START) "$@" >>log 2>&1 & pid=$! ;;
	KILL) kill -KILL $pid; wait $pid; pid= ;;
	*) kill -$action $pid ;;
	esac
	echo
done
if [ -n "$pid" ]; then kill -KILL $pid; wait $pid; fi
rm -rf "$PWD"
`

// process is a program under supervisorScript.
type process struct {
	dir              string
	commands         io.WriteCloser
	acknowledgements io.Reader
	supervisor       *exec.Cmd
}

// startProcess runs the program with a file holding config as its first argument.
func startProcess(t testing.TB, program, config string, args ...string) *process {
	t.Helper()
	path, shell := FindProgram(t, program), FindProgram(t, "sh")
	dir, err := os.MkdirTemp("", "testbed-") //nolint:usetesting // It may outlive the test.
	require.NoError(t, err)
	file := filepath.Join(dir, "config")
	require.NoError(t, os.WriteFile(file, []byte(config), 0o600))

	p := &process{dir: dir, supervisor: exec.Command(shell, append([]string{"-c", supervisorScript, "supervisor", path, file}, args...)...)}
	p.supervisor.Dir = dir
	p.commands, err = p.supervisor.StdinPipe()
	require.NoError(t, err)
	p.acknowledgements, err = p.supervisor.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, p.supervisor.Start())
	t.Cleanup(p.stopSupervisor)
	return p
}

func (p *process) sendCommand(t testing.TB, command string) {
	t.Helper()
	_, err := fmt.Fprintln(p.commands, command)
	require.NoError(t, err)
	_, err = p.acknowledgements.Read(make([]byte, 1))
	require.NoError(t, err)
}

func (p *process) stopSupervisor() {
	_ = p.commands.Close()
	_ = p.supervisor.Wait()
}

func (p *process) readLog() string {
	text, _ := os.ReadFile(filepath.Join(p.dir, "log"))
	return string(text)
}
