// Package socket reduces the cost of the system calls of a small request.
//
// Go transfers a socket's bytes with read and write, which pass through the
// kernel's file layer, and notifies its scheduler that each call may block. On
// Linux the connections of this package use recvfrom and sendto without that
// notification, which is correct because the socket is non-blocking. Go's poller
// still implements waiting and deadlines. On other systems, and with the purego
// build tag, they are plain [net.TCPConn] values.
package socket

import "net"

// Direct returns conn with the optimized Read and Write if it is a [net.TCPConn],
// and otherwise unchanged.
func Direct(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		return wrapTCP(tcp)
	}
	return conn
}

// Listener applies [Direct] to the connections that it accepts.
type Listener struct{ *net.TCPListener }

// Accept implements [net.Listener].
func (l Listener) Accept() (net.Conn, error) {
	tcp, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return wrapTCP(tcp), nil
}
