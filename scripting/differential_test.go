package scripting_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/testbed"
)

var rounds = flag.Uint64("rounds", 1, "multiplies the number of generated scripts")

func TestGeneratedScriptsAgreeWithValkey(t *testing.T) {
	valkey := redis.NewClient(&redis.Options{Addr: testbed.StartValkey(t).Addr, ReadTimeout: testbed.WaitTimeout})
	t.Cleanup(func() { valkey.Close() })
	c := newClient(t, longTimeoutOptions)

	for name, suite := range map[string]struct {
		grammar grammar
		scripts uint64
	}{"programs": {programs, 500}, "libraries": {libraries, 3000}, "tables": {tables, 500}} {
		t.Run(name, func(t *testing.T) {
			compared, differed := uint64(0), 0
			for seed := range suite.scripts * *rounds {
				script := generateScript(suite.grammar, seed, 4+int(seed%4))
				expected, err := valkey.Eval(t.Context(), script, nil).Text()
				for _, actual := range []reply.Value{c.evalScript(script), c.runBuiltin(script, []string{"k"})} {
					if err != nil && actual.Kind == reply.KindError {
						continue
					}
					if !assert.Equal(t, expected, actual.Text, "seed %d, %v:\n%s", seed, err, strings.TrimPrefix(script, prelude)) {
						differed++
						break
					}
				}
				require.Less(t, differed, 40, "too many differences")
				if err == nil && expected != "error" {
					compared++
				}
			}
			assert.Greater(t, compared, suite.scripts**rounds/2, "most scripts must complete without an error")
		})
	}
}
