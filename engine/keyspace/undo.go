package keyspace

import "slices"

// RunUndoable runs fn, and rolls back its writes unless it returns true. It also rolls
// back, and returns [ErrOutOfMemory], if fn exceeded the limit of
// [Tx.CheckMemoryLimit]. Calls may nest.
func (tx *Tx) RunUndoable(fn func() (keep bool)) (err error) {
	growth, nested, undo, outerBytes := tx.locked[0].pendingBytes, tx.isRecordingUndo, len(tx.undoLog), tx.undoableBytes
	effects, subject, modifiedCount, wrote := len(tx.effects), tx.loggedKey, len(tx.ModifiedKeys), tx.hasWrites
	tx.isRecordingUndo, tx.undoableBytes = true, 0
	keep := fn()
	tx.isRecordingUndo = false
	if keep && tx.hasWrites && (tx.locked[0].pendingBytes > growth || len(tx.effects) > effects && tx.isTxTooLarge()) {
		err = tx.CheckMemoryLimit(0)
	}
	if keep && nested && tx.undoableBytes > 0 && int64(outerBytes+tx.undoableBytes) > tx.space.getHardLimit() {
		err = ErrOutOfMemory // The outer call would retain all these inverses.
	}
	if !keep || err != nil {
		tx.isRawMode = true
		for _, inverse := range slices.Backward(tx.undoLog[undo:]) {
			inverse()
		}
		tx.isRawMode, tx.current, tx.undoLog, tx.undoableBytes = false, keyRef{}, slices.Delete(tx.undoLog, undo, len(tx.undoLog)), 0
		tx.effects, tx.loggedKey, tx.ModifiedKeys, tx.hasWrites = tx.effects[:effects], subject, tx.ModifiedKeys[:modifiedCount], wrote
	}
	if tx.isRecordingUndo, tx.undoableBytes = nested, tx.undoableBytes+outerBytes; !nested {
		tx.undoLog = resetBuffer(tx.undoLog)
	}
	return err
}

// UndoableBytes returns the bytes that the current [Tx.RunUndoable] has used for its
// writes and its undo log.
func (tx *Tx) UndoableBytes() int { return tx.undoableBytes }

// recordUndo appends the inverse of a write to the undo log. retainedBytes is the
// memory that inverse references.
func (tx *Tx) recordUndo(retainedBytes int, inverse func()) {
	const closureSize = 96
	tx.undoLog = append(tx.undoLog, inverse)
	tx.undoableBytes += closureSize + retainedBytes
}
