package valkey

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/engine/reply"
)

const (
	probeInterval = 400 * time.Millisecond
	// recoveryInterval is the interval between probes and topology refreshes during an
	// outage.
	recoveryInterval = 100 * time.Millisecond
	// dataTimeout is the minimum timeout for users' commands, which may be large.
	dataTimeout = 10 * time.Second
)

var errReplica = errors.New("it is a replica, and a primary is needed")

// node is one primary and its circuit breaker. While the breaker is open, calls fail
// without being sent; only a successful probe closes it.
type node struct {
	addr     string
	settings *settings
	topology *atomic.Pointer[topology] // the store's
	// mainConn carries the probe and the calls that wait for no replica.
	mainConn *nodeConn

	outageCause atomic.Pointer[error]
	info        atomic.Pointer[serverInfo]
	// getRequiredReplicas is the store's getRequiredReplicas.
	getRequiredReplicas func() int
	// waitDisabled is set while the server rejects a WAIT that writes need.
	waitDisabled atomic.Bool
	// loginRejected is set while the server rejects new connections' credentials.
	loginRejected atomic.Bool
	// clockSkew is the server's clock minus the local clock, in nanoseconds.
	clockSkew atomic.Int64
	// lastReferencedAt is when a topology or a redirection last referenced the node, in
	// Unix nanoseconds.
	lastReferencedAt atomic.Int64

	probed        chan struct{} // closed after the first probe
	breakerOpened chan struct{}
	stop          context.CancelFunc

	mu         sync.Mutex
	extraConns map[connKey]*nodeConn // nil once closed
}

// connKey identifies a node's additional connections. Writes that wait for a replica
// block their connection, and users' commands must not delay the service's.
type connKey struct {
	forUserCommands bool
	db              int
}

func (s *Store) newNode(addr string) *node {
	n := &node{addr: addr, settings: s.settings, topology: &s.topology, getRequiredReplicas: s.getRequiredReplicas, extraConns: map[connKey]*nodeConn{}}
	n.probed, n.breakerOpened = make(chan struct{}), make(chan struct{}, 1)
	n.mainConn = &nodeConn{node: n, conn: s.settings.newConn(addr, s.settings.login, s.settings.db, s.settings.timeout)}
	n.info.Store(new(serverInfo))
	n.openBreaker(errors.New("not yet connected"))

	var ctx context.Context
	ctx, n.stop = context.WithCancel(s.ctx)
	if ctx.Err() == nil {
		s.background.Go(func() { n.runProbes(ctx) })
	} else {
		close(n.probed)
	}
	return n
}

func (n *node) runProbes(ctx context.Context) {
	defer n.closeConns()
	n.updateBreaker(ctx)
	close(n.probed)
	for sleepContext(ctx, recoveryInterval) {
		select {
		case <-ctx.Done():
		case <-n.breakerOpened:
		case <-time.After(probeInterval):
		}
		n.updateBreaker(ctx)
	}
}

// getOutageCause returns why the breaker is open, or nil.
func (n *node) getOutageCause() error {
	if cause := n.outageCause.Load(); cause != nil {
		return *cause
	}
	return nil
}

// openBreaker opens the circuit breaker and triggers an early probe.
func (n *node) openBreaker(cause error) {
	n.outageCause.Store(&cause)
	select {
	case n.breakerOpened <- struct{}{}:
	default:
	}
}

func (n *node) updateBreaker(ctx context.Context) {
	if err := n.probeServer(ctx); err != nil {
		n.openBreaker(err)
	} else {
		n.outageCause.Store(nil)
	}
}

func (n *node) probeServer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, n.settings.timeout)
	defer cancel()
	before := time.Now()
	// Of these, only PING fails while the server loads its data.
	replies, err := n.mainConn.conn.sendCommands(ctx, nil, newCommand("PING"), newCommand("TIME"), newCommand("INFO"), checkPermissionsCommand)
	if err != nil {
		n.mainConn.conn.closeSocket() // The calls behind the probe need not wait any longer.
		return err
	}
	for i, name := range []string{"PING", "TIME", "INFO"} {
		if r := replies[i]; r.Kind == reply.KindError && isCommandDenied(r.Text) {
			return &permissionError{name}
		} else if r.Kind == reply.KindError {
			return r.Err()
		}
	}
	if len(replies[1].Items) != 2 {
		return fmt.Errorf("unexpected reply to TIME: %v", replies[1])
	}

	// The server read its clock at some point of the round trip, so the
	// estimate moves only as far as that forces it to.
	seconds, _ := strconv.ParseInt(replies[1].Items[0].Text, 10, 64)
	micros, _ := strconv.ParseInt(replies[1].Items[1].Text, 10, 64)
	serverTime := time.Unix(seconds, micros*1000)
	n.clockSkew.Store(min(max(n.clockSkew.Load(), int64(time.Until(serverTime))), int64(serverTime.Sub(before))))

	f := parseServerInfo(replies[2].Text)
	n.info.Store(f)
	if !f.primary {
		return errReplica
	}
	if err := parsePermissions(replies[3]); err != nil {
		return err
	}
	if n.loginRejected.Load() {
		n.recheckAuthentication(ctx)
	}
	if n.getRequiredReplicas() > 0 || f.hasReplicas && n.settings.requiredReplicas == automaticReplicas {
		return n.checkWait(ctx)
	}
	n.waitDisabled.Store(false)
	return nil
}

// getConn returns the connection for key, or nil if the node is closed.
func (n *node) getConn(key connKey) *nodeConn {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.extraConns != nil && n.extraConns[key] == nil {
		timeout := 2 * n.settings.timeout // WAIT may take half of it.
		if key.forUserCommands {
			timeout = max(timeout, dataTimeout)
		}
		n.extraConns[key] = &nodeConn{node: n, conn: n.settings.newConn(n.addr, n.settings.login, n.settings.db+key.db, timeout)}
	}
	return n.extraConns[key]
}

func (n *node) closeConns() {
	n.openBreaker(errClosed)
	n.mu.Lock()
	extraConns := n.extraConns
	n.extraConns = nil
	n.mu.Unlock()

	n.mainConn.conn.closeClient()
	for _, l := range extraConns {
		l.conn.closeClient()
	}
}

// sleepContext sleeps for d, and returns false if ctx ends first.
func sleepContext(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
