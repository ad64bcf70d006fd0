//go:build !linux

package journal

func (f osFile) Reserve(from, to int64) error { return writeZeros(f, from, to) }
