package number_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/number"
)

func FuzzParseInt(f *testing.F) {
	for _, text := range []string{"0", "-0", "01", "+1", "-", "", " 1", "9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		expected, err := strconv.ParseInt(text, 10, 64)
		actual, ok := number.ParseInt(text)
		require.Equal(t, err == nil && strconv.FormatInt(expected, 10) == text, ok)
		if ok {
			require.Equal(t, expected, actual)
		}
	})
}

func TestParseFloat(t *testing.T) {
	for text, expected := range map[string]float64{
		"1e3": 1000, ".5": 0.5, "5.": 5, "+1": 1, "010": 10, "0x1A": 26, "0x1p-1": 0.5, "0e999": 0,
		"-inf": math.Inf(-1), "Infinity": math.Inf(1),
	} {
		actual, ok := number.ParseFloat(text)
		assert.True(t, ok, text)
		assert.Equal(t, expected, actual, text)
	}
	for _, text := range []string{"", " 1", "1 ", "nan", "1_0", "1e", "1e400", "1e-400", "0x", "0b1"} {
		_, ok := number.ParseFloat(text)
		assert.False(t, ok, text)
	}
}

func TestAppendFloat(t *testing.T) {
	for expected, f := range map[string]float64{
		"0": 0, "-0": math.Copysign(0, -1), "0.1": 0.1, "0.00001": 1e-5, "1.5e-7": 1.5e-7, "-1234567.5": -1234567.5,
		"100000000000000000": 1e17, "9223372036854776000": 1 << 63, "1e+100": 1e100, "-inf": math.Inf(-1),
	} {
		assert.Equal(t, expected, string(number.AppendFloat(nil, f)))
	}
}

func FuzzFloatsReadBack(f *testing.F) {
	for _, seed := range []float64{1.0 / 3, 5e-324, math.MaxFloat64, 1 << 62, -12345.678901234} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expected float64) {
		actual, ok := number.ParseFloat(string(number.AppendFloat(nil, expected)))
		require.Equal(t, !math.IsNaN(expected), ok)
		if ok {
			require.Equal(t, math.Float64bits(expected), math.Float64bits(actual))
		}
	})
}
