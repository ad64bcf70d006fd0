package stdlib

import (
	"math"
	"math/rand/v2"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/scripting/internal/precise"
	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// radiansPerDegree is rounded before use, as it is in C.
const radiansPerDegree = float64(math.Pi) / 180

var mathLibrary = vm.NewLibrary(map[string]vm.Func{
	"abs":        wrapUnary(math.Abs),
	"acos":       wrapUnary(math.Acos),
	"asin":       wrapUnary(math.Asin),
	"atan":       wrapUnary(math.Atan),
	"atan2":      wrapBinary(math.Atan2),
	"ceil":       wrapUnary(math.Ceil),
	"cos":        wrapUnary(math.Cos),
	"cosh":       wrapUnary(math.Cosh),
	"deg":        wrapUnary(func(x float64) float64 { return x / radiansPerDegree }),
	"exp":        wrapUnary(precise.Exp),
	"floor":      wrapUnary(math.Floor),
	"fmod":       wrapBinary(math.Mod),
	"frexp":      mathFrexp,
	"ldexp":      func(m *vm.Machine) int { return m.ReturnNumber(math.Ldexp(m.NumberArg(1), int(int32(m.IntArg(2))))) },
	"log":        wrapUnary(precise.Log),
	"log10":      wrapUnary(precise.Log10),
	"max":        mathMax,
	"min":        mathMin,
	"mod":        wrapBinary(math.Mod),
	"modf":       mathModf,
	"pow":        wrapBinary(precise.Pow),
	"rad":        wrapUnary(func(x float64) float64 { return x * radiansPerDegree }),
	"random":     mathRandom,
	"randomseed": func(m *vm.Machine) int { m.Seed = computeSeedState(uint32(m.IntArg(1))); return 0 },
	"sin":        wrapUnary(math.Sin),
	"sinh":       wrapUnary(math.Sinh),
	"sqrt":       wrapUnary(math.Sqrt),
	"tan":        wrapUnary(math.Tan),
	"tanh":       wrapUnary(math.Tanh),
}, map[string]lua.LValue{"huge": lua.LNumber(math.Inf(1)), "pi": lua.LNumber(math.Pi)})

func wrapUnary(f func(float64) float64) vm.Func {
	return func(m *vm.Machine) int { return m.ReturnNumber(f(m.NumberArg(1))) }
}

func wrapBinary(f func(a, b float64) float64) vm.Func {
	return func(m *vm.Machine) int { return m.ReturnNumber(f(m.NumberArg(1), m.NumberArg(2))) }
}

// mathMax, unlike Go's max, ignores a NaN that is not the first argument.
func mathMax(m *vm.Machine) int {
	best := m.NumberArg(1)
	for i := 2; i <= m.GetTop(); i++ {
		if f := m.NumberArg(i); f > best {
			best = f
		}
	}
	return m.ReturnNumber(best)
}

func mathMin(m *vm.Machine) int {
	best := m.NumberArg(1)
	for i := 2; i <= m.GetTop(); i++ {
		if f := m.NumberArg(i); f < best {
			best = f
		}
	}
	return m.ReturnNumber(best)
}

func mathFrexp(m *vm.Machine) int {
	fraction, exponent := math.Frexp(m.NumberArg(1))
	m.Push(m.NewNumber(fraction))
	m.PushInt(exponent)
	return 2
}

func mathModf(m *vm.Machine) int {
	integerPart, fraction := math.Modf(m.NumberArg(1))
	if math.IsInf(integerPart, 0) {
		fraction = math.Copysign(0, integerPart)
	}
	m.Push(m.NewNumber(integerPart))
	m.Push(m.NewNumber(fraction))
	return 2
}

// The generator is POSIX's lrand48, so a seed gives the numbers that it gives
// on Redis. A bit above its 48 keeps the state from being zero.
const (
	rand48Multiplier = 0x5DEECE66D
	rand48Increment  = 0xB
	seeded           = 1 << 48
)

func computeSeedState(n uint32) uint64 { return seeded | uint64(n)<<16 | 0x330E }

func mathRandom(m *vm.Machine) int {
	if m.Seed == 0 {
		m.Seed = rand.Uint64()
	}
	state := (m.Seed*rand48Multiplier + rand48Increment) % seeded
	m.Seed = seeded | state
	r := float64(state>>17%math.MaxInt32) / math.MaxInt32

	low, args := 1, m.GetTop()
	switch args {
	case 0:
		return m.ReturnNumber(r)
	case 1:
	case 2:
		low = m.IntArg(1)
	default:
		m.Raisef("wrong number of arguments")
	}
	high := m.IntArg(args)
	if low > high {
		m.RaiseArgError(args, "interval is empty")
	}
	return m.ReturnNumber(math.Floor(r*(float64(high)-float64(low)+1)) + float64(low))
}
