package journal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"
)

type osDir struct {
	path string
	lock *flock.Flock
}

// OpenDir creates a directory if need be, and locks it until Close or the end
// of the process.
func OpenDir(path string) (Dir, error) {
	path = filepath.Clean(path)
	if err := makeDir(path); err != nil {
		return nil, fmt.Errorf("data directory %s: %w", path, err)
	}
	lock := flock.New(filepath.Join(path, "LOCK"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = ErrLocked
	}
	if err != nil {
		return nil, fmt.Errorf("data directory %s: %w", path, err)
	}
	return &osDir{path: path, lock: lock}, nil
}

// makeDir is os.MkdirAll, but the new directories survive a crash.
func makeDir(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) || parent == path {
		return err
	}
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return syncDir(parent)
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot open a directory for syncing
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (d *osDir) Path(name string) string          { return filepath.Join(d.path, name) }
func (d *osDir) Create(name string) (File, error) { return d.openFile(name, os.O_CREATE|os.O_TRUNC) }
func (d *osDir) Open(name string) (File, error)   { return d.openFile(name, 0) }
func (d *osDir) Rename(from, to string) error     { return os.Rename(d.Path(from), d.Path(to)) }
func (d *osDir) Remove(name string) error         { return os.Remove(d.Path(name)) }
func (d *osDir) Sync() error                      { return syncDir(d.path) }
func (d *osDir) Close() error                     { return d.lock.Unlock() }

func (d *osDir) GetAvailableBytes() int64 {
	availableBytes, err := getAvailableBytes(d.path)
	if err != nil {
		return UnlimitedBytes
	}
	return int64(min(availableBytes, UnlimitedBytes))
}

func (d *osDir) openFile(name string, flags int) (File, error) {
	file, err := os.OpenFile(d.Path(name), os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, markNoSpace(err)
	}
	return osFile{file}, nil
}

func (d *osDir) List() ([]string, error) {
	entries, err := os.ReadDir(d.path)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }

func (f osFile) WriteAt(data []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(data, offset)
	return n, markNoSpace(err)
}

func markNoSpace(err error) error {
	for _, errno := range noSpaceErrors {
		if errors.Is(err, errno) {
			return fmt.Errorf("%w: %w", ErrNoSpace, err)
		}
	}
	return err
}
