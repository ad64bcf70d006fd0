// Package journal stores opaque records on disk so that they survive a crash.
//
// A [Log] owns a [Dir]. [Log.Append] queues a record and [Log.Wait] returns
// once it is safe; records that arrive together share one write and one fsync.
// [Log.Snapshot] replaces all earlier records with fewer that have the same
// effect. [Open] replays the newest snapshot and the segments of log after it.
// A [Backup] is those same records as one stream, which [Restore] turns back
// into a directory.
//
// After a crash, the records replayed are a prefix of those appended, and the
// prefix holds every record for which Wait returned nil. Open rejects a
// directory that has lost synced records; [PlanRepair] reports the loss.
package journal
