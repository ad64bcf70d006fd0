package journal

import (
	"errors"
	"os"
	"syscall"
)

func (f osFile) Reserve(from, to int64) error {
	err := f.retrySyscall("fallocate", func(fd int) error { return syscall.Fallocate(fd, 0, from, to-from) })
	if errors.Is(err, errors.ErrUnsupported) {
		return writeZeros(f, from, to)
	}
	return markNoSpace(err)
}

// Sync uses fdatasync, which skips the file's timestamps and so saves a write to the
// file system's journal.
func (f osFile) Sync() error { return f.retrySyscall("fdatasync", fdatasync) }

func (f osFile) retrySyscall(op string, fn func(fd int) error) error {
	for {
		switch err := fn(int(f.Fd())); {
		case err == nil:
			return nil
		case !errors.Is(err, syscall.EINTR):
			return &os.PathError{Op: op, Path: f.Name(), Err: err}
		}
	}
}
