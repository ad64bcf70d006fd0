//go:build race && !purego

package socket

import (
	"runtime"
	"syscall"
	"unsafe"
)

// The race detector learns from syscall.Write and syscall.Read that a send happens
// before its receive. Raw system calls bypass both, so race builds add an empty
// call of each, and report the kernel's access to the buffer.

func annotateSend(data []byte) {
	runtime.RaceReadRange(unsafe.Pointer(unsafe.SliceData(data)), len(data))
	_, _ = syscall.Write(-1, nil) // It synchronizes even though it fails.
}

func annotateReceive(fd uintptr, data []byte) {
	runtime.RaceWriteRange(unsafe.Pointer(unsafe.SliceData(data)), len(data))
	_, _ = syscall.Read(int(fd), nil)
}
