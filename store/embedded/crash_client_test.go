package embedded_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/embedded"
)

// A client has a users' database, or a family of the service's keys.
type client struct {
	*rand.Rand
	db               int
	family           string
	scripted, noSync bool

	count int
	// sent holds, by number, the transactions since the last start that were not rejected.
	sent         map[string][][]string
	acknowledged []string
}

// runEach takes commands in ARGV, each after its length. It goes on after
// any error but a full disk, which can only come before the first write.
const runEach = `
local i = 1
while ARGV[i] do
	local result = redis.pcall(unpack(ARGV, i + 1, i + tonumber(ARGV[i])))
	if type(result) == 'table' and result.err and string.sub(result.err, 1, 7) == 'MISCONF' then
		return result
	end
	i = i + 1 + tonumber(ARGV[i])
end
return 1`

var (
	runEachScript = store.NewScript("run-each", "#!lua", runEach)
	getScript     = store.NewScript("get", "#!lua flags=no-writes", "return redis.call('GET', KEYS[1])")
)

func (c *client) buildKey(name string) string {
	if c.family == "" {
		return name
	}
	return store.Key(c.family, "tag", name)
}

func (c *client) generateCommand() []string {
	kind, n := c.IntN(4), strconv.Itoa(c.IntN(20))
	key, other := c.buildKey(fmt.Sprint(kind, "a")), c.buildKey(fmt.Sprint(kind, "b"))
	if c.IntN(2) == 0 {
		key, other = other, key
	}
	text := n
	if c.IntN(60) == 0 { // Enough for a snapshot to copy the value in pieces.
		text += strings.Repeat("x", 100<<10)
	}
	choices := [][][]string{
		{{"SET", key, text}, {"APPEND", key, n}, {"SETRANGE", key, n, "edit"}},
		{{"RPUSH", key, text, n}, {"LPUSH", key, n}, {"LPOP", key}, {"LREM", key, "1", n}},
		{{"HSET", key, text, n}, {"HINCRBY", key, n, "3"}, {"HDEL", key, n}},
		{{"ZADD", key, n, text}, {"ZINCRBY", key, "1.5", n}, {"ZREMRANGEBYSCORE", key, "0", n}},
	}[kind]
	if c.IntN(5) == 0 {
		choices = [][]string{{"DEL", key}, {"PEXPIRE", key, n + "01"}, {"PERSIST", key}, {"RENAME", key, other}}
	}
	return choices[c.IntN(len(choices))]
}

func (c *client) runTransaction(t *testing.T, s *embedded.Store) {
	c.count++
	number := strconv.Itoa(c.count)
	commands := [][]string{c.generateCommand(), {"APPEND", c.buildKey("history"), number + " "}, c.generateCommand(), c.generateCommand()}
	switch err := c.sendCommands(s, commands); {
	case err == nil && !c.noSync:
		c.sent[number], c.acknowledged = commands, append(c.acknowledged, number)
	case err == nil || errors.Is(err, store.ErrUnavailable):
		c.sent[number] = commands
	case !errors.Is(err, apierror.Full):
		assert.ErrorContains(t, err, keyspace.ErrDiskFull.Error())
	}
}

func (c *client) sendCommands(s *embedded.Store, commands [][]string) error {
	var args []string
	for _, command := range commands {
		args = append(append(args, strconv.Itoa(len(command))), command...)
	}
	if c.family != "" {
		_, err := s.Run(context.Background(), store.Call{Script: runEachScript, Keys: []string{c.buildKey("history")}, Args: args, NoSync: c.noSync})
		return err
	}
	if c.scripted {
		commands = [][]string{append([]string{"EVAL", runEachScript.Source, "0"}, args...)}
	}
	replies, err := s.Do(context.Background(), store.Batch{DB: c.db, Commands: commands, Atomic: !c.scripted})
	if err == nil && c.scripted {
		return replies[0].Err()
	}
	return err
}

func (c *client) readHistory(t *testing.T, s *embedded.Store) string {
	value := runUserCommand(t, s, c.db, "GET", "history")
	if c.family != "" {
		var err error
		value, err = s.Run(t.Context(), store.Call{Script: getScript, Keys: []string{c.buildKey("history")}})
		require.NoError(t, err)
	}
	return value.Text
}
