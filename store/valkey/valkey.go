// Package valkey is a [store.Store] on Valkey or Redis 7 and later: one server,
// a primary watched by Sentinel, or a Cluster.
//
// It adds three guarantees to the interface. A command is retried only if the server
// reported that it did not run. If the store has replicas, a write returns only once
// one has confirmed it. While a primary is known to be down, calls for it fail
// immediately with [store.ErrUnavailable].
//
// Each needs to know which server a command went to, so the package picks the
// primary itself and uses valkey-go for the pipelined connections. (That
// library's cluster client would follow a redirection with a write but leave
// its WAIT behind.)
package valkey

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

// Options are the settings of a [Store] that its URL does not hold.
type Options struct {
	// Logger receives outages and unsafe settings. The default is [slog.Default].
	Logger *slog.Logger
	// OnRestart is called when a primary has restarted, been replaced or lost its
	// data, so that definitions can be applied again. It must not block. Setting it
	// enables [Health.DataLoss], which stores one marker key on each primary.
	OnRestart func()
}

// Store is a [store.Store] and a [store.Data]. It is safe for concurrent use.
type Store struct {
	settings *settings
	logger   *slog.Logger
	mode     Mode

	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup

	topology atomic.Pointer[topology]
	// refreshRequested triggers an early topology refresh.
	refreshRequested atomic.Bool
	// hasSeenReplica is never cleared: a primary that has lost its replicas may be in the
	// minority of a network partition.
	hasSeenReplica atomic.Bool
	logged         Health

	mu      sync.Mutex
	nodes   map[string]*node
	aliases map[string]string

	commands atomic.Pointer[commandTable]

	onRestart    func()
	lossDetector lossDetector
	dataLoss     atomic.Pointer[DataLoss]
}

var (
	_ store.Store = (*Store)(nil)
	_ store.Data  = (*Store)(nil)
)

// Open connects to the store at url. It returns an error if the URL is invalid, no
// primary responds, or a server's settings could lose scores.
//
//	redis://user:password@host:6379/0            one server, or any server of a cluster
//	redis://host1?addr=host2&addr=host3          several servers of a cluster
//	redis://host1?master_set=main&addr=host2     sentinels
//	rediss://host?tls_ca=ca.pem                  any of those over TLS
//
// Further options are timeout, replicas, sentinel_username, sentinel_password,
// tls_cert, tls_key and tls_server_name. No error or log line holds a password.
func Open(ctx context.Context, url string, options Options) (*Store, error) {
	settings, err := parseURL(url)
	if err != nil {
		return nil, fmt.Errorf("bad URL: %w", err)
	}
	s := &Store{settings: settings, logger: cmp.Or(options.Logger, slog.Default()), nodes: map[string]*node{}}
	s.onRestart, s.lossDetector.markers = options.OnRestart, map[int]string{}
	s.dataLoss.Store(new(DataLoss))
	s.ctx, s.cancel = context.WithCancel(context.Background())

	v := &topologyRefresher{settings: settings, seedAddrs: slices.Clone(settings.addrs), conns: map[string]*conn{}}
	if settings.masterSet != "" {
		v.mode = Sentinel
		s.hasSeenReplica.Store(true)
	}
	if err = s.refreshTopology(ctx, v); err == nil {
		s.mode = v.mode
		err = s.validateServers()
	}
	if err != nil {
		v.closeConns()
		_ = s.Close()
		return nil, fmt.Errorf("cannot use %w", err)
	}
	s.detectDataLoss(ctx)
	s.logHealthChanges()
	s.background.Go(func() { s.monitorTopology(v) })
	return s, nil
}

// Close closes the connections. Later calls fail with [store.ErrUnavailable].
func (s *Store) Close() error {
	s.mu.Lock() // No node may be starting.
	s.cancel()
	s.mu.Unlock()
	s.background.Wait()
	return nil
}

// Run implements [store.Store].
func (s *Store) Run(ctx context.Context, call store.Call) (reply.Value, error) {
	req := s.newScriptRequest(call)
	s.executeRequests(ctx, connKey{}, []*request{&req})
	return req.getResult()
}

// RunBatch implements [store.Store].
func (s *Store) RunBatch(ctx context.Context, calls []store.Call) []store.Result {
	type use struct {
		slot   int
		script *store.Script
	}
	requests, first, perSlot := make([]*request, len(calls)), map[use]*request{}, map[int]int{}
	for i, call := range calls {
		req := s.newScriptRequest(call)
		requests[i] = &req
		perSlot[req.slot]++
		if key := (use{req.slot, call.Script}); first[key] == nil {
			first[key] = &req
		}
	}
	// A call that is retried after NOSCRIPT would run after later calls, so where order
	// matters the first use of each script sends its source.
	for _, req := range first {
		req.withSource = perSlot[req.slot] > 1
	}

	s.executeRequests(ctx, connKey{}, requests)
	results := make([]store.Result, len(requests))
	for i, req := range requests {
		results[i].Value, results[i].Err = req.getResult()
	}
	return results
}

func (s *Store) newScriptRequest(call store.Call) request {
	req := request{call: call, durable: !call.NoSync && !call.Script.ReadOnly}
	if len(call.Keys) > 0 {
		req.slot = s.Slot(call.Keys[0])
	}
	return req
}

// Slot implements [store.Store]. Outside a cluster all keys share one slot.
func (s *Store) Slot(key string) int {
	if s.mode != Cluster {
		return 0
	}
	return computeSlot(key)
}

// Now implements [store.Store].
func (s *Store) Now() time.Time {
	return time.Now().Add(time.Duration(s.topology.Load().nodes[0].clockSkew.Load()))
}

func (s *Store) getRequiredReplicas() int {
	switch {
	case s.settings.requiredReplicas != automaticReplicas:
		return s.settings.requiredReplicas
	case s.hasSeenReplica.Load():
		return 1
	default:
		return 0
	}
}
