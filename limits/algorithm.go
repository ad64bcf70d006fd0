package limits

import (
	"encoding/binary"
	"math"

	"github.com/tollboard/tollboard/limits/lua"
	"github.com/tollboard/tollboard/store"
)

// implementation is one of the Lua functions of lua/algorithms.lua.
type implementation struct {
	// name selects the function in a script with several limits.
	name string
	// consumeScript decides a single limit, which is the most frequent request.
	consumeScript *store.Script
}

// logImplementation stores one entry for each unit of cost.
var logImplementation = &implementation{"log", lua.ConsumeSlidingWindow}

// algorithms gives each algorithm's implementation, and the letter that marks its keys.
var algorithms = map[Algorithm]struct {
	implementation *implementation
	letter         string
}{
	SlidingWindow:  {logImplementation, "w"},
	Concurrency:    {logImplementation, "l"},
	SlidingCounter: {&implementation{"counter", lua.ConsumeSlidingCounter}, "c"},
	TokenBucket:    {&implementation{"bucket", lua.ConsumeTokenBucket}, "b"},
	FixedWindow:    {&implementation{"fixed", lua.ConsumeFixedWindow}, "f"},
}

// packNumbers encodes numbers as little-endian doubles, which one struct.unpack
// reads at about the cost of one tonumber.
func packNumbers(numbers ...int64) string {
	packed := make([]byte, 0, 40)
	for _, n := range numbers {
		packed = binary.LittleEndian.AppendUint64(packed, math.Float64bits(float64(n)))
	}
	return string(packed)
}

// unpackNumber returns the number at an index of a script's packed result.
func unpackNumber(packed string, index int) int64 {
	return int64(math.Float64frombits(binary.LittleEndian.Uint64([]byte(packed[8*index:][:8]))))
}
