package embedded_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/embedded"
)

const (
	smallCap = 8 << 20
	// ceiling is the cap with what one transaction may exceed it by.
	ceiling = smallCap + smallCap/8 + 16<<20
)

// openWithLargeValue gives a store in which the key "large" holds 1 MB.
func openWithLargeValue(t *testing.T, opts embedded.Options) *embedded.Store {
	s := openStore(t, opts)
	runUserCommand(t, s, 0, "SETRANGE", "large", "999999", "x")
	return s
}

// runAll sends a batch and returns its last reply.
func runAll(t *testing.T, s store.Data, atomic bool, commands ...[]string) reply.Value {
	t.Helper()
	replies, err := s.Do(t.Context(), store.Batch{Commands: commands, Atomic: atomic})
	require.NoError(t, err)
	return replies[len(replies)-1]
}

func TestShortCommandAllocationIsBounded(t *testing.T) {
	s := openStore(t, embedded.Options{MaxMemory: smallCap})
	runUserCommand(t, s, 0, "SETRANGE", "text", "10000", "x")
	for _, command := range []string{"SETRANGE k 500000000 x", "SETBIT k 4000000000 1", "LCS text text"} {
		assert.Equal(t, keyspace.ErrOutOfMemory, runAll(t, s, false, strings.Fields(command)).Err(), command)
	}
	assert.NoError(t, runAll(t, s, false, strings.Fields("SETRANGE k 9000000 x")).Err(), "one write may pass the cap a little")
}

func TestTransactionAllocationIsBounded(t *testing.T) {
	for _, command := range []string{
		"BITOP NOT # large", "COPY large #", "COPY large same REPLACE", "SETBIT # 8000000 1",
		"EVAL return(redis.call('copy','large',KEYS[1])) 1 #",
		"EVAL return(redis.call('copy','large','same','replace')) 0",
	} {
		s := openWithLargeValue(t, embedded.Options{MaxMemory: smallCap, Dir: t.TempDir()})
		var commands [][]string
		for i := range 40 {
			commands = append(commands, strings.Fields(strings.Replace(command, "#", strconv.Itoa(i), 1)))
		}
		_, err := s.Do(t.Context(), store.Batch{Commands: commands, Atomic: true})
		assert.ErrorContains(t, err, "OOM", command)
		assert.EqualValues(t, 1, runUserCommand(t, s, 0, "DBSIZE").Int, "%s is rolled back", command)
		assert.Less(t, s.Engine().Keyspace().UsedBytes(keyspace.UserArea), int64(2<<20), command)
		assert.NoError(t, runAll(t, s, true, []string{"DEL", "large"}).Err(), "deletions go on")
	}
}

func TestATransactionThatIsItselfTooLargeDoesNothing(t *testing.T) {
	s := openWithLargeValue(t, embedded.Options{MaxMemory: smallCap})
	commands := [][]string{{"DEL", "large"}, {"SET", "k", strings.Repeat("v", ceiling)}}
	_, err := s.Do(t.Context(), store.Batch{Commands: commands, Atomic: true})
	require.ErrorContains(t, err, "OOM")
	assert.EqualValues(t, 1, runUserCommand(t, s, 0, "EXISTS", "large").Int)
}

func TestScriptThatDeletesFirstIsBounded(t *testing.T) {
	const script = `redis.call('lpop', 'jobs') return redis.call('set', ARGV[1], redis.call('get', 'large'))`
	s := openWithLargeValue(t, embedded.Options{MaxMemory: smallCap})
	runUserCommand(t, s, 0, append([]string{"RPUSH", "jobs"}, slices.Repeat([]string{"job"}, 40)...)...)
	done := 0
	for i := range 40 {
		if runAll(t, s, false, []string{"EVAL", script, "0", strconv.Itoa(i)}).Err() == nil {
			done++
		}
	}
	assert.Less(t, s.Engine().Keyspace().UsedBytes(keyspace.UserArea), int64(ceiling))
	assert.EqualValues(t, 40-done, runUserCommand(t, s, 0, "LLEN", "jobs").Int, "a rejected script is rolled back")
	assert.EqualValues(t, 1, runUserCommand(t, s, 0, "EVAL", "return redis.call('del', 'large')", "0").Int)
}

func TestKeyNamesInTheLogCountAgainstAScriptsBudget(t *testing.T) {
	const script = `local a, b = string.rep('a', 1e5), string.rep('b', 1e5)
for i = 1, 100 do redis.call('sadd', a, i) redis.call('sadd', b, i) end`
	opts := embedded.Options{Dir: t.TempDir()}
	opts.Scripts.MaxMemory = 4 << 20
	assert.ErrorContains(t, runAll(t, openStore(t, opts), false, []string{"EVAL", script, "0"}).Err(), "--script-max-memory")
}

func TestTheRepliesToABatchAreBounded(t *testing.T) {
	s := openWithLargeValue(t, embedded.Options{})
	many := append([]string{"MGET"}, slices.Repeat([]string{"large"}, 100_000)...)
	replies, err := s.Do(t.Context(), store.Batch{Commands: [][]string{{"GET", "large"}, many, {"GETDEL", "large"}}})
	require.NoError(t, err)
	assert.Len(t, replies[0].Text, 1_000_000)
	assert.Equal(t, reply.ErrTooLarge, replies[1].Err())
	assert.ErrorContains(t, replies[2].Err(), "not run")
	assert.EqualValues(t, 1, runUserCommand(t, s, 0, "EXISTS", "large").Int)

	_, err = s.Do(t.Context(), store.Batch{Commands: [][]string{many, {"INCR", "n"}}, Atomic: true})
	require.ErrorIs(t, err, reply.ErrTooLarge)
	assert.Equal(t, "1", runUserCommand(t, s, 0, "GET", "n").Text)

	assert.NoError(t, runAll(t, s, false, many[:1+11]).Err())
	assert.Equal(t, reply.ErrTooLarge, runAll(t, s, false, many[:1+12]).Err(), "a zero byte counts for six")
}
