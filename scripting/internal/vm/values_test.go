package vm

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	lua "github.com/yuin/gopher-lua"
)

// The value count exceeds the pool's capacity, so both allocation paths run.
func TestBoxedValuesEqualConvertedValues(t *testing.T) {
	m := New(nil, Budget{})
	for run := range 2 {
		var expected, actual []lua.LValue
		for i := range 2 * len(m.pool.numbers) {
			number, text := float64(i+run)/2, strconv.Itoa(i+run)
			expected = append(expected, lua.LNumber(number), lua.LString(text))
			actual = append(actual, m.NewNumber(number), m.NewString(text))
		}
		runtime.GC()
		assert.Equal(t, expected, actual)
		m.Reset()
	}
}
