//go:build unix

package product_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
)

// logBuffer is a buffer that one goroutine may read while others write.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *logBuffer) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *logBuffer) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// node is a running service.
type node struct {
	// URL, RESP and GRPC are its bound addresses.
	URL        string `json:"http"`
	RESP, GRPC string

	t       *testing.T
	log     logBuffer
	client  *http.Client
	process *exec.Cmd
	// exited is closed when the process has ended, and exitErr is then its result.
	exited  chan struct{}
	exitErr error
	// stopProcess sends SIGTERM and expects a clean exit. The end of the test calls it too.
	stopProcess func()
}

// startNode serves on a free port, in a new working directory.
func startNode(t *testing.T, args ...string) *node {
	t.Helper()
	return startNodeIn(t, t.TempDir(), args...)
}

// startNodeIn starts the service in workingDirectory, and waits until it is ready.
func startNodeIn(t *testing.T, workingDirectory string, args ...string) *node {
	t.Helper()
	n := &node{t: t, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, exited: make(chan struct{})}
	n.process = newCommand(t, append([]string{"--http=0", "--log-format=json"}, args...)...)
	n.process.Dir, n.process.Stderr = workingDirectory, &n.log
	n.process.Cancel = func() error { return os.ErrProcessDone } // stop ends it instead.
	require.NoError(t, n.process.Start())
	go func() {
		n.exitErr = n.process.Wait()
		close(n.exited)
	}()
	n.stopProcess = sync.OnceFunc(func() {
		_ = n.process.Process.Signal(syscall.SIGTERM)
		<-n.exited
		assert.NoError(t, n.exitErr, "%s", &n.log)
	})
	t.Cleanup(func() { n.stopProcess() })
	require.Eventually(t, func() bool { return n.hasExited() || n.parseReadyLog() }, testbed.WaitTimeout, time.Millisecond)
	require.True(t, n.parseReadyLog(), "the service did not start: %s", &n.log)
	return n
}

func (n *node) hasExited() bool {
	select {
	case <-n.exited:
		return true
	default:
		return false
	}
}

// killProcess sends SIGKILL and waits for the process to end.
func (n *node) killProcess() {
	n.stopProcess = func() {}
	_ = n.process.Process.Kill()
	<-n.exited
}

// parseReadyLog reads the addresses from the ready log line, and reports whether it exists.
func (n *node) parseReadyLog() bool {
	for line := range strings.Lines(n.log.String()) {
		if strings.Contains(line, `"msg":"ready"`) {
			return json.Unmarshal([]byte(line), n) == nil
		}
	}
	return false
}

// sendRequest sends a request such as "POST /limit", with a token unless that is empty.
func (n *node) sendRequest(token, request, body string) (status int, responseBody string) {
	n.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(n.t.Context(), method, n.URL+path, strings.NewReader(body))
	require.NoError(n.t, err)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := n.client.Do(r)
	require.NoError(n.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(n.t, err)
	return response.StatusCode, string(text)
}

// requireStatus is sendRequest with an assertion on the status. It returns the body.
func (n *node) requireStatus(expectedStatus int, token, request, body string) string {
	n.t.Helper()
	actualStatus, responseBody := n.sendRequest(token, request, body)
	require.Equal(n.t, expectedStatus, actualStatus, "%s: %s", request, responseBody)
	return responseBody
}

// waitForLog waits until the log contains text.
func (n *node) waitForLog(text string) {
	n.t.Helper()
	require.Eventually(n.t, func() bool { return strings.Contains(n.log.String(), text) }, testbed.WaitTimeout, time.Millisecond, text)
}

// writeFile replaces a file atomically, and returns its path.
func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path+".new", []byte(text), 0o600))
	require.NoError(t, os.Rename(path+".new", path))
	return path
}
