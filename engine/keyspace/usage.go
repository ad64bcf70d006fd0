package keyspace

// UsageObserver receives each change in the size, in bytes, of a key in UsageArea. The
// deltas of a key sum to zero once it is deleted. It is called under the key's lock,
// and must not retain key.
type UsageObserver func(key string, delta int)

// ObserveUsage sets the observer. Call it before any [Keyspace.Replay].
func (k *Keyspace) ObserveUsage(observer UsageObserver) { k.usageObserver = observer }

func (tx *Tx) reportUsageDelta(r keyRef, delta int) {
	if delta != 0 && r.db.partition.area == UsageArea && tx.space.usageObserver != nil {
		tx.space.usageObserver(r.key, delta)
	}
}

// estimateSize returns the bytes attributed to a key. It uses an average for the
// record, since a table grows in steps that belong to no single key.
func (e *entry) estimateSize(key string) int {
	const averageRecordSize = 56
	if e.getType() == None {
		return 0
	}
	return averageRecordSize + len(key) + e.getObjectSize()
}

// FreeUsageBytes returns how much UsageArea may still grow. The result may be
// negative, and is meaningless without a memory limit.
//
// The area's share is half of the limit. It shrinks, to a minimum of an eighth, to
// keep an eighth of the limit free for other data. When the share is exhausted a small
// reserve still counts as free, up to an upper bound, so that small states can still
// be stored.
func (k *Keyspace) FreeUsageBytes() int64 {
	half, eighth, reserve := k.maxMemory/2, k.maxMemory/8, k.maxMemory/32
	share := min(max(k.maxMemory-k.UsedBytes(UserArea)-k.UsedBytes(RecordArea)-eighth, eighth), half)
	used, ceiling := k.UsedBytes(UsageArea), max(half, k.initialUsage)+eighth
	return max(share-used, min(reserve, ceiling-used))
}

// ScanUsage calls visit with the keys of limiter state, a few at a time and
// without a lock held, until it returns an error. A key that exists throughout
// the scan is visited at least once.
func (k *Keyspace) ScanUsage(visit func(keys []string) error) error {
	for index := range k.partitions {
		for cursor, done := uint64(0), k.partitions[index].area != UsageArea; !done; done = cursor == 0 {
			var keys []string
			k.runTx([]int{index}, func(tx *Tx) {
				for range sweepBuckets {
					if cursor = tx.Scan(cursor, func(key []byte, _ Type) { keys = append(keys, string(key)) }); cursor == 0 {
						break
					}
				}
			})
			if err := visit(keys); err != nil {
				return err
			}
		}
	}
	return nil
}
