package engine_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine"
)

func TestFloatIncrementsRoundAsLongDoubles(t *testing.T) {
	p, rng := newTestSession(t, engine.New(time.Now), engine.Client{}), rand.New(rand.NewPCG(1, 2))
	generateFloat := func() (string, *big.Float) {
		decimals := 1 + rng.IntN(19)
		text := fmt.Sprintf("%d.%s", rng.Uint64()>>rng.IntN(80), fmt.Sprintf("%020d", rng.Uint64()>>rng.IntN(64))[20-decimals:])
		if rng.IntN(8) == 0 {
			text = strconv.FormatFloat(float64(rng.IntN(1<<20))/(1<<18), 'f', -1, 64) // Half of these end in a tie.
		}
		f, _, err := big.ParseFloat(text, 10, 64, big.ToNearestEven)
		require.NoError(t, err)
		return text, f
	}
	for range 20_000 {
		a, first := generateFloat()
		b, second := generateFloat()
		expected := strings.TrimSuffix(strings.TrimRight(first.Add(first, second).Text('f', 17), "0"), ".")
		require.Equal(t, strconv.Quote(expected), p.runCommands("SET n "+a+"; INCRBYFLOAT n "+b), "%s + %s", a, b)
	}
}
