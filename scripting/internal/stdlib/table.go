package stdlib

import (
	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

var tableLibrary = vm.NewLibrary(map[string]vm.Func{
	"concat":   tableConcat,
	"foreach":  tableForeach,
	"foreachi": tableForeachItem,
	"getn":     func(m *vm.Machine) int { return m.ReturnNumber(float64(m.TableArg(1).Len())) },
	"insert":   tableInsert,
	"maxn":     tableMaxN,
	"remove":   tableRemove,
	"sort":     tableSort,
}, nil)

func tableConcat(m *vm.Machine) int {
	t, separator := m.TableArg(1), ""
	if m.HasArg(2) {
		separator = m.StringArg(2)
	}
	mark := m.BeginString()
	for i, last := m.IntArgOr(3, 1), m.IntArgOr(4, t.Len()); i <= last; i++ {
		if v := vm.GetIndex(t, i); !m.AppendValue(v) {
			m.Raisef("invalid value (%s) at index %d in table for 'concat'", v.Type(), i)
		}
		if i < last {
			m.AppendString(separator)
		}
	}
	return m.Return(m.EndString(mark))
}

func tableInsert(m *vm.Machine) int {
	t := m.TableArg(1)
	position := t.Len() + 1
	switch m.GetTop() {
	case 2:
	case 3:
		end := position
		for position = m.IntArg(2); end > position; end-- {
			m.CheckInterrupt()
			m.StoreAt(t, end, vm.GetIndex(t, end-1))
		}
	default:
		m.Raisef("wrong number of arguments to 'insert'")
	}
	m.StoreAt(t, position, m.Get(-1))
	return 0
}

func tableRemove(m *vm.Machine) int {
	t := m.TableArg(1)
	length := t.Len()
	position := m.IntArgOr(2, length)
	if position < 1 || position > length {
		return 0
	}
	return m.Return(vm.RemoveAt(t, position))
}

func tableMaxN(m *vm.Machine) int {
	var maximum lua.LNumber
	for key := range vm.All(m.TableArg(1)) {
		if n, ok := key.(lua.LNumber); ok {
			maximum = max(maximum, n)
		}
	}
	return m.Return(maximum)
}

func tableForeach(m *vm.Machine) int {
	t := m.TableArg(1)
	for key, value := range vm.All(t) {
		if result := callBinary(m, m.Get(2), key, value); result != lua.LNil {
			return m.Return(result)
		}
	}
	return 0
}

func tableForeachItem(m *vm.Machine) int {
	t := m.TableArg(1)
	for i := range t.Len() {
		if result := callBinary(m, m.Get(2), lua.LNumber(i+1), t.RawGetInt(i+1)); result != lua.LNil {
			return m.Return(result)
		}
	}
	return 0
}

// callBinary returns fn(a, b).
func callBinary(m *vm.Machine, fn, a, b lua.LValue) lua.LValue {
	m.CheckInterrupt()
	m.Push(fn)
	m.Push(a)
	m.Push(b)
	m.Call(2, 1)
	result := m.Get(-1)
	m.Pop(1)
	return result
}

// sorter is a quicksort that picks its pivots as Lua 5.1 does, so that items
// which compare equal end in the same order as on Redis.
type sorter struct {
	m     *vm.Machine
	t     *lua.LTable
	order lua.LValue
}

func tableSort(m *vm.Machine) int {
	s := sorter{m, m.TableArg(1), m.Get(2)}
	if s.order != lua.LNil && s.order.Type() != lua.LTFunction {
		m.RaiseTypeError(2, "function")
	}
	s.sortRange(1, s.t.Len())
	return 0
}

func (s sorter) getItem(i int) lua.LValue { return vm.GetIndex(s.t, i) }

func (s sorter) isLess(a, b lua.LValue) bool {
	if s.order != lua.LNil {
		return lua.LVAsBool(callBinary(s.m, s.order, a, b))
	}
	s.m.CheckInterrupt()
	return s.m.LessThan(a, b)
}

func (s sorter) swapItems(i, j int) {
	a, b := s.getItem(i), s.getItem(j)
	s.m.StoreAt(s.t, i, b)
	s.m.StoreAt(s.t, j, a)
}

// swapIfUnordered swaps two items if they are out of order, and reports whether it did.
func (s sorter) swapIfUnordered(i, j int) bool {
	isUnordered := s.isLess(s.getItem(j), s.getItem(i))
	if isUnordered {
		s.swapItems(i, j)
	}
	return isUnordered
}

func (s sorter) sortRange(low, high int) {
	for low < high {
		if s.swapIfUnordered(low, high); high-low == 1 {
			return
		}
		middle := (low + high) / 2
		if !s.swapIfUnordered(low, middle) {
			s.swapIfUnordered(middle, high)
		}
		if high-low == 2 {
			return
		}
		// Recursing only into the smaller side keeps the stack shallow.
		if split := s.partitionRange(low, middle, high); split-low < high-split {
			s.sortRange(low, split-1)
			low = split + 1
		} else {
			s.sortRange(split+1, high)
			high = split - 1
		}
	}
}

func (s sorter) partitionRange(low, middle, high int) int {
	pivot := s.getItem(middle)
	s.swapItems(middle, high-1)
	for i, j := low+1, high-2; ; i, j = i+1, j-1 {
		for ; s.isLess(s.getItem(i), pivot); i++ {
			s.checkBounds(i <= high)
		}
		for ; s.isLess(pivot, s.getItem(j)); j-- {
			s.checkBounds(j >= low)
		}
		if j < i {
			s.swapItems(high-1, i)
			return i
		}
		s.swapItems(i, j)
	}
}

func (s sorter) checkBounds(inBounds bool) {
	if !inBounds {
		s.m.Raisef("invalid order function for sorting")
	}
}
