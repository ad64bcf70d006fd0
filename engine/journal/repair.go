package journal

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"
)

// ErrUnrepairable is returned by [PlanRepair] if the snapshot, or the part of
// the log that completes it, is damaged or missing.
var ErrUnrepairable = errors.New("truncating the log cannot repair this; restore a backup into a new directory")

// emptySegmentLength is the length of a segment that has only its opening batch.
const emptySegmentLength = fileHeaderSize + batchHeaderSize

// RepairPlan describes the truncation after which [Open] accepts a directory.
type RepairPlan struct {
	// Damage is the error that Open returns, or nil if no repair is needed.
	Damage error
	// SnapshotBytes is the size of the snapshot, which is always retained.
	SnapshotBytes int64
	// RetainedRecordCount is the number of log records before the damage.
	RetainedRecordCount int
	// Losses lists the affected log files in order.
	Losses []Loss

	dir           Dir
	end           checkpoint // the end of the retained log
	recreateFirst bool       // nothing of the first segment can be retained
}

// Loss is the part of one log file that a repair discards.
type Loss struct {
	File string
	// Offset is where the discarded part begins; 0 is the whole file.
	Offset int64
	// ByteCount is a lower bound on the bytes that were written after Offset.
	ByteCount int64
	// IntactRecordCount counts discarded records that are still readable. They
	// cannot be applied, because they may depend on unreadable ones.
	IntactRecordCount int
}

// PlanRepair reads the directory as [Open] does, passing each retained record
// to apply, and changes nothing.
func PlanRepair(dir Dir, apply func(record []byte) error) (*RepairPlan, error) {
	plan := &RepairPlan{dir: dir}
	r := &recovery{dir: dir, logger: slog.New(slog.DiscardHandler), started: time.Now()}
	r.apply = func(record []byte) error {
		if r.last != nil {
			plan.RetainedRecordCount++
		}
		return apply(record)
	}
	plan.Damage = r.replayFiles()
	plan.SnapshotBytes, plan.end = r.chain.snapshotSize, checkpoint{segmentNumber: r.chain.first}
	if r.last != nil {
		defer r.last.file.Close()
		plan.end = checkpoint{segmentNumber: r.last.number, length: r.last.offset}
	}
	if plan.Damage == nil {
		return plan, nil
	} else if !IsDamage(plan.Damage) {
		return nil, plan.Damage
	}

	lastNumber := slices.Max(slices.Concat(r.segmentNumbers, []int{r.chain.first, r.checkpoint.segmentNumber}))
	plan.recreateFirst = plan.end.segmentNumber == r.chain.first && plan.end.length < max(r.requiredLength, fileHeaderSize)
	snapshotMissing := r.chain.snapshotSize == 0 && lastNumber > 1 && !slices.Contains(r.segmentNumbers, 1)
	if !r.snapshotLoaded || snapshotMissing || plan.recreateFirst && r.requiredLength > emptySegmentLength {
		return nil, fmt.Errorf("%w: %w", plan.Damage, ErrUnrepairable)
	}

	var knownLength int64 // of the segment before the one just measured
	for number := lastNumber; number >= plan.end.segmentNumber; number-- {
		loss := Loss{File: dir.Path(formatFileName(number, segmentSuffix))}
		if number == plan.end.segmentNumber && !plan.recreateFirst {
			loss.Offset = plan.end.length
		}
		if number == r.checkpoint.segmentNumber {
			knownLength = max(knownLength, r.checkpoint.length)
		}
		loss.ByteCount, knownLength = max(0, knownLength-loss.Offset), 0
		exists := slices.Contains(r.segmentNumbers, number)
		if exists {
			var err error
			if knownLength, err = loss.measureSegment(dir, number); err != nil {
				return nil, err
			}
		}
		if loss.ByteCount > 0 || loss.Offset == 0 {
			plan.Losses = slices.Insert(plan.Losses, 0, loss)
		}
	}
	return plan, nil
}

// measureSegment adds the batches found after loss.Offset to the counts. It
// returns the length that the segment records for its predecessor, or 0.
func (loss *Loss) measureSegment(dir Dir, number int) (previousLength int64, err error) {
	file, err := dir.Open(formatFileName(number, segmentSuffix))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return 0, err
	}
	in, err := newReader(loss.File, io.NewSectionReader(file, 0, size))
	if IsDamage(err) { // Without the header's salt, no batch can be validated.
		loss.ByteCount = max(loss.ByteCount, size)
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	if opening, err := in.readBatch(); err == nil && opening.getKind() == kindFollows {
		previousLength = opening.getMark()
	}
	err = scanBatchHeaders(file, cursor{in.salt, loss.Offset}, func(batchHeader batch, offset int64) bool {
		end := offset + batchHeaderSize + batchHeader.getBodyLength()
		loss.ByteCount = max(loss.ByteCount, end-loss.Offset)
		in.offset = offset
		in.source.Reset(io.NewSectionReader(file, offset, end-offset))
		if intact, err := in.readBatch(); err == nil {
			_ = intact.visitRecords(func([]byte) error { loss.IntactRecordCount++; return nil }) // Only valid records count.
		}
		return true
	})
	return previousLength, err
}

// Apply discards the plan's Losses. The directory must not have changed since
// [PlanRepair]. An interrupted repair can be planned and applied again.
func (p *RepairPlan) Apply() error {
	if p.Damage == nil {
		return nil
	}
	if err := removeFiles(p.dir, func(number int) bool { return number > p.end.segmentNumber }); err != nil {
		return err
	}
	name := formatFileName(p.end.segmentNumber, segmentSuffix)
	if p.recreateFirst {
		err := writeFileAtomically(p.dir, name, func(file File) error {
			out, err := newWriter(io.NewOffsetWriter(file, 0))
			if err != nil {
				return err
			}
			return out.writeBatch(newBatch(), kindRecords, 0)
		})
		if err = errors.Join(err, p.dir.Sync()); err != nil {
			return err
		}
		return writeCheckpoint(p.dir, checkpoint{segmentNumber: p.end.segmentNumber, length: emptySegmentLength})
	}
	file, err := p.dir.Open(name)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Truncate(p.end.length), file.Sync(), file.Close()); err != nil {
		return err
	}
	return writeCheckpoint(p.dir, p.end)
}
