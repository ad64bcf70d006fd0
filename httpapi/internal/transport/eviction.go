package transport

import (
	"net"
	"sync"
	"time"
)

// minEvictionIdleTime protects the connections that a client is actively reusing.
const minEvictionIdleTime = 5 * time.Second

// The special values of serverConn.idleSince. A positive value is the time at which
// the connection became idle, in nanoseconds since connRegistry.startTime.
const (
	notIdle = 0
	evicted = -1
)

// connRegistry holds the open connections, so that a new connection can replace an
// idle one. Requests update only their connection's idleSince, and take no lock.
type connRegistry struct {
	startTime time.Time

	mutex sync.Mutex
	conns map[*serverConn]struct{}
	// nextScanUptime is the earliest time at which a connection can be evictable. It
	// saves a scan for each rejected connection.
	nextScanUptime time.Duration
}

func newConnRegistry() *connRegistry {
	return &connRegistry{startTime: time.Now(), conns: map[*serverConn]struct{}{}}
}

func (r *connRegistry) Add(conn *serverConn) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.conns[conn] = struct{}{}
}

func (r *connRegistry) Delete(conn *serverConn) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.conns, conn)
}

// takeLongestIdle returns the connection that has been idle longest, or nil if none
// has been idle for minEvictionIdleTime. That connection handles no further request,
// and the caller must close it.
func (r *connRegistry) takeLongestIdle() net.Conn {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for uptime := time.Since(r.startTime); uptime >= r.nextScanUptime; {
		var oldest *serverConn
		oldestIdleSince := int64(uptime)
		for conn := range r.conns {
			if idleSince := conn.idleSince.Load(); idleSince > notIdle && idleSince < oldestIdleSince {
				oldest, oldestIdleSince = conn, idleSince
			}
		}
		r.nextScanUptime = time.Duration(oldestIdleSince) + minEvictionIdleTime
		// The swap fails if a request has arrived since the scan.
		if uptime >= r.nextScanUptime && oldest.idleSince.CompareAndSwap(oldestIdleSince, evicted) {
			return oldest.Conn
		}
	}
	return nil
}
