package vm

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/scripting/internal/precise"
)

// The compiler replaces the operations that gopher-lua implements incorrectly, or without
// memory accounting, with calls of these functions.
var (
	// Concat(a, b, ...) is a .. b .. and so on.
	Concat = NewFunction("concat", concatOperands)
	// Modulo(a, b) is a % b.
	Modulo = NewFunction("mod", newArithmeticFunc("__mod", Mod))
	// Power(a, b) is a ^ b.
	Power = NewFunction("pow", newArithmeticFunc("__pow", precise.Pow))
	// ForBound(v, boundName) converts v to a number for a numeric for loop.
	ForBound = NewFunction("for", convertForBound)
	// Assign(t, k, v) is t[k] = v.
	Assign = NewFunction("assign", assignField)
	// Track(v) charges for a new table or function, and returns it.
	Track = NewFunction("track", trackAllocation)
	// List(...) is {...}, in a pooled table that the next run reuses.
	List = NewFunction("list", func(m *Machine) int { return m.Return(m.collectArguments()) })
	// Varargs(...) is the table that Lua 5.1 calls arg.
	Varargs = NewFunction("arg", collectVarargs)
	// Construct() returns a builder for a table. Each call of the builder takes
	// keys and values in turn, with [NextIndex] as the key of a list item, and
	// returns the builder; a call that starts with [Finish] appends its other
	// arguments and returns the table.
	Construct = NewFunction("constructor", newTableBuilder)

	NextIndex = &lua.LUserData{Metatable: lua.LNil}
	Finish    = &lua.LUserData{Metatable: lua.LNil}
)

// Mod is Lua 5.1's % on numbers.
func Mod(a, b float64) float64 {
	return a - float64(math.Floor(a/b)*b) // The conversion forbids a fused multiply-add.
}

// NewStringMetatable returns the metatable of strings. Its arithmetic metamethods replace
// gopher-lua's conversion, which parses strings as Go literals.
func NewStringMetatable(methods *lua.LTable) *lua.LTable {
	return NewLibrary(map[string]Func{
		"__add": newArithmeticFunc("__add", func(a, b float64) float64 { return a + b }),
		"__sub": newArithmeticFunc("__sub", func(a, b float64) float64 { return a - b }),
		"__mul": newArithmeticFunc("__mul", func(a, b float64) float64 { return a * b }),
		"__div": newArithmeticFunc("__div", func(a, b float64) float64 { return a / b }),
		"__unm": func(m *Machine) int {
			f, ok := AsNumber(m.Get(1))
			if !ok {
				m.Raisef("attempt to perform arithmetic on a string value")
			}
			return m.ReturnNumber(-f)
		},
	}, map[string]lua.LValue{"__index": methods})
}

func newArithmeticFunc(event string, op func(a, b float64) float64) Func {
	return func(m *Machine) int {
		left, right := m.Get(1), m.Get(2)
		a, leftOK := AsNumber(left)
		b, rightOK := AsNumber(right)
		if leftOK && rightOK {
			return m.ReturnNumber(op(a, b))
		}
		if !m.callOperator(event, left, right) {
			if leftOK {
				left = right
			}
			m.Raisef("attempt to perform arithmetic on a %s value", left.Type())
		}
		return 1
	}
}

// callOperator pushes the result of an operand's metamethod, if either is a
// table that has one.
func (m *Machine) callOperator(event string, left, right lua.LValue) bool {
	for _, operand := range [...]lua.LValue{left, right} {
		if handler := m.GetMetamethod(operand, event); operand.Type() == lua.LTTable && handler != lua.LNil {
			m.Push(handler)
			m.Push(left)
			m.Push(right)
			m.Call(2, 1)
			return true
		}
	}
	return false
}

// concatOperands concatenates from the right, joining each run of strings and numbers in one step.
func concatOperands(m *Machine) int {
	for top := m.GetTop(); top > 1; top = m.GetTop() {
		first, size := top+1, 0
		for ; first > 1; first-- {
			v := m.Get(first - 1)
			if s, ok := v.(lua.LString); ok {
				size += len(s)
			} else if _, ok := v.(lua.LNumber); !ok {
				break
			}
		}
		if first < top {
			m.Push(m.joinStrings(first, top, size))
		} else {
			first = top - 1
			left, right := m.Get(first), m.Get(top)
			if !m.callOperator("__concat", left, right) {
				if lua.LVCanConvToString(left) {
					left = right
				}
				m.Raisef("attempt to concatenate a %s value", left.Type())
			}
		}
		if first == 1 {
			break
		}
		m.Replace(first, m.Get(-1))
		m.SetTop(first)
	}
	return 1
}

// joinStrings joins a range of the stack whose strings add up to size bytes.
func (m *Machine) joinStrings(first, last, size int) lua.LValue {
	if size <= maxArenaString {
		mark := m.BeginString()
		for i := first; i <= last; i++ {
			m.AppendValue(m.Get(i))
		}
		return m.EndString(mark)
	}
	size += 24 * (last - first) // capacity for numbers
	m.ChargeMemory(size)
	var joined strings.Builder
	joined.Grow(size)
	for i := first; i <= last; i++ {
		s, _ := AsString(m.Get(i))
		joined.WriteString(s)
	}
	return m.NewString(joined.String())
}

func convertForBound(m *Machine) int {
	if n := m.Get(1); n.Type() == lua.LTNumber {
		return m.Return(n)
	}
	f, ok := AsNumber(m.Get(1))
	if !ok {
		m.Raisef("'for' %s must be a number", m.StringArg(2))
	}
	return m.ReturnNumber(f)
}

func assignField(m *Machine) int {
	target, key, value := m.Get(1), m.Get(2), m.Get(3)
	for range lua.MaxTableGetLoop {
		t, ok := target.(*lua.LTable)
		if !ok {
			m.Raisef("attempt to index a %s value", target.Type())
		}
		handler := m.GetMetamethod(t, "__newindex")
		if handler == lua.LNil || t.RawGet(key) != lua.LNil {
			m.Store(t, key, value)
			return 0
		}
		if handler.Type() == lua.LTFunction {
			for _, v := range [...]lua.LValue{handler, t, key, value} {
				m.Push(v)
			}
			m.Call(3, 0)
			return 0
		}
		target = handler
	}
	m.Raisef("loop in settable")
	return 0
}

func trackAllocation(m *Machine) int {
	allocated := m.Get(1)
	switch v := allocated.(type) {
	case *lua.LTable:
		m.ChargeMemory(estimateTableSize(v))
	case *lua.LFunction:
		m.ChargeMemory(closureSize + len(v.Upvalues)*upvalueSize)
	}
	return m.Return(allocated)
}

// collectArguments returns the arguments of the running builtin as an array.
func (m *Machine) collectArguments() *lua.LTable {
	t := m.NewArray(m.GetTop())
	for i := range m.GetTop() {
		t.RawSetInt(i+1, m.Get(i+1))
	}
	return t
}

func collectVarargs(m *Machine) int {
	t := m.collectArguments()
	m.Store(t, lua.LString("n"), lua.LNumber(m.GetTop()))
	return m.Return(t)
}

func newTableBuilder(m *Machine) int {
	t, length := m.NewArray(0), 0
	add := func(item lua.LValue) {
		length++
		if isSparse(t) {
			m.StoreAt(t, length, item)
		} else {
			// A nil also occupies an index, so that #t matches Lua.
			m.ChargeMemory(slotSize)
			t.RawSetInt(length, item)
		}
	}
	var builder *lua.LFunction
	builder = m.NewClosure("constructor", t, func(m *Machine) int {
		if m.Get(1) == Finish {
			for i := 2; i <= m.GetTop(); i++ {
				add(m.Get(i))
			}
			return m.Return(t)
		}
		for i := 1; i < m.GetTop(); i += 2 {
			if key := m.Get(i); key == NextIndex {
				add(m.Get(i + 1))
			} else {
				m.Store(t, key, m.Get(i+1))
			}
		}
		return m.Return(builder)
	})
	return m.Return(builder)
}
