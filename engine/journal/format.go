package journal

// Segments, snapshots and backups share one layout: a file header, then
// batches. Integers are little-endian and checksums are CRC-32C.
//
//	file header  | "TOLLBRD\n" 8 | version 4 | salt 8 | checksum 4 |
//	batch        | kind 4 | length 8 | mark 8 | body checksum 4 | header checksum 4 | body |
//	body         | uvarint size | record | uvarint size | record | ...
//
// The header checksum also covers the file's random salt and the batch's offset. A
// batch is therefore valid at one offset only, and recovery cannot mistake record
// contents for a batch when it scans past damage.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
)

// Version is the format that this release writes. It covers the meaning of
// the records too.
const Version = 1

const (
	magic           = "TOLLBRD\n"
	fileHeaderSize  = 24
	batchHeaderSize = 28
	readBuffer      = 256 << 10
)

type kind uint32

const (
	// kindRecords has a body, which may be empty. In a segment, its mark is how
	// much of the file had been synced when it was written.
	kindRecords kind = iota + 1
	// kindFollows opens a segment. Its mark is the length of the one before.
	kindFollows
	// kindAfterGap opens a segment that is valid only with its own snapshot, because
	// earlier records were dropped on a full disk.
	kindAfterGap
	// kindEnd closes a snapshot or backup. Its mark is the length that the
	// segment of the same number must have reached.
	kindEnd
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func computeChecksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// DamageError is returned for a file that does not hold what was written to it.
type DamageError struct {
	File string
	// Offset is where the first invalid batch begins. All data before it is valid.
	Offset int64
	Reason string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %s", e.File, e.Offset, e.Reason)
}

// ErrMissingFile is returned for a directory that lacks a file which its other
// files depend on.
var ErrMissingFile = errors.New("a required file is missing")

// IsDamage reports whether err is a [*DamageError] or [ErrMissingFile].
func IsDamage(err error) bool {
	_, damaged := errors.AsType[*DamageError](err)
	return damaged || errors.Is(err, ErrMissingFile)
}

// A cursor is the offset in a file at which the next batch is written or read.
type cursor struct {
	salt   uint64
	offset int64
}

// newFileHeader returns the header of a new file and the cursor that follows it.
func newFileHeader() (cursor, []byte) {
	f := cursor{salt: rand.Uint64(), offset: fileHeaderSize}
	header := le.AppendUint64(le.AppendUint32([]byte(magic), Version), f.salt)
	return f, le.AppendUint32(header, computeChecksum(header))
}

func (f cursor) computeHeaderChecksum(batchHeader []byte) uint32 {
	var covered [16 + batchHeaderSize - 4]byte
	le.PutUint64(covered[0:], f.salt)
	le.PutUint64(covered[8:], uint64(f.offset))
	copy(covered[16:], batchHeader)
	return computeChecksum(covered[:])
}

// A batch is a buffer that holds a header followed by a body.
type batch []byte

func newBatch() batch { return make(batch, batchHeaderSize) }

func (b batch) isEmpty() bool { return len(b) == batchHeaderSize }

func (b batch) appendRecord(record []byte) batch {
	return append(binary.AppendUvarint(b, uint64(len(record))), record...)
}

// encodeHeader fills in the header, for writing at the given cursor.
func (b batch) encodeHeader(at cursor, k kind, mark int64) {
	le.PutUint32(b[0:], uint32(k))
	le.PutUint64(b[4:], uint64(len(b)-batchHeaderSize))
	le.PutUint64(b[12:], uint64(mark))
	le.PutUint32(b[20:], computeChecksum(b[batchHeaderSize:]))
	le.PutUint32(b[24:], at.computeHeaderChecksum(b))
}

func (b batch) getKind() kind        { return kind(le.Uint32(b[0:])) }
func (b batch) getBodyLength() int64 { return int64(le.Uint64(b[4:])) }
func (b batch) getMark() int64       { return int64(le.Uint64(b[12:])) }

func (b batch) isHeaderValid(at cursor) bool {
	return b.getKind() >= kindRecords && b.getKind() <= kindEnd && b.getBodyLength() >= 0 &&
		le.Uint32(b[24:]) == at.computeHeaderChecksum(b)
}

// visitRecords calls fn with each record, which aliases b.
func (b batch) visitRecords(fn func(record []byte) error) error {
	for body := b[batchHeaderSize:]; len(body) > 0; {
		size, n := binary.Uvarint(body)
		if n <= 0 || size > uint64(len(body)-n) {
			return errors.New("a record overruns its batch")
		}
		if err := fn(body[n:][:size]); err != nil {
			return err
		}
		body = body[n:][size:]
	}
	return nil
}

// A writer streams a snapshot or backup.
type writer struct {
	cursor
	out io.Writer
}

func newWriter(out io.Writer) (*writer, error) {
	f, header := newFileHeader()
	_, err := out.Write(header)
	return &writer{cursor: f, out: out}, err
}

func (w *writer) writeBatch(b batch, k kind, mark int64) error {
	b.encodeHeader(w.cursor, k, mark)
	n, err := w.out.Write(b)
	w.offset += int64(n)
	return err
}
