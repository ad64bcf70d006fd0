//go:build linux || darwin || freebsd

package journal

import "syscall"

func getAvailableBytes(path string) (uint64, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(path, &stat); err != nil {
		return 0, err
	}
	if stat.Blocks == 0 { // ramfs and some FUSE file systems report no size.
		return UnlimitedBytes, nil
	}
	return uint64(max(0, stat.Bavail)) * uint64(stat.Bsize), nil //nolint:unconvert // The field types vary by platform.
}
