package journal

import "errors"

// RemoveObsoleteFiles retries the deletion of files that a snapshot replaced.
// Windows cannot delete a file while a backup has it open. It does nothing if
// no deletion is pending or a snapshot is in progress.
func (l *Log) RemoveObsoleteFiles() {
	if l.snapshotting.TryLock() {
		defer l.snapshotting.Unlock()
		if l.hasObsoleteFiles {
			l.removeObsoleteFiles()
		}
	}
}

// removeObsoleteFiles deletes the files numbered below the current snapshot.
// Recovery ignores them, so a failure only postpones the deletion. The caller
// holds l.snapshotting.
func (l *Log) removeObsoleteFiles() {
	err := removeFiles(l.dir, func(number int) bool { return number < l.chain.first })
	if err != nil && !l.hasObsoleteFiles {
		l.options.Logger.Warn("cannot delete obsolete files yet; deletion will be retried", "error", err)
	}
	l.hasObsoleteFiles = err != nil
}

// removeFiles deletes temporary files, and the snapshots and segments whose
// numbers match.
func removeFiles(dir Dir, matches func(number int) bool) error {
	names, err := dir.List()
	removed := false
	removeFile := func(name string) {
		removeErr := dir.Remove(name)
		removed, err = removed || removeErr == nil, errors.Join(err, removeErr)
	}
	for _, suffix := range []string{snapshotSuffix, segmentSuffix} {
		for _, number := range parseFileNumbers(names, suffix) {
			if matches(number) {
				removeFile(formatFileName(number, suffix))
			}
		}
		for _, number := range parseFileNumbers(names, suffix+tempSuffix) {
			removeFile(formatFileName(number, suffix+tempSuffix))
		}
	}
	if removed {
		err = errors.Join(err, dir.Sync())
	}
	return err
}
