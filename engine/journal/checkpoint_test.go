package journal

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzParseCheckpoint(f *testing.F) {
	for _, name := range []string{"00000007-52.open", "00000007-1843202.closed", "00000007.log", "00000007--1.open", "LOCK"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if parsed, ok := parseCheckpoint(name); ok {
			assert.Regexp(t, `^\d{8,}-[1-9]\d*\.(open|closed)$`, name)
			assert.Equal(t, parsed, findCheckpoint([]string{"LOCK", name}))
		}
	})
}
