package keyspace

import "math"

// An expired key is deleted when it is next looked up. For the others, a sweep scans
// the table itself: records contain their expiry times and are packed, so the scan is
// fast and needs no second index.

// sweepBuckets bounds the time for which one step holds a lock.
const sweepBuckets = 128

type sweepState struct {
	cursor uint64
	// nextExpiry is a time up to which no key in the database expires.
	nextExpiry int64
	// earliestInPass is the first expiry time seen or set in this pass. It is the next
	// value of nextExpiry.
	earliestInPass int64
}

func (s *sweepState) recordExpiry(expireAt int64) {
	s.nextExpiry, s.earliestInPass = min(s.nextExpiry, expireAt), min(s.earliestInPass, expireAt)
}

// SweepExpiredKeys takes one bounded step in each database that may hold expired keys.
// It reports whether so many were found that the caller should repeat it immediately.
func (k *Keyspace) SweepExpiredKeys() (shouldRepeat bool) {
	for index := range k.partitions {
		// A partition that is busy, perhaps with a slow script, must not keep
		// the others from being swept.
		if p := &k.partitions[index]; p.area == UserArea {
			if !p.mu.TryLock() {
				continue
			}
			p.mu.Unlock()
		}
		k.runTx([]int{index}, func(tx *Tx) {
			tx.NoSync = true
			for _, db := range tx.locked[0].dbs {
				shouldRepeat = tx.sweepDatabase(db) || shouldRepeat
			}
		})
	}
	return shouldRepeat
}

func (tx *Tx) sweepDatabase(db *database) (shouldRepeat bool) {
	state := &db.sweep
	if db.volatileCount == 0 || tx.Now() <= state.nextExpiry {
		return false
	}
	var expired []string
	scannedCount := 0
	for range sweepBuckets {
		state.cursor = db.keys.Scan(state.cursor, func(key, record []byte) {
			scannedCount++
			if at := readExpiry(record); at != 0 && tx.Now() > at {
				expired = append(expired, string(key))
			} else if at != 0 {
				state.earliestInPass = min(state.earliestInPass, at)
			}
		})
		if state.cursor == 0 {
			state.nextExpiry, state.earliestInPass = state.earliestInPass, math.MaxInt64
			break
		}
	}
	for _, key := range expired {
		tx.findEntry(keyRef{db, key})
	}
	return len(expired) > scannedCount/16
}

// SetExpiryOrDelete sets the expiry time of a key that exists, in Unix milliseconds,
// or deletes the key if that time has been reached.
func (tx *Tx) SetExpiryOrDelete(key string, at int64) {
	if at <= tx.Now() {
		tx.Delete(key)
	} else {
		tx.SetExpiry(key, at)
	}
}
