package stdlib

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// bitLibrary is LuaBitOp: operations on 32 bits, with signed results.
var bitLibrary = vm.NewLibrary(map[string]vm.Func{
	"tobit":   func(m *vm.Machine) int { return returnBits(m, getBitsArg(m, 1)) },
	"bnot":    func(m *vm.Machine) int { return returnBits(m, ^getBitsArg(m, 1)) },
	"bswap":   func(m *vm.Machine) int { return returnBits(m, bits.ReverseBytes32(getBitsArg(m, 1))) },
	"band":    newBitwiseFunc(func(a, b uint32) uint32 { return a & b }),
	"bor":     newBitwiseFunc(func(a, b uint32) uint32 { return a | b }),
	"bxor":    newBitwiseFunc(func(a, b uint32) uint32 { return a ^ b }),
	"lshift":  newShiftFunc(func(x uint32, n int) uint32 { return x << n }),
	"rshift":  newShiftFunc(func(x uint32, n int) uint32 { return x >> n }),
	"arshift": newShiftFunc(func(x uint32, n int) uint32 { return uint32(int32(x) >> n) }),
	"rol":     newShiftFunc(bits.RotateLeft32),
	"ror":     newShiftFunc(func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }),
	"tohex":   bitToHex,
}, nil)

// getBitsArg rounds a number and keeps its low 32 bits: adding 2^52+2^51 leaves
// them at the bottom of the mantissa.
func getBitsArg(m *vm.Machine, n int) uint32 {
	return uint32(math.Float64bits(m.NumberArg(n) + (1<<52 + 1<<51)))
}

func returnBits(m *vm.Machine, x uint32) int { return m.ReturnNumber(float64(int32(x))) }

func newBitwiseFunc(op func(a, b uint32) uint32) vm.Func {
	return func(m *vm.Machine) int {
		x := getBitsArg(m, 1)
		for i := 2; i <= m.GetTop(); i++ {
			x = op(x, getBitsArg(m, i))
		}
		return returnBits(m, x)
	}
}

func newShiftFunc(op func(x uint32, n int) uint32) vm.Func {
	return func(m *vm.Machine) int { return returnBits(m, op(getBitsArg(m, 1), int(getBitsArg(m, 2)%32))) }
}

func bitToHex(m *vm.Machine) int {
	x, digits, layout := getBitsArg(m, 1), int64(8), "%08x"
	if m.GetTop() > 1 {
		digits = int64(int32(getBitsArg(m, 2)))
	}
	if digits < 0 {
		digits, layout = -digits, "%08X"
	}
	return m.Return(m.CopyString(fmt.Sprintf(layout, x)[8-min(digits, 8):]))
}
