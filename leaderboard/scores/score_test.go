package scores_test

import (
	"encoding/json"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/leaderboard/scores"
)

func TestScoresInJSON(t *testing.T) {
	for text, expected := range map[string]string{
		`120`: "120", `"120"`: "120", `-0.0`: "0", `1.50`: "1.5", `12e2`: "1200", `125E-5`: "0.00125", `[7]`: "7",
		`[ 1, "2.5" ]`: "[1,2.5]", `-9.223372036854775808`: "-9.223372036854775808", `"+007"`: "7",
	} {
		var s scores.Score
		require.NoError(t, json.Unmarshal([]byte(text), &s), text)
		assert.Equal(t, expected, s.String())
	}
	for _, text := range []string{
		`null`, `true`, `""`, `"NaN"`, `"1,2"`, `["1,2"]`, `[]`, `[[1]]`, `{}`, `[1,2,3,4,5,6]`, `9223372036854775808`, `1e19`, `1e-19`, `1e9999`,
	} {
		assert.ErrorIs(t, json.Unmarshal([]byte(text), new(scores.Score)), apierror.ErrInvalidRequest, text)
	}
}

func FuzzParseDecimal(f *testing.F) {
	f.Add("-061.250e1")
	f.Add(".000000000000000001")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := scores.ParseDecimal(text)
		if err != nil {
			return
		}
		expected, ok := new(big.Rat).SetString(text)
		require.True(t, ok)
		actual, _ := new(big.Rat).SetString(d.String())
		require.Zero(t, expected.Cmp(actual), d)
	})
}
