package embedded

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/store"
)

func TestOnlyUsageKeysMapToUsageArea(t *testing.T) {
	for key, expected := range map[string]keyspace.Area{
		store.Key(store.Usage, "k", "part"): keyspace.UsageArea,
		"tb:u:{k}":                          keyspace.UsageArea,
		"tb:uu:{k}":                         keyspace.RecordArea,
		"tb:b:{k}":                          keyspace.RecordArea,
	} {
		actual, tag := mapServiceKey(key)
		assert.Equal(t, expected, actual, key)
		assert.Equal(t, "k", tag, key)
	}
}
