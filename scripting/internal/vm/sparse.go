package vm

import (
	"iter"
	"strconv"

	lua "github.com/yuin/gopher-lua"
)

// gopher-lua stores every integer key up to MaxArray in a table's array part, so
// seen[900000] = true would allocate 14 MB. A machine with a budget stores keys beyond the
// end of the array in the hash part instead, as sparseKeys, and gives the table an internal
// metatable through which reads find them. A table that has its own metatable is padded as
// usual.

type sparseKey int

func (k sparseKey) String() string     { return strconv.Itoa(int(k)) }
func (sparseKey) Type() lua.LValueType { return lua.LTNumber }

// tombstone represents nil under a sparse key, so that a traversal can resume from a key
// that it has just deleted.
var tombstone lua.LValue = &lua.LUserData{Metatable: lua.LNil}

var sparseMetatable = NewLibrary(map[string]Func{
	"__index": func(m *Machine) int {
		i, _ := toArrayIndex(m.Get(2))
		return m.Return(getSparseValue(m.TableArg(1), i))
	},
}, nil)

func isSparse(t *lua.LTable) bool {
	meta, _ := t.Metatable.(*lua.LTable)
	return meta == sparseMetatable
}

func getSparseValue(t *lua.LTable, i int) lua.LValue {
	if value := t.RawGetH(sparseKey(i)); value != tombstone {
		return value
	}
	return lua.LNil
}

// storeBeyondArray stores a value at an index beyond the length of t's array.
func (m *Machine) storeBeyondArray(t *lua.LTable, length, i int, value lua.LValue) {
	switch {
	case value == lua.LNil:
		if getSparseValue(t, i) != lua.LNil {
			t.RawSetH(sparseKey(i), tombstone)
		}
	case i > length+1 && m.HasBudget() && (t.Metatable == lua.LNil || isSparse(t)):
		t.Metatable = sparseMetatable
		m.storeInHash(t, sparseKey(i), value)
	case isSparse(t):
		// Move the sparse keys that are now contiguous into the array part.
		for ; value != lua.LNil; value = getSparseValue(t, i) {
			m.storeInArray(t, i, value)
			m.storeInHash(t, sparseKey(i), lua.LNil)
			i++
		}
	default:
		m.storeInArray(t, i, value)
	}
}

func (m *Machine) storeInArray(t *lua.LTable, i int, value lua.LValue) {
	m.ChargeMemory(max(i-t.Len(), 0) * slotSize)
	t.RawSetInt(i, value)
}

// GetVisibleMetatable returns v's metatable as a script may see it.
func (m *Machine) GetVisibleMetatable(v lua.LValue) lua.LValue {
	if t, ok := v.(*lua.LTable); ok && (IsReadOnly(t) || isSparse(t)) {
		return lua.LNil
	}
	return m.GetMetatable(v)
}

// SetTableMetatable sets t's metatable to a table or nil.
func (m *Machine) SetTableMetatable(t *lua.LTable, meta lua.LValue) {
	m.CheckWritable(t)
	if isSparse(t) {
		t.ForEach(func(key, value lua.LValue) {
			if i, ok := key.(sparseKey); ok {
				if value != tombstone {
					m.storeInArray(t, int(i), value)
				}
				m.storeInHash(t, key, lua.LNil)
			}
		})
	}
	t.Metatable = meta
}

// GetIndex returns t[i] without metamethods, for any i.
func GetIndex(t *lua.LTable, i int) lua.LValue {
	if i < 1 || i > MaxArray {
		return t.RawGetH(lua.LNumber(i))
	}
	value := t.RawGetInt(i)
	if isSparse(t) && value == lua.LNil {
		return getSparseValue(t, i)
	}
	return value
}

// GetRaw returns t[key] without metamethods.
func GetRaw(t *lua.LTable, key lua.LValue) lua.LValue {
	if i, ok := toArrayIndex(key); ok {
		return GetIndex(t, i)
	}
	return t.RawGetH(key)
}

// Next is Lua's next. Entries may be deleted during a traversal.
func Next(t *lua.LTable, key lua.LValue) (nextKey, value lua.LValue) {
	if i, ok := toArrayIndex(key); ok && t.RawGetInt(i) == lua.LNil {
		switch length := t.Len(); {
		case t.RawGetH(sparseKey(i)) != lua.LNil:
			key = sparseKey(i)
		case length == 0:
			key = lua.LNil
		case i > length: // The array has shrunk.
			key = lua.LNumber(length)
		}
	}
	key, value = t.Next(key)
	for value == tombstone {
		key, value = t.Next(key)
	}
	if i, ok := key.(sparseKey); ok {
		key = lua.LNumber(i)
	}
	return key, value
}

// All yields the entries of t in the order of [Next].
func All(t *lua.LTable) iter.Seq2[lua.LValue, lua.LValue] {
	return func(yield func(key, value lua.LValue) bool) {
		for key, value := Next(t, lua.LNil); key != lua.LNil && yield(key, value); {
			key, value = Next(t, key)
		}
	}
}
