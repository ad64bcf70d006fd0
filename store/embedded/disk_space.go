package embedded

import "github.com/tollboard/tollboard/engine/journal"

// minReclaimableBytes is the least that a snapshot must free to be taken for
// lack of disk space.
const minReclaimableBytes = 256 << 10

// spaceStatus reports how urgently a snapshot is needed to free disk space.
type spaceStatus struct {
	// snapshotDue is set once obsolete records use a third of the available space,
	// which is what remains of the disk beside the data and one copy of it.
	snapshotDue bool
	// critical is set once less than a third of the available space is left.
	critical bool
}

func (d *disk) getSpaceStatus(files journal.Stats) spaceStatus {
	fileBytes, availableBytes := files.SnapshotBytes+files.LogBytes, d.dir.GetAvailableBytes()
	retainedBytes, addedBytes := d.estimateSnapshotBytes(files)
	snapshotBytes := min(retainedBytes+addedBytes, fileBytes)
	reclaimableBytes := fileBytes - snapshotBytes
	if reclaimableBytes < snapshotBytes/8+minReclaimableBytes {
		return spaceStatus{}
	}
	spareBytes := availableBytes + reclaimableBytes - snapshotBytes
	return spaceStatus{
		// snapshotBytes is an estimate, so a snapshot is attempted unless it clearly cannot fit.
		snapshotDue: reclaimableBytes > spareBytes/3 && availableBytes > snapshotBytes/2,
		critical:    availableBytes-snapshotBytes < spareBytes/3,
	}
}

// estimateSnapshotBytes returns the size of a new snapshot in two parts: the
// current snapshot scaled down by deletions, and the growth of memory since.
func (d *disk) estimateSnapshotBytes(files journal.Stats) (retainedBytes, addedBytes int64) {
	liveBytes := d.getLiveBytes()
	d.mu.Lock()
	defer d.mu.Unlock()
	retainedBytes = int64(float64(files.SnapshotBytes) * min(1, float64(liveBytes+1)/float64(d.liveBytesAtSnapshot+1)))
	if files.SnapshotBytes == 0 {
		return 0, liveBytes
	}
	return retainedBytes, max(0, liveBytes-d.liveBytesAtSnapshot)
}

// handleLogGrowth is [journal.Options.OnGrow]. Writers can fill a small disk
// within one checkInterval, so it triggers the check at once. If space is
// critical it delays their acknowledgements until that check has finished.
func (d *disk) handleLogGrowth(files journal.Stats) (resume <-chan struct{}) {
	status := d.getSpaceStatus(files)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.retrying || !status.snapshotDue && !status.critical {
		return nil
	}
	select {
	case d.lowSpace <- struct{}{}:
	default:
	}
	if status.critical && d.resumeWriters == nil {
		d.resumeWriters = make(chan struct{})
	}
	return d.resumeWriters
}

// releaseWriters ends the delay that handleLogGrowth imposed. While retrying is
// set, which is after a failed snapshot, it imposes no other.
func (d *disk) releaseWriters(retrying bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.retrying = retrying; d.resumeWriters != nil {
		close(d.resumeWriters)
		d.resumeWriters = nil
	}
}

func (d *disk) hasDelayedWriters() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.resumeWriters != nil
}
