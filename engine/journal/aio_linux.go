//go:build !purego

package journal

// A goroutine that blocks in fdatasync keeps its processor until the runtime's
// monitor takes it away, and the monitor then polls every 20 µs for a while. On
// one core that costs a tenth of the throughput. With the kernel's asynchronous
// I/O the goroutine waits in the network poller instead.

import (
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// aioRequest and aioEvent are struct iocb and struct io_event of linux/aio_abi.h.
type aioRequest struct {
	_       [2]uint64
	opcode  uint16
	_       int16
	fd      uint32
	_       [4]uint64
	flags   uint32
	eventFD uint32
}

type aioEvent struct {
	_      [2]uint64
	result int64
	_      int64
}

const (
	aioFdatasync = 3 // IOCB_CMD_FDSYNC
	aioSignal    = 1 // IOCB_FLAG_RESFD
)

// asyncSyncer runs one fdatasync at a time.
type asyncSyncer struct {
	sync.Mutex
	context        uintptr
	completionFile *os.File // an eventfd
	request        *aioRequest
}

// getSharedSyncer returns nil if the kernel or a sandbox denies AIO. The syncer is
// never closed, since destroying a context takes tens of milliseconds.
var getSharedSyncer = sync.OnceValue(func() *asyncSyncer {
	s := new(asyncSyncer)
	if _, _, errno := unix.Syscall(unix.SYS_IO_SETUP, 1, uintptr(unsafe.Pointer(&s.context)), 0); errno != 0 {
		return nil
	}
	signal, err := unix.Eventfd(0, unix.EFD_NONBLOCK|unix.EFD_CLOEXEC)
	if err != nil {
		return nil
	}
	s.completionFile = os.NewFile(uintptr(signal), "eventfd")
	s.request = &aioRequest{opcode: aioFdatasync, flags: aioSignal, eventFD: uint32(signal)}
	return s
})

// fdatasync syncs fd through AIO. It makes the blocking system call instead if AIO
// is unavailable, is in use by another file, or rejects the request.
func fdatasync(fd int) error {
	if s := getSharedSyncer(); s != nil && s.TryLock() {
		defer s.Unlock()
		if s.submitRequest(fd) == 0 {
			return s.waitForCompletion()
		}
	}
	return syscall.Fdatasync(fd)
}

// submitRequest starts an fdatasync of fd, and returns 0 on success. The caller
// holds the lock.
func (s *asyncSyncer) submitRequest(fd int) syscall.Errno {
	s.request.fd = uint32(fd)
	_, _, errno := unix.RawSyscall(unix.SYS_IO_SUBMIT, s.context, 1, uintptr(unsafe.Pointer(&s.request)))
	return errno
}

// waitForCompletion returns the result of the submitted request.
func (s *asyncSyncer) waitForCompletion() error {
	var count [8]byte
	if _, err := s.completionFile.Read(count[:]); err != nil {
		return err
	}
	var event aioEvent
	// The kernel queues the event before it signals, so this does not wait.
	if _, _, errno := unix.RawSyscall6(unix.SYS_IO_GETEVENTS, s.context, 1, 1, uintptr(unsafe.Pointer(&event)), 0, 0); errno != 0 {
		return errno
	}
	if event.result < 0 {
		return syscall.Errno(-event.result)
	}
	return nil
}
