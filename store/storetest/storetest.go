// Package storetest runs a test on every kind of store.
package storetest

import (
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/clock"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/scripting"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/embedded"
	"github.com/tollboard/tollboard/store/valkey"
)

// StartTime is the initial time of each store's clock: noon on a Wednesday.
var StartTime = time.Date(2027, time.March, 10, 12, 0, 0, 0, time.UTC)

// Store is an empty store that lasts as long as its test.
type Store struct {
	store.Store
	store.Data
	// Clock drives Now, TIME and key expiry. On a real server it reaches only
	// the service's scripts, and users' commands see the real time.
	Clock *clock.Fake
	// Shared reports whether this is a real server, as with --store.
	Shared bool
	// Clustered reports whether users' keys are spread over slots.
	Clustered bool
}

// Each runs the test on the embedded store, on one Valkey and on a cluster.
func Each(t *testing.T, test func(t *testing.T, s *Store)) {
	t.Helper()
	t.Run("embedded", func(t *testing.T) { test(t, OpenEmbedded(t)) })
	t.Run("valkey", func(t *testing.T) { test(t, OpenValkey(t)) })
	t.Run("cluster", func(t *testing.T) { test(t, OpenCluster(t)) })
}

// OpenEmbedded returns an embedded store that keeps nothing on disk.
func OpenEmbedded(t testing.TB) *Store {
	t.Helper()
	fake := clock.NewFake(StartTime)
	s, err := embedded.Open(embedded.Options{Now: fake.Now, Scripts: scripting.Options{Timeout: testbed.WaitTimeout}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return &Store{Store: s, Data: s, Clock: fake}
}

// OpenValkey returns a store on one server.
func OpenValkey(t testing.TB) *Store {
	t.Helper()
	return connectStore(t, standalonePool.acquireServers(t, func(t testing.TB) []*testbed.Server {
		return []*testbed.Server{testbed.StartValkey(t)}
	}))
}

// OpenCluster returns a store on a cluster of three primaries.
func OpenCluster(t testing.TB) *Store {
	t.Helper()
	return connectStore(t, clusterPool.acquireServers(t, func(t testing.TB) []*testbed.Server {
		return testbed.StartValkeyCluster(t, 0).Primaries
	}))
}

func connectStore(t testing.TB, servers []*testbed.Server) *Store {
	t.Helper()
	url := servers[0].URL() + "?timeout=" + testbed.WaitTimeout.String()
	s, err := valkey.Open(t.Context(), url, valkey.Options{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	fake := clock.NewFake(StartTime)
	return &Store{Store: &fakeClockStore{Store: s, clock: fake}, Data: s, Clock: fake, Shared: true, Clustered: len(servers) > 1}
}

var standalonePool, clusterPool serverPool

// serverPool reuses servers, for one test at a time, since starting them is slow.
type serverPool struct {
	mu   sync.Mutex
	idle [][]*testbed.Server
}

func (p *serverPool) acquireServers(t testing.TB, start func(testing.TB) []*testbed.Server) (servers []*testbed.Server) {
	t.Helper()
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		servers, p.idle = p.idle[last], p.idle[:last]
	}
	p.mu.Unlock()
	if servers == nil {
		servers = start(testbed.WithoutCleanup(t))
	}
	for _, server := range servers {
		server.Do(t, "FLUSHALL")
		server.Do(t, "SCRIPT", "FLUSH")
	}
	t.Cleanup(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.idle = append(p.idle, servers)
	})
	return servers
}
