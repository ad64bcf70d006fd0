package journal

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

var (
	// ErrLocked is returned by [OpenDir] when another process has the directory.
	ErrLocked = errors.New("another process is using it")
	// ErrNoSpace is what a [Dir] or [File] wraps when the disk or a quota is full.
	ErrNoSpace = errors.New("the disk is full")
)

// UnlimitedBytes exceeds any disk's size, and can be added to without overflow.
const UnlimitedBytes = 1 << 60

// Dir is the file system interface of a log: one flat directory. A change to its names
// may be lost in a crash until Sync returns.
type Dir interface {
	// Create creates an empty file, replacing any with that name.
	Create(name string) (File, error)
	// Open opens a file for reading and writing.
	Open(name string) (File, error)
	List() ([]string, error)
	Rename(from, to string) error
	Remove(name string) error
	Sync() error
	// GetAvailableBytes returns the free space of the file system, or
	// [UnlimitedBytes] if it is unknown.
	GetAvailableBytes() int64
	// Path returns a file's path, for messages.
	Path(name string) string
	Close() error
}

// File is a file of a [Dir]. Any part of a change may be lost in a crash until
// Sync returns.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	// Reserve extends the file with zeros, allocating space for later writes.
	Reserve(from, to int64) error
	Truncate(size int64) error
	Sync() error
}

const (
	segmentSuffix  = ".log"
	snapshotSuffix = ".snapshot"
	tempSuffix     = ".tmp"
)

func formatFileName(number int, suffix string) string { return fmt.Sprintf("%08d%s", number, suffix) }

// parseFileNumbers returns, in order, the numbers of the names that have the suffix.
func parseFileNumbers(names []string, suffix string) []int {
	var numbers []int
	for _, name := range names {
		if n, err := strconv.Atoi(strings.TrimSuffix(name, suffix)); err == nil && n > 0 && name == formatFileName(n, suffix) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// writeFileAtomically creates the named file through a temporary file and a rename.
// The caller syncs the directory.
func writeFileAtomically(dir Dir, name string, fill func(File) error) error {
	tempName := name + tempSuffix
	file, err := dir.Create(tempName)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = dir.Rename(tempName, name)
	}
	if err != nil {
		_ = dir.Remove(tempName) // On failure, the next start removes it.
	}
	return err
}

var zeros [256 << 10]byte

func writeZeros(file io.WriterAt, from, to int64) error {
	for ; from < to; from += int64(len(zeros)) {
		if _, err := file.WriteAt(zeros[:min(to-from, int64(len(zeros)))], from); err != nil {
			return err
		}
	}
	return nil
}
