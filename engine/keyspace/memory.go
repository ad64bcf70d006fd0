package keyspace

import (
	"math"

	"github.com/tollboard/tollboard/engine/reply"
)

const (
	// ErrOutOfMemory is returned for a write that could exceed the memory limit.
	ErrOutOfMemory = reply.Error("OOM command not allowed when used memory > 'maxmemory'.")
	// ErrDiskFull is returned for a write while the log has no disk space.
	ErrDiskFull = reply.Error("MISCONF Errors writing to the log: no space left on device")
)

// SetMaxMemory sets the memory limit for keys and values, in bytes; 0 is unlimited.
// Call it before the first transaction, but after any [Keyspace.Replay].
func (k *Keyspace) SetMaxMemory(bytes int64) {
	k.maxMemory, k.initialUsage = bytes, k.UsedBytes(UsageArea)
}

// MaxMemory returns the memory limit in bytes, or 0 if there is none.
func (k *Keyspace) MaxMemory() int64 { return k.maxMemory }

// CheckWriteAllowed returns [ErrDiskFull] or [ErrOutOfMemory] if a write must be
// rejected. grows is false for a write that cannot increase memory usage, such as a
// deletion, which is allowed at the memory limit.
//
// Writes to UsageArea are always allowed at the memory limit, because callers bound
// them with [Keyspace.FreeUsageBytes]. With NoSync they also continue in memory when
// the disk is full.
func (tx *Tx) CheckWriteAllowed(grows bool) error {
	k, usage := tx.space, tx.locked[0].area == UsageArea
	if k.log != nil && (!usage || !tx.NoSync) && k.log.Full() {
		return ErrDiskFull
	}
	if grows && !usage && k.IsMemoryFull() {
		return ErrOutOfMemory
	}
	return nil
}

// IsMemoryFull reports whether the data has reached the memory cap.
func (k *Keyspace) IsMemoryFull() bool { return k.maxMemory > 0 && k.getCountedBytes() > k.maxMemory }

// getCountedBytes returns the bytes that count against the memory limit.
func (k *Keyspace) getCountedBytes() int64 {
	return k.UsedBytes(UserArea) + k.UsedBytes(RecordArea) + min(k.UsedBytes(UsageArea), k.maxMemory/2)
}

// getHardLimit returns the memory usage that a write may reach after it has passed
// [Tx.CheckWriteAllowed].
func (k *Keyspace) getHardLimit() int64 {
	const minOvershoot = 16 << 20
	if k.maxMemory == 0 {
		return math.MaxInt64
	}
	return k.maxMemory + k.maxMemory/8 + minOvershoot
}

// CheckMemoryLimit returns [ErrOutOfMemory] if allocating bytes more would exceed the
// hard limit, which is the memory limit plus an eighth plus 16 MB. Call it before an
// operation that can allocate far more than the size of its request.
func (tx *Tx) CheckMemoryLimit(bytes int) error {
	if k := tx.space; tx.isTxTooLarge() || k.getCountedBytes()+int64(tx.locked[0].pendingBytes+bytes) > k.getHardLimit() {
		return ErrOutOfMemory
	}
	return nil
}

// isTxTooLarge reports whether the log record or the undo log exceeds the hard limit,
// as happens when one value is overwritten repeatedly.
func (tx *Tx) isTxTooLarge() bool {
	return int64(len(tx.effects)) > tx.space.getHardLimit() || tx.isRecordingUndo && int64(tx.undoableBytes) > tx.space.getHardLimit()
}
