package valkey_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/store"
)

func TestConfigGetHidesPasswords(t *testing.T) {
	t.Parallel()
	server := testbed.StartValkey(t, "--requirepass", "secret", "--masterauth", "secret")
	s := openStore(t, "redis://:secret@"+server.Addr)
	for _, atomic := range []bool{false, true} {
		commands := [][]string{{"CONFIG", "GET", "*"}, {"config", "get", "RequirePass"}}
		replies, err := s.Do(t.Context(), store.Batch{Commands: commands, Admin: true, Atomic: atomic})
		require.NoError(t, err)
		assert.Contains(t, replies[0].String(), "noeviction")
		assert.NotContains(t, replies[0].String()+replies[1].String(), "secret")
	}
}

func TestDatabaseIndexIsRelativeToURL(t *testing.T) {
	server := testbed.StartValkey(t)
	s := openStore(t, server.URL()+"/3")
	runCall(t, s, newCall(incrementScript, "n"))
	_, err := s.Do(t.Context(), store.Batch{DB: 1, Commands: [][]string{{"MSET", "a", "1", "b", "2"}}})
	require.NoError(t, err)
	keyspace := server.Do(t, "INFO", "keyspace")
	assert.Contains(t, keyspace, "db3:keys=1")
	assert.Contains(t, keyspace, "db4:keys=2")
	assert.NotContains(t, keyspace, "db0")

	_, err = s.Do(t.Context(), store.Batch{DB: 15, Commands: [][]string{{"PING"}}})
	assert.ErrorContains(t, err, "db: ")
}

func TestUserCommandsCannotDeleteServiceKeys(t *testing.T) {
	s := openStore(t, testbed.StartValkey(t).URL())
	runCall(t, s, newCall(incrementScript, "n"))
	for _, command := range []string{"FLUSHALL", "flushdb async", "SWAPDB 0 1", "SHUTDOWN", "REPLICAOF NO ONE"} {
		assert.ErrorContains(t, runUserCommand(t, s, strings.Fields(command)...).Err(), "send it to the store itself", command)
	}
	assert.EqualValues(t, 1, runCall(t, s, newCall(readScript, "n")))
}

func TestCommandsSpanACluster(t *testing.T) {
	cluster := testbed.StartValkeyCluster(t, 0)
	s, otherNode := openStore(t, cluster.URL()), openStore(t, cluster.Primaries[1].URL())
	keys := []string{"a", "b", "c"} // One on each primary.

	const flagged = "#!lua flags=allow-key-locking\nreturn redis.call('INCR', KEYS[1])"
	sha := runUserCommand(t, s, "SCRIPT", "LOAD", flagged).Text
	for _, key := range keys {
		assert.Equal(t, "1", runUserCommand(t, otherNode, "EVALSHA", sha, "1", key).String())
	}
	for _, primary := range cluster.Primaries {
		assert.Len(t, strings.Fields(primary.Do(t, "KEYS", "?")), 1)
	}
	assert.Len(t, runUserCommand(t, s, "KEYS", "?").Items, len(keys))
	assert.ErrorContains(t, runUserCommand(t, s, "MGET", "a", "b").Err(), "CROSSSLOT")
	_, err := s.Do(t.Context(), store.Batch{Atomic: true, Commands: [][]string{{"DEL", "a"}, {"DEL", "b"}}})
	assert.ErrorContains(t, err, "CROSSSLOT")

	// An error that only looks like the cluster's own is no reason to run a script again.
	forged := "MOVED " + strconv.Itoa(s.Slot("runs")) + " " + cluster.Primaries[0].Addr
	for i, lookalike := range []string{"TRYAGAIN later", "MOVED house", "ASK 1 someone", "NOSCRIPT here", forged} {
		response := runUserCommand(t, s, "EVAL", "redis.call('INCR', KEYS[1]) return {err=ARGV[1]}", "1", "runs", lookalike)
		assert.Equal(t, "-"+lookalike, response.String())
		assert.Equal(t, strconv.Itoa(i+1), runUserCommand(t, s, "GET", "runs").Text)
	}
}

func TestUserCommandsFollowAMigratingSlot(t *testing.T) {
	cluster := testbed.StartValkeyCluster(t, 0)
	s := openStore(t, cluster.URL())
	from, to := cluster.Primaries[0], cluster.Primaries[1]
	slot := strconv.Itoa(s.Slot("b")) // One of the first primary's.
	to.Do(t, "CLUSTER", "SETSLOT", slot, "IMPORTING", from.Do(t, "CLUSTER", "MYID"))
	from.Do(t, "CLUSTER", "SETSLOT", slot, "MIGRATING", to.Do(t, "CLUSTER", "MYID"))
	assert.Equal(t, "1", runUserCommand(t, s, "INCR", "b").String())
	assert.Equal(t, "b", to.Do(t, "KEYS", "?"))
}
