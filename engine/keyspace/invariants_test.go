//go:build race || invariants

package keyspace_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/engine/keyspace"
)

func TestServiceTxPanicsOnUndeclaredHashTag(t *testing.T) {
	k := newKeyspace(time.Now)
	for _, declared := range [][]string{{"r:{a}"}, {"r:{a}", "r:{b}", usagePrefix + "{c}"}} {
		write := func(key string) func() {
			return func() { k.RunServiceTx(declared, func(tx *keyspace.Tx) { tx.SetString(key, "v", 0) }) }
		}
		for _, key := range []string{"r:{c}", "untagged", usagePrefix + "{a}"} {
			assert.PanicsWithValue(t, `keyspace: key "`+key+`" is outside the hash tags that the transaction declared`, write(key))
		}
		assert.NotPanics(t, write("other:{a}:suffix"))
	}
	assert.NoError(t, k.CheckInvariants())
}
