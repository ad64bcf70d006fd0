package config

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// pollInterval is how often watched files are read.
const pollInterval = 500 * time.Millisecond

// Watcher detects changes to files and directories. It polls them by path, which
// works however they are replaced: in place, by a rename, or by the symbolic link
// swap with which Kubernetes updates a volume.
type Watcher struct {
	paths             []string
	loadedFingerprint fingerprint
}

type fingerprint [sha256.Size]byte

// NewWatcher records the current contents of paths, ignoring empty paths. Call it
// before loading them, so that no change is missed.
func NewWatcher(paths ...string) *Watcher {
	w := &Watcher{paths: paths}
	w.loadedFingerprint = w.computeFingerprint()
	return w
}

// Run calls reload after each change, until ctx ends. A change counts once two
// consecutive polls agree, so that a file is not loaded while it is being written.
func (w *Watcher) Run(ctx context.Context, reload func()) {
	previous := w.loadedFingerprint
	for ticks := time.Tick(pollInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		current := w.computeFingerprint()
		if current == previous && current != w.loadedFingerprint {
			w.loadedFingerprint = current
			reload()
		}
		previous = current
	}
}

// computeFingerprint hashes the files, and those directly inside the directories.
// A file that cannot be read counts as a change, which the loader then reports.
func (w *Watcher) computeFingerprint() fingerprint {
	sum := sha256.New()
	add := func(path string) {
		text, err := os.ReadFile(path)
		fmt.Fprintln(sum, path, len(text), err == nil)
		sum.Write(text)
	}
	for _, path := range w.paths {
		if path == "" {
			continue
		}
		add(path)
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			add(filepath.Join(path, entry.Name()))
		}
	}
	return fingerprint(sum.Sum(nil))
}
