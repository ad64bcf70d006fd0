package dict

import "hash/maphash"

const (
	// The table doubles above maxLoad entries a bucket and halves below minLoad.
	maxLoad = 4
	minLoad = 1
	// bucketsPerStep is large enough to finish a rehash before the next one is needed.
	bucketsPerStep = 4
)

// rehashStep moves a few buckets, first starting a rehash if one is due.
func (d *Dict) rehashStep() {
	if d.next.pages == nil {
		switch buckets := d.main.getBucketCount(); {
		case uint64(d.count) > maxLoad*buckets:
			d.next = newTable(2 * buckets)
		case d.isUnderloaded():
			d.next = newTable(buckets / 2)
		default:
			return
		}
	}
	for range bucketsPerStep {
		d.moveBucket()
		if d.movedBuckets == d.main.getBucketCount() {
			d.main, d.next, d.movedBuckets = d.next, table{}, 0
			return
		}
		if d.movedBuckets%pageBuckets == 0 {
			emptied := &d.main.pages[d.movedBuckets/pageBuckets-1]
			d.main.bytes -= emptied.getSize()
			*emptied = page{}
		}
	}
}

func (d *Dict) isUnderloaded() bool {
	return uint64(d.count) < minLoad*d.main.getBucketCount() && d.main.getBucketCount() > 1
}

// moveBucket rehashes the next bucket of the old table into one or two buckets of the new table.
func (d *Dict) moveBucket() {
	index := d.movedBuckets
	d.movedBuckets++
	p, s := d.main.locateBucket(index)
	shrinking := d.next.mask < d.main.mask
	// Allocate each destination arena once, instead of growing it for each bucket.
	if index%pageBuckets == 0 {
		if shrinking || d.main.getBucketCount() < pageBuckets {
			d.next.reserveCapacity(index, p.liveBytes)
		} else {
			d.next.reserveCapacity(index, p.liveBytes/2)
			d.next.reserveCapacity(index+d.main.getBucketCount(), p.liveBytes/2)
		}
	}
	from := p.getBucket(*s)
	*s, p.liveBytes = span{}, p.liveBytes-len(from)
	if shrinking {
		d.next.appendEntries(index, from)
		return
	}

	var buffer [512]byte
	low, high := from[:0], buffer[:0]
	for offset := 0; offset < len(from); {
		e := from.entryAt(offset)
		offset += len(e)
		if key, _ := d.decodeEntry(e); maphash.Bytes(d.seed, key)&d.next.mask == index {
			low = append(low, e...)
		} else {
			high = append(high, e...)
		}
	}
	d.next.appendEntries(index, low)
	d.next.appendEntries(index+d.main.getBucketCount(), high)
}
