//go:build !purego

package journal

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// createUnsyncedFile returns a file with one unsynced write. It skips the test if
// AIO is unavailable.
func createUnsyncedFile(t *testing.T) (osFile, *asyncSyncer) {
	t.Helper()
	syncer := getSharedSyncer()
	if syncer == nil {
		t.Skip("kernel AIO is unavailable")
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, file.Close()) })
	_, err = file.WriteString("record")
	require.NoError(t, err)
	return osFile{file}, syncer
}

func TestAIOStructsMatchTheKernelABI(t *testing.T) {
	assert.EqualValues(t, 64, unsafe.Sizeof(aioRequest{}))
	assert.EqualValues(t, 32, unsafe.Sizeof(aioEvent{}))
}

func TestSyncCompletesThroughAIO(t *testing.T) {
	file, syncer := createUnsyncedFile(t)
	syncer.request.fd = 0
	require.NoError(t, file.Sync())

	syncer.Lock()
	defer syncer.Unlock()
	require.EqualValues(t, file.Fd(), syncer.request.fd, "Sync must submit an AIO request")
	// Sync would hide a rejected request by falling back, so submit it directly.
	for range 3 {
		require.Zero(t, syncer.submitRequest(int(file.Fd())))
		require.NoError(t, syncer.waitForCompletion())
	}
}

func TestSyncFallsBackWhileAIOIsInUse(t *testing.T) {
	file, syncer := createUnsyncedFile(t)
	syncer.Lock()
	defer syncer.Unlock()
	assert.NoError(t, file.Sync())
}

func TestSyncReportsAnErrorAfterAIORejectsTheRequest(t *testing.T) {
	file, _ := createUnsyncedFile(t)
	assert.ErrorIs(t, fdatasync(-1), syscall.EBADF)
	assert.NoError(t, file.Sync())
}
