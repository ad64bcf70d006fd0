package config_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/server/config"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

// startWatcher returns a function that advances the clock, and returns the reload count.
func startWatcher(t *testing.T, paths ...string) func(time.Duration) int {
	reloads := make(chan struct{}, 100)
	go config.NewWatcher(paths...).Run(t.Context(), func() { reloads <- struct{}{} })
	return func(d time.Duration) int {
		time.Sleep(d)
		synctest.Wait()
		n := len(reloads)
		for range n {
			<-reloads
		}
		return n
	}
}

func TestWatcherReloadsOncePerStableChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, dir := filepath.Join(t.TempDir(), "a.yaml"), t.TempDir()
		writeFile(t, path, "one")
		countReloadsDuring := startWatcher(t, path, "", dir)
		assert.Zero(t, countReloadsDuring(time.Minute))

		writeFile(t, path, "") // An editor truncates before it writes.
		assert.Zero(t, countReloadsDuring(500*time.Millisecond))
		writeFile(t, path, "two")
		assert.Equal(t, 1, countReloadsDuring(time.Second))
		writeFile(t, path, "two")
		assert.Zero(t, countReloadsDuring(time.Minute))

		writeFile(t, filepath.Join(dir, "rules.yaml"), "new")
		assert.Equal(t, 1, countReloadsDuring(time.Minute))
		require.NoError(t, os.Remove(path))
		assert.Equal(t, 1, countReloadsDuring(time.Minute))
	})
}

func TestWatchFollowsAKubernetesVolume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		getPath := func(name string) string { return filepath.Join(dir, name) }
		writeFile(t, getPath("..v1/a.yaml"), "one")
		writeFile(t, getPath("..v2/a.yaml"), "two")
		require.NoError(t, os.Symlink("..v1", getPath("..data")))
		require.NoError(t, os.Symlink("..data/a.yaml", getPath("a.yaml")))
		countReloadsDuring := startWatcher(t, getPath("a.yaml"))

		require.NoError(t, os.Symlink("..v2", getPath("..next")))
		require.NoError(t, os.Rename(getPath("..next"), getPath("..data")))
		assert.Equal(t, 1, countReloadsDuring(time.Minute))
	})
}
