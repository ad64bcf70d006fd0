//go:build unix

package product_test

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/store/embedded"
)

// listCommands returns each command and subcommand, with its minimum number of arguments.
func listCommands(t *testing.T) map[string][]any {
	store, err := embedded.Open(embedded.Options{})
	require.NoError(t, err)
	defer store.Close()
	calls := map[string][]any{}
	add := func(command *engine.Command) {
		var args []any
		for argument := range strings.SplitSeq(command.Name, "|") {
			args = append(args, argument)
		}
		for len(args) < max(command.Arity, -command.Arity) {
			args = append(args, "0")
		}
		calls[command.Name] = args
	}
	for _, command := range store.Engine().Commands() {
		if command.Run != nil {
			add(command)
		}
		for i := range command.Subcommands {
			add(&command.Subcommands[i])
		}
	}
	return calls
}

// The lists here are the policy, declared independently of the flags that enforce it.
func TestEveryCommandHasAScope(t *testing.T) {
	beforeAuth := []string{"auth", "hello", "quit", "reset"}
	adminOnly := []string{
		"flushall", "flushdb", "swapdb", "config|get", "config|set", "config|resetstat",
		"client|list", "client|kill", "client|unblock",
	}
	rules := fmt.Sprintf(`tokens:
  - {name: other, sha256: %q, scopes: [limit, "scores:read", "scores:write", "scripts:run", metrics]}
  - {name: data, sha256: %q, scopes: [data]}
  - {name: restricted, sha256: %q, scopes: [admin], leaderboards: [mine]}`, auth.HashSecret("other"), auth.HashSecret("data"), auth.HashSecret("restricted"))
	n := startNode(t, "--ephemeral", "--resp=0", "--config", writeFile(t, t.TempDir(), "tollboard.yaml", rules))
	connect := func(token string) *redis.Client {
		client := redis.NewClient(&redis.Options{Addr: n.RESP, Password: token, Protocol: 2, DisableIdentity: true})
		t.Cleanup(func() { client.Close() })
		return client
	}
	ctx, unauthenticatedClient := t.Context(), connect("")
	require.ErrorContains(t, connect("other").Ping(ctx).Err(), "WRONGPASS")

	commands := listCommands(t)
	for name, args := range commands {
		if !slices.Contains(beforeAuth, name) {
			assert.ErrorContains(t, unauthenticatedClient.Do(ctx, args...).Err(), "NOAUTH", name)
		}
	}
	for _, token := range []string{"data", "restricted"} {
		client := connect(token)
		require.NoError(t, client.Set(ctx, "kept", "1", 0).Err())
		for _, name := range adminOnly {
			args := commands[name]
			require.NotNil(t, args, name)
			assert.ErrorContains(t, client.Do(ctx, args...).Err(), "NOPERM", name)
			assert.Error(t, client.Eval(ctx, "return redis.call(unpack(ARGV))", nil, args...).Err(), name)
			_, err := client.TxPipelined(ctx, func(tx redis.Pipeliner) error { return tx.Do(ctx, args...).Err() })
			assert.Error(t, err, name)
		}
		assert.Equal(t, "1", client.Get(ctx, "kept").Val())
	}
}

// A token read from a file with Windows line endings makes a malformed header.
func TestMalformedRequestLogsNoToken(t *testing.T) {
	const token = "a-token-for-the-log-test"
	n := startNode(t, "--token", token, "--log-level=debug")
	conn, err := net.Dial("tcp", strings.TrimPrefix(n.URL, "http://"))
	require.NoError(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "GET /metrics HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\r\n\r\n", token)
	require.NoError(t, err)
	_, err = io.ReadAll(conn)
	require.NoError(t, err)
	require.NoError(t, conn.Close())
	n.waitForLog("invalid header value")
	assert.NotContains(t, n.log.String(), token)
}
