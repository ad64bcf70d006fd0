//go:build !purego

package socket

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func wrapTCP(tcp *net.TCPConn) net.Conn {
	raw, _ := tcp.SyscallConn() // It fails only on a nil connection.
	c := &conn{TCPConn: tcp, raw: raw}
	c.input.syscallNumber, c.output.syscallNumber = unix.SYS_RECVFROM, unix.SYS_SENDTO
	c.input.callback, c.output.callback = c.input.trySyscall, c.output.trySyscall
	return c
}

type conn struct {
	*net.TCPConn
	raw           syscall.RawConn
	input, output transfer
}

// transfer holds the arguments and results of the system calls in one direction.
// A closure would allocate them on each call.
type transfer struct {
	sync.Mutex
	syscallNumber uintptr
	callback      func(fd uintptr) bool // trySyscall, bound once
	buffer        []byte
	byteCount     int
	errno         syscall.Errno
}

// trySyscall returns false if the socket is not ready, so that Go's poller waits.
func (t *transfer) trySyscall(fd uintptr) bool {
	if t.syscallNumber == unix.SYS_SENDTO {
		annotateSend(t.buffer)
	}
	byteCount, _, errno := syscall.RawSyscall6(t.syscallNumber, fd,
		uintptr(unsafe.Pointer(unsafe.SliceData(t.buffer))), uintptr(len(t.buffer)), unix.MSG_NOSIGNAL, 0, 0)
	t.byteCount, t.errno = int(byteCount), errno
	if t.syscallNumber == unix.SYS_RECVFROM && errno == 0 {
		annotateReceive(fd, t.buffer[:byteCount])
	}
	return errno != syscall.EAGAIN
}

func (t *transfer) takeResult(operation string, pollErr error) (int, error) {
	if t.buffer = nil; pollErr != nil {
		return 0, pollErr
	} else if t.errno != 0 {
		return 0, &net.OpError{Op: operation, Net: "tcp", Err: os.NewSyscallError(operation, t.errno)}
	}
	return t.byteCount, nil
}

func (c *conn) Read(p []byte) (int, error) {
	c.input.Lock()
	defer c.input.Unlock()
	c.input.buffer = p
	n, err := c.input.takeResult("read", c.raw.Read(c.input.callback))
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

// Write first yields to the other requests of the same poll. A send runs enough
// kernel code to evict the processor's caches, so it is cheaper to build all
// responses and then send all of them.
func (c *conn) Write(p []byte) (written int, err error) {
	YieldProcessor()
	c.output.Lock()
	defer c.output.Unlock()
	for n := 0; written < len(p) && err == nil; written += n {
		c.output.buffer = p[written:]
		n, err = c.output.takeResult("write", c.raw.Write(c.output.callback))
	}
	return written, err
}
