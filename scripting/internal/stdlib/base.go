// Package stdlib implements the Lua libraries that Redis provides to scripts, with the same
// results and within a [vm.Budget].
package stdlib

import (
	"errors"
	"maps"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// StringMetatable gives strings their methods and arithmetic.
var StringMetatable = vm.NewStringMetatable(stringLibrary)

// NewGlobals returns the table of globals, with the given ones added.
func NewGlobals(extra map[string]lua.LValue) *lua.LTable {
	fields := map[string]lua.LValue{
		"_VERSION": lua.LString(lua.LuaVersion),
		"next":     nextFunction,
		"string":   stringLibrary,
		"table":    tableLibrary,
		"math":     mathLibrary,
		"bit":      bitLibrary,
		"struct":   structLibrary,
		"cjson":    jsonLibrary,
		"cmsgpack": msgpackLibrary,
	}
	maps.Copy(fields, extra)
	return vm.NewGlobals(map[string]vm.Func{
		"assert":         baseAssert,
		"collectgarbage": collectGarbage,
		"error":          baseError,
		"gcinfo":         func(m *vm.Machine) int { return m.ReturnNumber(float64(m.GetMemoryUsage() / 1024)) },
		"getmetatable":   func(m *vm.Machine) int { return m.Return(m.GetVisibleMetatable(m.Arg(1))) },
		"ipairs":         func(m *vm.Machine) int { return returnIterator(m, nextItemFunction, lua.LNumber(0)) },
		"pairs":          func(m *vm.Machine) int { return returnIterator(m, nextFunction, lua.LNil) },
		"pcall":          basePcall,
		"rawequal":       func(m *vm.Machine) int { return m.Return(lua.LBool(m.RawEqual(m.Arg(1), m.Arg(2)))) },
		"rawget":         func(m *vm.Machine) int { return m.Return(vm.GetRaw(m.TableArg(1), m.Arg(2))) },
		"rawset":         rawSet,
		"select":         selectArgs,
		"setmetatable":   setMetatable,
		"tonumber":       toNumber,
		"tostring":       toString,
		"type":           func(m *vm.Machine) int { return m.Return(m.NewString(m.Arg(1).Type().String())) },
		"unpack":         baseUnpack,
		"xpcall":         baseXpcall,
	}, fields)
}

func baseAssert(m *vm.Machine) int {
	if lua.LVIsFalse(m.Arg(1)) {
		message := "assertion failed!"
		if m.HasArg(2) {
			message = m.StringArg(2)
		}
		m.Raisef("%s", message)
	}
	return m.GetTop()
}

// collectGarbage supports only "count": Go's runtime collects the garbage.
func collectGarbage(m *vm.Machine) int {
	if m.Get(1) == lua.LString("count") {
		return m.ReturnNumber(float64(m.GetMemoryUsage()) / 1024)
	}
	return m.ReturnNumber(0)
}

func baseError(m *vm.Machine) int {
	value := m.Get(1)
	if message, ok := vm.AsString(value); ok {
		if level := m.IntArgOr(2, 1); level > 0 {
			value = lua.LString(m.FormatPosition(level) + message)
		}
	}
	m.Raise(value)
	return 0
}

// basePcall returns a command's error as a string, as Redis does.
func basePcall(m *vm.Machine) int {
	m.Arg(1)
	failure := m.CallProtected(m.GetTop() - 1)
	m.Insert(lua.LBool(failure == nil), 1)
	if failure != nil {
		m.Push(failure.Value)
		if t, ok := failure.Value.(*lua.LTable); ok && lua.LVCanConvToString(t.RawGetString("err")) {
			m.Replace(-1, t.RawGetString("err"))
		}
	}
	return m.GetTop()
}

func baseXpcall(m *vm.Machine) int {
	handler := m.Arg(2)
	m.SetTop(1)
	m.Insert(handler, 1) // Keep it on the stack, where the heap scan counts it.
	failure := m.CallProtected(0)
	if failure == nil {
		m.Replace(1, lua.LTrue)
		return m.GetTop()
	}
	m.Push(failure.Value)
	if m.CallProtected(1) != nil {
		m.Push(lua.LString("error in error handling"))
	}
	m.Insert(lua.LFalse, 1)
	m.SetTop(2)
	return 2
}

func setMetatable(m *vm.Machine) int {
	t, meta := m.TableArg(1), m.Get(2)
	if m.GetTop() < 2 || meta != lua.LNil && meta.Type() != lua.LTTable {
		m.RaiseArgError(2, "nil or table expected")
	}
	if m.GetMetamethod(t, "__metatable") != lua.LNil {
		m.Raisef("cannot change a protected metatable")
	}
	m.SetTableMetatable(t, meta)
	return m.Return(t)
}

func rawSet(m *vm.Machine) int {
	t := m.TableArg(1)
	m.Store(t, m.Arg(2), m.Arg(3))
	return m.Return(t)
}

func returnIterator(m *vm.Machine, step, start lua.LValue) int {
	t := m.TableArg(1)
	m.Push(step)
	m.Push(t)
	m.Push(start)
	return 3
}

var nextFunction = vm.NewFunction("next", func(m *vm.Machine) int {
	key, value := vm.Next(m.TableArg(1), m.Get(2))
	if m.Push(key); key == lua.LNil {
		return 1
	}
	m.Push(value)
	return 2
})

var nextItemFunction = vm.NewFunction("ipairs", func(m *vm.Machine) int {
	i := m.IntArg(2) + 1
	value := vm.GetIndex(m.TableArg(1), i)
	if value == lua.LNil {
		return 0
	}
	m.PushInt(i)
	m.Push(value)
	return 2
})

func selectArgs(m *vm.Machine) int {
	count := m.GetTop() - 1
	if s, ok := m.Get(1).(lua.LString); ok && strings.HasPrefix(string(s), "#") {
		return m.ReturnNumber(float64(count))
	}
	n := m.IntArg(1)
	if n < 0 {
		n += count + 1
	}
	if n < 1 {
		m.RaiseArgError(1, "index out of range")
	}
	return max(count-n+1, 0)
}

func baseUnpack(m *vm.Machine) int {
	t := m.TableArg(1)
	first, last := m.IntArgOr(2, 1), m.IntArgOr(3, t.Len())
	if first > last {
		return 0
	}
	if uint(last-first) >= vm.MaxResults {
		m.Raisef("too many results to unpack")
	}
	for i := range last - first + 1 {
		m.Push(vm.GetIndex(t, first+i))
	}
	return last - first + 1
}

func toNumber(m *vm.Machine) int {
	base := 10
	if m.GetTop() != 1 {
		m.Arg(1)
		base = m.IntArgOr(2, base)
	}
	if base != 10 {
		return toNumberInBase(m, m.StringArg(1), base)
	}
	if f, ok := vm.AsNumber(m.Get(1)); ok {
		return m.ReturnNumber(f)
	}
	return m.Return(lua.LNil)
}

// toNumberInBase follows C's strtoul, which wraps a negative number around.
func toNumberInBase(m *vm.Machine, s string, base int) int {
	if base < 2 || base > 36 {
		m.RaiseArgError(2, "base out of range")
	}
	digits, negative := strings.CutPrefix(strings.ToLower(strings.Trim(s, vm.Whitespace)), "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if base == 16 {
		digits = strings.TrimPrefix(digits, "0x")
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return m.Return(lua.LNil)
	}
	if negative && err == nil {
		n = -n
	}
	return m.ReturnNumber(float64(n))
}

func toString(m *vm.Machine) int {
	switch v := m.Arg(1).(type) {
	case lua.LString:
		return m.Return(m.Get(1))
	case lua.LNumber:
		mark := m.BeginString()
		m.AppendNumber(float64(v))
		return m.Return(m.EndString(mark))
	case *lua.LUserData: // A script can reach none but cjson.null.
		return m.Return(lua.LString("userdata: (nil)"))
	default:
		handler := m.GetMetamethod(v, "__tostring")
		if handler == lua.LNil {
			return m.Return(m.CopyString(v.String()))
		}
		m.Push(handler)
		m.Push(v)
		m.Call(1, 1)
		return 1
	}
}
