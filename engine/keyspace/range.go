package keyspace

// ClampRange converts Redis's inclusive start and stop indexes, which count from
// the end if negative, to a range within a value of the given length.
func ClampRange(start, stop int64, length int) (first, count int) {
	n := int64(length)
	if start < 0 {
		start = max(start+n, 0)
	}
	if stop < 0 {
		stop += n
	}
	if stop = min(stop, n-1); start > stop {
		return 0, 0
	}
	return int(start), int(stop - start + 1)
}
