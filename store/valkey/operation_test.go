package valkey_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/valkey"
)

const documentedPermissions = "~tb:* +@read +@write +@scripting +@connection +time +info +cluster|slots"

func setUserRules(t *testing.T, server *testbed.Server, rules string) {
	server.Do(t, strings.Fields("ACL SETUSER tollboard "+rules)...)
}

// createUser returns the URL of a new ACL user with the documented permissions.
func createUser(t *testing.T, server *testbed.Server) string {
	setUserRules(t, server, "on >secret "+documentedPermissions)
	return "redis://tollboard:secret@" + server.Addr
}

func waitForHealth(t *testing.T, s *valkey.Store, condition func(valkey.Health) bool) {
	t.Helper()
	testbed.WaitUntil(t, func() error {
		if health := s.Health(); !condition(health) {
			return fmt.Errorf("unexpected health: %+v", health)
		}
		return nil
	})
}

func waitForProblem(t *testing.T, s *valkey.Store, text string) {
	t.Helper()
	waitForHealth(t, s, func(h valkey.Health) bool { return strings.Contains(strings.Join(h.Problems, "\n"), text) })
}

func isAvailable(h valkey.Health) bool { return h.Available }

func TestBackupClientIsNotAReplica(t *testing.T) {
	t.Parallel()
	server := testbed.StartValkey(t, "--repl-diskless-sync-delay", "3600") // The backup stays connected.
	running := openStore(t, server.URL())
	backup := exec.CommandContext(t.Context(), testbed.FindProgram(t, "valkey-cli"),
		"-h", "127.0.0.1", "-p", strconv.Itoa(server.Port), "--rdb", filepath.Join(t.TempDir(), "dump.rdb"))
	require.NoError(t, backup.Start())
	server.WaitForReply(t, "connected_slaves:1", "INFO", "replication")
	started := openStore(t, server.URL())

	server.Do(t, "CONFIG", "SET", "maxmemory-policy", "volatile-lru") // Shows when a probe has seen the backup.
	waitForHealth(t, running, func(h valkey.Health) bool { return len(h.Warnings) == 2 })
	server.Do(t, "CONFIG", "SET", "repl-diskless-sync-delay", "0")
	require.NoError(t, backup.Wait())
	for _, s := range []*valkey.Store{running, started} {
		assert.Zero(t, s.Health().RequiredReplicas)
		runCall(t, s, newCall(incrementScript, "n"))
	}

	server.StartReplica(t)
	waitForHealth(t, running, func(h valkey.Health) bool { return h.RequiredReplicas == 1 })
}

func TestClientCommandDisabled(t *testing.T) {
	t.Parallel()
	renamed, restricted := testbed.StartValkey(t, "--rename-command", "CLIENT", ""), testbed.StartValkey(t)
	restrictedURL := createUser(t, restricted)
	setUserRules(t, restricted, "-client")
	for _, url := range []string{renamed.URL(), restrictedURL} {
		s := openStore(t, url)
		assert.EqualValues(t, 1, runCall(t, s, newCall(incrementScript, "tb:n")))
		assert.Equal(t, `"1"`, runUserCommand(t, s, "GET", "tb:n").String())
	}
}

func TestWaitDisabledAtStart(t *testing.T) {
	t.Parallel()
	server := testbed.StartValkey(t, "--rename-command", "WAIT", "")
	early := openStore(t, server.URL())
	runCall(t, early, newCall(incrementScript, "n"))

	server.StartReplica(t)
	assert.Contains(t, getOpenError(t, server.URL()), "?replicas=0")
	runCall(t, openStore(t, server.URL()+"?replicas=0"), newCall(incrementScript, "n"))
	waitForProblem(t, early, "?replicas=0")
}

func TestWaitDisabledLater(t *testing.T) {
	t.Parallel()
	server := testbed.StartValkey(t)
	server.StartReplica(t)
	s := openStore(t, createUser(t, server))
	setUserRules(t, server, "-wait")
	waitForProblem(t, s, "?replicas=0")
	_, err := s.Run(t.Context(), newCall(incrementScript, "tb:n"))
	assert.ErrorIs(t, err, store.ErrUnavailable)
	assert.ErrorContains(t, err, "?replicas=0")
	assert.Zero(t, runCall(t, s, newCall(readScript, "tb:n")), "the write was not sent, and reads still work")

	setUserRules(t, server, "+wait")
	waitForHealth(t, s, isAvailable)
	runCall(t, s, newCall(incrementScript, "tb:n"))
}

func TestLostPermissionIsAnOutage(t *testing.T) {
	t.Parallel()
	server := testbed.StartValkey(t)
	url := createUser(t, server)
	s := openStore(t, url)
	add := newCall(store.NewScript("add", "#!lua", "redis.call('TIME') return redis.call('ZADD', KEYS[1], 0, 'm')"), "tb:z")
	for rules, deniedCommand := range map[string]string{
		"-@scripting": "denies EVAL:", "-evalsha": "denies EVALSHA:", "-zadd": "denies ZADD:", "-@write": "HSET",
		"resetkeys": "HGET", "resetkeys %R~tb:*": "HSET", "-time": "denies TIME:",
	} {
		setUserRules(t, server, rules)
		_, err := s.Run(t.Context(), add)
		assert.ErrorIs(t, err, store.ErrUnavailable, rules)
		waitForProblem(t, s, deniedCommand)
		assert.Contains(t, getOpenError(t, url), deniedCommand)

		setUserRules(t, server, documentedPermissions)
		waitForHealth(t, s, isAvailable)
		runCall(t, s, add)
	}
	assert.Contains(t, runUserCommand(t, s, "GET", "other").Text, "NOPERM", "a user's denied command is no outage")
	assert.True(t, s.Health().Available)
}

func TestChangedPasswordIsAnOutage(t *testing.T) {
	t.Parallel()
	server := testbed.StartValkey(t)
	s := openStore(t, createUser(t, server))

	// Open connections stay authenticated, and users' commands need a new one.
	setUserRules(t, server, "resetpass >other")
	runCall(t, s, newCall(incrementScript, "tb:n"))
	_, err := s.Do(t.Context(), store.Batch{Commands: [][]string{{"PING"}}})
	assert.ErrorIs(t, err, store.ErrUnavailable)
	waitForProblem(t, s, "credentials")
	setUserRules(t, server, ">secret")
	waitForHealth(t, s, isAvailable)
	runUserCommand(t, s, "PING")

	server.Do(t, "ACL", "DELUSER", "tollboard")
	waitForProblem(t, s, "credentials")
	_, err = s.Run(t.Context(), newCall(incrementScript, "tb:n"))
	assert.ErrorIs(t, err, store.ErrUnavailable)
	createUser(t, server)
	assert.EqualValues(t, 2, runUntilSuccess(t, s, newCall(incrementScript, "tb:n")))
}

func TestProbeChecksEveryCommandOfTheBuiltInScripts(t *testing.T) {
	server := testbed.StartValkey(t)
	url := createUser(t, server)
	setUserRules(t, server, "resetkeys")
	denial, callPattern := getOpenError(t, url), regexp.MustCompile(`redis\.p?call\('(\w+)', `)
	repository := os.DirFS("../..")
	for _, pattern := range []string{"limits/lua/*.lua", "leaderboard/lua/*.lua", "store/catalog/*.lua"} {
		paths, err := fs.Glob(repository, pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			source, err := fs.ReadFile(repository, path)
			require.NoError(t, err)
			for _, match := range callPattern.FindAllStringSubmatch(string(source), -1) {
				assert.Regexp(t, " "+match[1]+"[,:]", denial, "%s calls a command that requiredCommands lacks", path)
			}
		}
	}
}

// openWithLossDetection returns a store and its count of OnRestart calls.
func openWithLossDetection(t *testing.T, url string) (*valkey.Store, *atomic.Int64) {
	restartCount, options := new(atomic.Int64), quietOptions
	options.OnRestart = func() { restartCount.Add(1) }
	s, err := valkey.Open(t.Context(), url+"?timeout=60s", options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s, restartCount
}

func TestRestartWithDataIsNoLoss(t *testing.T) {
	t.Parallel()
	server := testbed.StartValkey(t, "--appendonly", "yes", "--appendfsync", "always")
	s, restartCount := openWithLossDetection(t, server.URL())
	server.Kill(t)
	server.Restart(t)
	waitForHealth(t, s, func(h valkey.Health) bool { return h.Available && restartCount.Load() > 0 })
	assert.Zero(t, s.Health().DataLoss)
}

func TestEveryNodeDetectsThatOnePrimaryLostItsData(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartValkeyCluster(t, 0)
	first, restartCount := openWithLossDetection(t, cluster.URL())
	second, _ := openWithLossDetection(t, cluster.URL())
	cluster.Primaries[2].Do(t, "FLUSHALL")
	for _, s := range []*valkey.Store{first, second} {
		waitForHealth(t, s, func(h valkey.Health) bool { return h.DataLoss.Count == 1 && restartCount.Load() == 1 })
		require.NoError(t, s.Close())
	}

	s := openStore(t, cluster.URL())
	runUserCommand(t, s, "SET", "k", "v")
	require.NoError(t, s.DeleteMarkersIfEmpty(t.Context()))
	assert.EqualValues(t, 4, runUserCommand(t, s, "DBSIZE").Int)
	runUserCommand(t, s, "DEL", "k")
	require.NoError(t, s.DeleteMarkersIfEmpty(t.Context()))
	assert.Zero(t, runUserCommand(t, s, "DBSIZE").Int)
}
