package journal

import (
	"errors"
	"fmt"
	"io"
)

// ErrNotEmpty is returned by [Restore] for a directory that holds data.
var ErrNotEmpty = errors.New("it already holds data")

// Backup is a point-in-time view of a log's records. It keeps the log's files open, so
// files that a snapshot replaces use disk space until Close.
type Backup struct{ files []backupFile }

type backupFile struct {
	path   string
	file   File
	length int64
}

// Backup returns a backup of every record appended so far, except those dropped on a
// full disk. The caller must close it.
func (l *Log) Backup() (*Backup, error) {
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	if l.flushQueue(true); l.terminalErr != nil {
		return nil, l.terminalErr
	}
	b := &Backup{}
	var err error
	if l.chain.snapshotSize > 0 {
		err = b.addFile(l.dir, formatFileName(l.chain.first, snapshotSuffix), l.chain.snapshotSize)
	}
	for i, length := range l.getSegmentLengths() {
		err = errors.Join(err, b.addFile(l.dir, formatFileName(l.chain.first+i, segmentSuffix), length))
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Backup) addFile(dir Dir, name string, length int64) error {
	file, err := dir.Open(name)
	if err == nil {
		b.files = append(b.files, backupFile{dir.Path(name), file, length})
	}
	return err
}

// Size is the number of bytes that WriteTo writes.
func (b *Backup) Size() int64 {
	size := int64(fileHeaderSize + batchHeaderSize)
	for _, p := range b.files {
		size += p.length - fileHeaderSize
	}
	return size
}

// WriteTo writes the backup, checking each batch as it reads it.
func (b *Backup) WriteTo(w io.Writer) (int64, error) {
	out, err := newWriter(w)
	if err != nil {
		return 0, err
	}
	for _, p := range b.files {
		if err := p.copyTo(out); err != nil {
			return out.offset, err
		}
	}
	err = out.writeBatch(newBatch(), kindEnd, 0)
	return out.offset, err
}

func (p backupFile) copyTo(out *writer) error {
	in, err := newReader(p.path, io.NewSectionReader(p.file, 0, p.length))
	for err == nil && in.offset < p.length {
		var b batch
		if b, err = in.readBatch(); err == nil {
			err = out.writeBatch(b, kindRecords, 0)
		}
	}
	return err
}

// Close releases the backup's files.
func (b *Backup) Close() (err error) {
	for _, p := range b.files {
		err = errors.Join(err, p.file.Close())
	}
	return err
}

// ReadBackup calls apply with each record of a backup, and returns nil only if the
// backup is complete. A record is valid only during the call. name is used in errors.
func ReadBackup(name string, backup io.Reader, apply func(record []byte) error) error {
	in, err := newReader(name, backup)
	if err != nil {
		return err
	}
	requiredLength, err := in.replayAll(apply)
	if requiredLength != 0 {
		return fmt.Errorf("%s is a snapshot, not a backup: it is incomplete without the rest of its directory", name)
	}
	return err
}

// Restore fills an empty directory from a backup, each record of which must
// pass check. If it fails, the directory stays empty.
func Restore(dir Dir, name string, backup io.Reader, check func(record []byte) error) error {
	names, err := dir.List()
	if err != nil {
		return err
	}
	if len(parseFileNumbers(names, snapshotSuffix))+len(parseFileNumbers(names, segmentSuffix)) > 0 {
		return fmt.Errorf("data directory %s: %w", dir.Path(""), ErrNotEmpty)
	}
	// Number 1 denotes a log without a snapshot, so with that number the loss of this
	// snapshot would not be detected.
	err = writeFileAtomically(dir, formatFileName(2, snapshotSuffix), func(file File) error {
		return ReadBackup(name, io.TeeReader(backup, io.NewOffsetWriter(file, 0)), check)
	})
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, ok := parseCheckpoint(name); ok { // It describes files that were deleted.
			err = errors.Join(err, dir.Remove(name))
		}
	}
	return errors.Join(err, dir.Sync())
}
