package journal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
)

// A reader yields the batches of one file.
type reader struct {
	cursor
	name   string
	source *bufio.Reader
	buffer bytes.Buffer
}

func newReader(name string, source io.Reader) (*reader, error) {
	r := &reader{name: name, source: bufio.NewReaderSize(source, readBuffer)}
	if err := r.readBytes(fileHeaderSize); err != nil {
		return nil, err
	}
	header := r.buffer.Bytes()
	switch version := le.Uint32(header[8:]); {
	case string(header[:8]) != magic:
		return nil, r.newDamageError("the file header has no Tollboard signature")
	case le.Uint32(header[20:]) != computeChecksum(header[:20]):
		return nil, r.newDamageError("the file header fails its checksum")
	case version != Version:
		return nil, fmt.Errorf("%s has format version %d, and this release reads version %d: use the release that wrote it", name, version, Version)
	}
	r.cursor = cursor{salt: le.Uint64(header[12:]), offset: fileHeaderSize}
	return r, nil
}

func (r *reader) newDamageError(reason string) error {
	return &DamageError{File: r.name, Offset: r.offset, Reason: reason}
}

// readBytes appends n bytes to the buffer, which grows only as they arrive, so a
// corrupt length causes no large allocation.
func (r *reader) readBytes(n int64) error {
	_, err := io.CopyN(&r.buffer, r.source, n)
	if errors.Is(err, io.EOF) {
		return r.newDamageError("unexpected end of file")
	}
	return err
}

// readBatch returns the next batch, which is valid until the next call. After an
// error, offset is where that batch begins.
func (r *reader) readBatch() (batch, error) {
	r.buffer.Reset()
	if err := r.readBytes(batchHeaderSize); err != nil {
		return nil, err
	}
	batchHeader := batch(r.buffer.Bytes())
	if !batchHeader.isHeaderValid(r.cursor) {
		return nil, r.newDamageError("a batch header fails its checksum")
	}
	if err := r.readBytes(batchHeader.getBodyLength()); err != nil {
		return nil, err
	}
	b := batch(r.buffer.Bytes())
	if le.Uint32(b[20:]) != computeChecksum(b[batchHeaderSize:]) {
		return nil, r.newDamageError("a batch fails its checksum")
	}
	r.offset += int64(len(b))
	return b, nil
}

// replayBatch applies the records of the batch that readBatch has just returned.
func (r *reader) replayBatch(b batch, apply func(record []byte) error) error {
	if err := b.visitRecords(apply); err != nil {
		return fmt.Errorf("%s, batch at offset %d: %w", r.name, r.offset-int64(len(b)), err)
	}
	return nil
}

// replayAll applies a whole snapshot or backup, and returns its closing mark.
func (r *reader) replayAll(apply func(record []byte) error) (int64, error) {
	for {
		b, err := r.readBatch()
		if err != nil {
			return 0, err
		}
		if b.getKind() == kindEnd {
			if _, err := r.source.ReadByte(); err == nil {
				return 0, r.newDamageError("bytes follow the end")
			}
			return b.getMark(), nil
		}
		if err := r.replayBatch(b, apply); err != nil {
			return 0, err
		}
	}
}

// wasSynced reports whether a later batch of the segment records that the bytes at bad
// had been synced. If so they are damaged, and not a torn write.
func wasSynced(file io.ReaderAt, bad cursor) (synced bool, err error) {
	err = scanBatchHeaders(file, bad, func(batchHeader batch, _ int64) bool {
		synced = batchHeader.getMark() > bad.offset
		return !synced
	})
	return synced, err
}

// scanBatchHeaders calls visit for each valid kindRecords head at or after
// start, skipping unreadable bytes, until visit returns false.
func scanBatchHeaders(file io.ReaderAt, start cursor, visit func(batchHeader batch, offset int64) bool) error {
	rest := bufio.NewReaderSize(io.NewSectionReader(file, start.offset, math.MaxInt64-start.offset), readBuffer)
	for at := start; ; {
		window, err := rest.Peek(readBuffer)
		if err != nil && err != io.EOF {
			return err
		}
		if len(window) < batchHeaderSize {
			return nil
		}
		starts := window[:len(window)-batchHeaderSize+1]
		for i, first := range starts {
			if kind(first) != kindRecords {
				continue
			}
			batchHeader, offset := batch(window[i:]), at.offset+int64(i)
			if batchHeader.isHeaderValid(cursor{at.salt, offset}) && !visit(batchHeader, offset) {
				return nil
			}
		}
		skipped, _ := rest.Discard(len(starts)) // they are in the buffer
		at.offset += int64(skipped)
	}
}
