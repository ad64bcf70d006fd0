//go:build !linux && !darwin && !freebsd && !windows

package journal

func getAvailableBytes(string) (uint64, error) { return UnlimitedBytes, nil }
