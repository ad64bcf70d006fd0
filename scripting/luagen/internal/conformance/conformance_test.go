package conformance_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/scripting/luagen/internal/conformance"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

var keys = []string{store.Key("test", "tag", "a"), store.Key("test", "tag", "b")}

func TestExpressionsAgreeWithLua(t *testing.T) {
	s := storetest.OpenDifferential(t)
	for a := -7; a <= 7; a++ {
		for b := -7; b <= 7; b++ {
			_, err := s.Run(t.Context(), store.Call{Script: conformance.Expressions, Keys: keys, Args: []string{strconv.Itoa(a), strconv.Itoa(b), "a\x00\xffde"}})
			require.NoError(t, err)
		}
	}
}

func TestCommandsAgreeWithRedis(t *testing.T) {
	s, rng := storetest.OpenDifferential(t), rand.New(rand.NewPCG(1, 2))
	groups := []string{"string", "hash", "set", "list", "zset", "zset", "trim", "expiry", "delete"}
	errorCount := 0
	for range 200 {
		usualGroup := groups[rng.IntN(len(groups))]
		for range 10 {
			group := usualGroup
			if rng.IntN(3) == 0 {
				group = groups[rng.IntN(len(groups))]
			}
			s.Clock.Advance(time.Duration(rng.IntN(300)) * time.Millisecond)
			args := []string{group, strconv.Itoa(rng.IntN(11) - 5), strconv.Itoa(rng.IntN(11) - 5)}
			if _, err := s.Run(t.Context(), store.Call{Script: conformance.Commands, Keys: keys, Args: args}); err != nil {
				require.ErrorContains(t, err, "WRONGTYPE")
				errorCount++
			}
		}
	}
	assert.InDelta(t, 1000, errorCount, 800, "both results and errors must be compared")
}
