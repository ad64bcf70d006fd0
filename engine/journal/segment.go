package journal

import "errors"

// A segment is the log file that is being written. Each snapshot starts one.
type segment struct {
	cursor // where the next batch goes
	number int
	file   File

	synced     int64 // the file is on disk up to here
	zeroFilled int64 // its blocks have been written, if only with zeros, up to here
	reserved   int64 // it has space up to here

	// needsSyncMarker is set while no later batch records that the last records were
	// synced. Until one does, damage to them is indistinguishable from a torn write.
	needsSyncMarker bool
	// isFull is set once a batch did not fit. No batch may follow the gap.
	isFull bool
	// followsGap is set while the segment follows dropped records and has no snapshot yet.
	followsGap bool
}

func createSegment(dir Dir, number int, reserve int64) (*segment, error) {
	name := formatFileName(number, segmentSuffix)
	at, header := newFileHeader()
	err := writeFileAtomically(dir, name, func(file File) error {
		if _, err := file.WriteAt(header, 0); err != nil {
			return err
		}
		return file.Reserve(at.offset, at.offset+reserve)
	})
	if err != nil {
		return nil, err
	}
	if err := dir.Sync(); err != nil {
		return nil, err
	}
	file, err := dir.Open(name)
	if err != nil {
		return nil, err
	}
	return &segment{cursor: at, number: number, file: file, synced: at.offset, reserved: at.offset + reserve}, nil
}

// reserveSpace ensures that n bytes are allocated after the last batch. If it has to
// grow the file, it allocates spare additional bytes.
func (s *segment) reserveSpace(n, spare int64) error {
	if s.offset+n <= s.reserved {
		return nil
	}
	size := s.offset + n + spare
	if err := s.file.Reserve(s.reserved, size); err != nil {
		// A failed attempt may leave space allocated, so release it.
		return errors.Join(err, s.file.Truncate(s.reserved))
	}
	s.reserved = size
	return nil
}

func (s *segment) writeBatch(b batch, k kind, mark int64) error {
	if err := s.reserveSpace(int64(len(b)), 0); err != nil {
		return err
	}
	b.encodeHeader(s.cursor, k, mark)
	if _, err := s.file.WriteAt(b, s.offset); err != nil {
		return err
	}
	s.offset += int64(len(b))
	s.needsSyncMarker = !b.isEmpty() || s.needsSyncMarker && s.synced < s.offset-batchHeaderSize
	return nil
}

// zeroFillAhead writes zeros ahead of small batches. The first write to a reserved
// block changes the file's metadata, which makes its sync much slower; zero-filling
// amortizes that over many syncs.
func (s *segment) zeroFillAhead() error {
	const small = int64(len(zeros) / 8)
	if s.offset < s.zeroFilled || s.offset-s.synced > small {
		return nil
	}
	s.zeroFilled = min(s.offset+int64(len(zeros)), s.reserved)
	return writeZeros(s.file, s.offset, s.zeroFilled)
}

// closeFile releases the reserved space and closes the file.
func (s *segment) closeFile() error {
	return errors.Join(s.file.Truncate(s.offset), s.file.Close())
}
