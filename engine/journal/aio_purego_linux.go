//go:build purego

package journal

import "syscall"

// fdatasync makes the blocking system call, without kernel AIO. Other operating
// systems use [os.File.Sync].
func fdatasync(fd int) error { return syscall.Fdatasync(fd) }
