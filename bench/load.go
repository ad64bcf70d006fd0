//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// load is a run of requests against one address. It is driven by one epoll
// loop, which checks every reply.
type load struct {
	addr        string
	traffic     *traffic
	requests    int
	connections int
	pipeline    int
	// rate, if set, sends this many requests a second whether or not replies
	// keep up, and measures each from its scheduled time.
	rate float64
}

type loadResult struct {
	perSecond  float64
	p99        time.Duration // only with a rate
	maxLatency time.Duration
	// utilization is the fraction of the time in which the generator was not waiting for replies.
	utilization float64
}

const stallTimeout = 30 * time.Second

type connection struct {
	fd                int
	in                []byte
	pendingReplyCount int
	scheduledAt       time.Time
}

type loadGenerator struct {
	load
	idle           []*connection
	out            []byte
	sent, received int
	start          time.Time
	latencies      []time.Duration
	maxLatency     time.Duration
}

func (l load) runLoad() (loadResult, error) {
	poller, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return loadResult{}, err
	}
	defer unix.Close(poller)
	d := loadGenerator{load: l}
	byFD := map[int32]*connection{}
	for range l.connections {
		socket, err := dialSocket(l.addr)
		if err != nil {
			return loadResult{}, err
		}
		defer socket.Close()
		c := &connection{fd: int(socket.Fd()), in: make([]byte, 0, 16<<10)}
		err = errors.Join(unix.SetNonblock(c.fd, false),
			unix.EpollCtl(poller, unix.EPOLL_CTL_ADD, c.fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(c.fd)}))
		if err != nil {
			return loadResult{}, err
		}
		byFD[int32(c.fd)], d.idle = c, append(d.idle, c)
	}

	events := make([]unix.EpollEvent, l.connections)
	var idleTime time.Duration
	d.start = time.Now()
	// The loop never sleeps: waking it would be charged to the server's core.
	for progress := d.start; d.received < l.requests; {
		if err := d.sendRequests(); err != nil {
			return loadResult{}, err
		}
		pollStart := time.Now()
		ready, _ := unix.EpollWait(poller, events, 0)
		if ready <= 0 {
			if pollStart.Sub(progress) > stallTimeout {
				return loadResult{}, fmt.Errorf("no reply from %s for %v", l.addr, stallTimeout)
			}
			continue
		}
		idleTime += pollStart.Sub(progress)
		for _, event := range events[:ready] {
			if err := errors.Join(d.receiveReplies(byFD[event.Fd]), d.sendRequests()); err != nil {
				return loadResult{}, err
			}
		}
		progress = time.Now()
	}
	elapsed := time.Since(d.start).Seconds()
	result := loadResult{perSecond: float64(l.requests) / elapsed, maxLatency: d.maxLatency, utilization: 1 - idleTime.Seconds()/elapsed}
	if slices.Sort(d.latencies); l.rate > 0 {
		result.p99 = d.latencies[len(d.latencies)*99/100]
	}
	return result, nil
}

// dialSocket returns a socket that Go's own poller no longer watches.
func dialSocket(addr string) (*os.File, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.(*net.TCPConn).File()
}

// sendRequests writes a batch to each idle connection, while requests are due.
func (d *loadGenerator) sendRequests() error {
	for len(d.idle) > 0 && d.sent < d.requests {
		c := d.idle[0]
		if c.scheduledAt = time.Now(); d.rate > 0 {
			if c.scheduledAt = d.start.Add(time.Duration(float64(d.sent) / d.rate * float64(time.Second))); time.Until(c.scheduledAt) > 0 {
				return nil
			}
		}
		d.idle = d.idle[1:]
		c.pendingReplyCount = min(d.pipeline, d.requests-d.sent)
		d.sent += c.pendingReplyCount
		d.out = d.traffic.appendRequests(d.out[:0], c.pendingReplyCount)
		for rest := d.out; len(rest) > 0; {
			n, err := unix.Write(c.fd, rest)
			if err != nil && !errors.Is(err, unix.EINTR) {
				return err
			}
			rest = rest[max(n, 0):]
		}
	}
	return nil
}

func (d *loadGenerator) receiveReplies(c *connection) error {
	c.in = slices.Grow(c.in, 4<<10)
	n, err := unix.Read(c.fd, c.in[len(c.in):cap(c.in)])
	if n <= 0 {
		return errors.Join(fmt.Errorf("%s closed a connection", d.addr), err)
	}
	rest := c.in[:len(c.in)+n]
	for c.pendingReplyCount > 0 {
		length := d.traffic.getReplyLength(rest)
		if length == 0 {
			break
		} else if !d.traffic.isValidReply(rest[:length]) {
			return fmt.Errorf("unexpected reply %.400q to %.400q", rest[:length], d.traffic.template)
		}
		rest = rest[length:]
		d.received++
		if c.pendingReplyCount--; c.pendingReplyCount == 0 {
			d.idle, d.maxLatency = append(d.idle, c), max(d.maxLatency, time.Since(c.scheduledAt))
		}
		if d.rate > 0 {
			d.latencies = append(d.latencies, time.Since(c.scheduledAt))
		}
	}
	c.in = append(c.in[:0], rest...)
	return nil
}
