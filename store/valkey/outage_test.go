package valkey_test

import (
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/store"
)

func TestBreakerSendsNothingDuringAnOutageAndNothingTwice(t *testing.T) {
	t.Parallel()
	server := testbed.StartValkey(t)
	s := openStore(t, server.URL()+"?timeout=500ms")
	runUntilSuccess(t, s, newCall(incrementScript, "warm-up"))

	server.Suspend(t)
	for range 100 {
		_, err := s.Run(t.Context(), newCall(incrementScript, "n"))
		require.ErrorIs(t, err, store.ErrUnavailable)
	}
	assert.False(t, s.Health().Available)

	server.Resume(t)
	assert.LessOrEqual(t, runUntilSuccess(t, s, newCall(readScript, "n")), int64(1), "only the first call can have been sent")
}

func TestRecoveryFromARestart(t *testing.T) {
	t.Parallel()
	server := testbed.StartValkey(t, "--appendonly", "yes", "--appendfsync", "always")
	s := openStore(t, server.URL())
	runCall(t, s, newCall(incrementScript, "n"))
	runUserCommand(t, s, "PING")

	server.Kill(t)
	_, err := s.Run(t.Context(), newCall(incrementScript, "n"))
	assert.ErrorIs(t, err, store.ErrUnavailable)
	_, err = s.Do(t.Context(), store.Batch{Commands: [][]string{{"PING"}}})
	assert.ErrorIs(t, err, store.ErrUnavailable)

	server.Restart(t)
	assert.EqualValues(t, 2, runUntilSuccess(t, s, newCall(incrementScript, "n")))
	assert.Equal(t, `"2"`, runUserCommand(t, s, "GET", "n").String())
}

func TestOnePrimaryDownLeavesTheOthers(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartValkeyCluster(t, 0, "--cluster-require-full-coverage", "no")
	s := openStore(t, cluster.URL())
	cluster.Primaries[0].Kill(t)

	results := s.RunBatch(t.Context(), []store.Call{newCall(incrementScript, "a"), newCall(incrementScript, "b"), newCall(incrementScript, "c")})
	assert.NoError(t, results[0].Err)
	assert.ErrorIs(t, results[1].Err, store.ErrUnavailable)
	assert.NoError(t, results[2].Err)

	late := openStore(t, cluster.URL()+"?addr="+cluster.Primaries[1].Addr)
	assert.EqualValues(t, 2, runCall(t, late, newCall(incrementScript, "a")))
}

// A primary that is partitioned from its cluster still responds, and still reports
// itself as the owner of its slots.
func TestStaleTopologyOfAPartitionedPrimaryIsIgnored(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartValkeyCluster(t, 1, "--cluster-node-timeout", "1000", "--enable-debug-command", "yes")
	old, promoted := cluster.Primaries[0], cluster.Replicas[0]
	s := openStore(t, cluster.URL()+"?replicas=0")

	const everyPacket = "-2"
	old.Do(t, "DEBUG", "DROP-CLUSTER-PACKET-FILTER", everyPacket)
	promoted.Do(t, "CLUSTER", "FAILOVER", "TAKEOVER")
	old.WaitForReply(t, "cluster_state:fail", "CLUSTER", "INFO")
	n := runUntilSuccess(t, s, newCall(incrementScript, "b"))
	assert.Equal(t, strconv.FormatInt(n, 10), promoted.Do(t, "GET", "b"))
}

func TestWritesWaitForAReplica(t *testing.T) {
	t.Parallel()
	primary := testbed.StartValkey(t)
	replica := primary.StartReplica(t)
	s, unsafe := openStore(t, primary.URL()+"?timeout=500ms"), openStore(t, primary.URL()+"?replicas=0")
	n := runUntilSuccess(t, s, newCall(incrementScript, "n"))
	assert.Equal(t, strconv.FormatInt(n, 10), replica.Do(t, "GET", "n"))

	replica.Suspend(t)
	// A script that writes nothing must wait too: its result may depend on another node's
	// write.
	runCall(t, unsafe, newCall(incrementScript, "n"))
	_, err := s.Run(t.Context(), newCall(store.NewScript("idle", "#!lua", "return 1"), "n"))
	assert.ErrorIs(t, err, store.ErrUnavailable)
	_, err = s.Run(t.Context(), newCall(incrementScript, "n"))
	assert.ErrorIs(t, err, store.ErrUnavailable)
	_, err = s.Do(t.Context(), store.Batch{Commands: [][]string{{"SET", "k", "v"}}})
	assert.ErrorIs(t, err, store.ErrUnavailable)

	noSyncCall := newCall(incrementScript, "hits")
	noSyncCall.NoSync = true
	runUntilSuccess(t, s, noSyncCall)
	runUntilSuccess(t, s, newCall(readScript, "n"))

	// A replica is still required after the primary has lost it.
	replica.Kill(t)
	require.Eventually(t, func() bool {
		return strings.Contains(strings.Join(s.Health().Problems, ""), "too few replicas")
	}, testbed.WaitTimeout, 10*time.Millisecond)
	_, err = s.Run(t.Context(), newCall(incrementScript, "untouched"))
	assert.ErrorIs(t, err, store.ErrUnavailable)
	assert.Empty(t, primary.Do(t, "GET", "untouched"))

	replica.Restart(t)
	runUntilSuccess(t, s, newCall(incrementScript, "n"))
}

func TestNoOpWritesWaitForAReplicaDuringSlotMigration(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartValkeyCluster(t, 1, "--cluster-node-timeout", "600000")
	s := openStore(t, cluster.URL()+"?timeout=500ms")
	from, to, slot := cluster.Primaries[0], cluster.Primaries[1], strconv.Itoa(s.Slot("b"))
	idle := store.NewScript("idle", "#!lua", "return 1")
	from.Do(t, "SET", "{b}left", "0")
	to.Do(t, "CLUSTER", "SETSLOT", slot, "IMPORTING", from.Do(t, "CLUSTER", "MYID"))
	from.Do(t, "CLUSTER", "SETSLOT", slot, "MIGRATING", to.Do(t, "CLUSTER", "MYID"))

	for i, key := range []string{"{b}left", "{b}arrived"} {
		runUntilSuccess(t, s, newCall(idle, key))
		cluster.Replicas[i].Suspend(t)
		unconfirmed := newCall(incrementScript, key)
		unconfirmed.NoSync = true
		runUntilSuccess(t, s, unconfirmed)
		_, err := s.Run(t.Context(), newCall(idle, key))
		assert.ErrorIs(t, err, store.ErrUnavailable, key)
		cluster.Replicas[i].Resume(t)
	}
}

func TestWritesThatShareAWaitGetTheirOwnReplies(t *testing.T) {
	t.Parallel()
	primary := testbed.StartValkey(t)
	primary.StartReplica(t)
	s := openStore(t, primary.URL())
	runUntilSuccess(t, s, newCall(incrementScript, "warm-up"))

	var writers sync.WaitGroup
	for writer := range int64(50) {
		key := strconv.FormatInt(writer, 10)
		primary.Do(t, "SET", key, strconv.FormatInt(writer*100, 10))
		writers.Go(func() {
			for i := range int64(20) {
				response, err := s.Run(t.Context(), newCall(incrementScript, key))
				assert.NoError(t, err)
				assert.Equal(t, writer*100+i+1, response.Int)
			}
		})
	}
	writers.Wait()
}
