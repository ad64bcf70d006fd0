package embedded

import (
	"errors"
	"io"

	"github.com/tollboard/tollboard/engine/journal"
)

// Backup returns a point-in-time backup, which can be written while the store is in
// use. The caller must close it. It returns [ErrEphemeral] without a data directory.
func (s *Store) Backup() (*journal.Backup, error) {
	if s.disk == nil {
		return nil, ErrEphemeral
	}
	return s.disk.log.Backup()
}

// Restore creates a data directory at path from a backup; name is used in errors. It
// rejects a directory that holds data or is in use, and leaves no data there unless
// the whole backup loads.
func Restore(path, name string, backup io.Reader) error {
	dir, err := journal.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(journal.Restore(dir, name, backup, newKeyspace().Replay), dir.Close())
}
