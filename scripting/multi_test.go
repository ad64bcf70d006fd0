package scripting_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/engine/reply"
)

// Overwriting adds no data and, without a log, no record. Only the undo log grows.
func TestUndoLogOfTransactionCountsTowardMemoryLimit(t *testing.T) {
	c := newClient(t, longTimeoutOptions)
	c.engine.Keyspace().SetMaxMemory(4 << 20)
	const overwrite = "return redis.call('SET', 'k', string.rep(ARGV[1], 2^20))"
	block := func(scripts int) reply.Value {
		c.runCommand("MULTI")
		for range scripts {
			c.evalScript(overwrite, "b")
		}
		return c.runCommand("EXEC")
	}
	c.evalScript(overwrite, "a")

	assert.Contains(t, block(40).Text, "EXECABORT")
	assert.Equal(t, "a", c.runCommand("GETRANGE", "k", "0", "0").Text)
	assert.Len(t, block(10).Items, 10)
}
