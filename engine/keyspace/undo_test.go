package keyspace_test

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/keyspace"
)

func TestUndoingManyEditsDoesNotCopyTheStringForEach(t *testing.T) {
	const length = 1 << 20
	k, text := keyspace.New(time.Now), strings.Repeat("a", length)
	var before, after runtime.MemStats
	k.RunUserTx(func(tx *keyspace.Tx) {
		tx.SetString("text", text, 0)
		tx.WriteString("text", length, "a") // This leaves spare capacity.
		require.NoError(t, tx.RunUndoable(func() bool {
			for offset := range 200 {
				tx.WriteString("text", offset, "b")
			}
			tx.WriteString("text", 2*length, "b")
			runtime.ReadMemStats(&before)
			return false
		}))
		runtime.ReadMemStats(&after)
		value, _, _ := tx.String("text")
		assert.Zero(t, strings.Compare(text+"a", string(value)))
	})
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4*length))
	assert.Less(t, k.UsedBytes(keyspace.UserArea), int64(2*length))
	require.NoError(t, k.CheckInvariants())
}
