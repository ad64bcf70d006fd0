package vm

import (
	"maps"
	"math"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// readOnlyMetatable is the metatable that marks a table as read-only. Scripts never see it.
var readOnlyMetatable = &lua.LTable{Metatable: lua.LNil}

// undefinedGlobals is the same for the table of globals.
var undefinedGlobals = func() *lua.LTable {
	meta := &lua.LTable{Metatable: readOnlyMetatable}
	meta.RawSetString("__index", NewFunction("__index", func(m *Machine) int {
		m.Raisef("Script attempted to access nonexistent global variable '%s'", m.StringArg(2))
		return 0
	}))
	return meta
}()

// NewLibrary makes a read-only table of functions and other fields.
func NewLibrary(funcs map[string]Func, fields map[string]lua.LValue) *lua.LTable {
	t := &lua.LTable{Metatable: readOnlyMetatable}
	for _, name := range slices.Sorted(maps.Keys(funcs)) {
		t.RawSetString(name, NewFunction(name, funcs[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		t.RawSetString(name, fields[name])
	}
	return t
}

// NewGlobals makes a [NewLibrary] that holds itself as _G, and in which reading an
// unknown name is an error.
func NewGlobals(funcs map[string]Func, fields map[string]lua.LValue) *lua.LTable {
	t := NewLibrary(funcs, fields)
	t.RawSetString("_G", t)
	t.Metatable = undefinedGlobals
	return t
}

// IsReadOnly reports whether t was made by [NewLibrary] or [Globals].
func IsReadOnly(t *lua.LTable) bool {
	meta, _ := t.Metatable.(*lua.LTable)
	return meta == readOnlyMetatable || meta == undefinedGlobals
}

// CheckWritable throws an error if t is read-only.
func (m *Machine) CheckWritable(t *lua.LTable) {
	if IsReadOnly(t) {
		m.Raisef("Attempt to modify a readonly table")
	}
}

// GetMetamethod returns a field of v's metatable, or nil.
func (m *Machine) GetMetamethod(v lua.LValue, event string) lua.LValue {
	var meta *lua.LTable
	switch v := v.(type) {
	case *lua.LTable:
		meta, _ = v.Metatable.(*lua.LTable)
	case lua.LString:
		meta = m.stringMeta
	}
	if meta == nil {
		return lua.LNil
	}
	return meta.RawGetString(event)
}

// toArrayIndex reports whether gopher-lua keeps key in a table's array.
func toArrayIndex(key lua.LValue) (int, bool) {
	f, ok := key.(lua.LNumber)
	if ok && 1 <= f && f <= MaxArray && lua.LNumber(int(f)) == f {
		return int(f), true
	}
	return 0, false
}

// Store sets t[key] without metamethods, within the budget.
func (m *Machine) Store(t *lua.LTable, key, value lua.LValue) {
	if i, ok := toArrayIndex(key); ok {
		m.StoreAt(t, i, value)
		return
	}
	m.CheckWritable(t)
	switch f, _ := key.(lua.LNumber); {
	case math.IsNaN(float64(f)):
		m.Raisef("table index is NaN")
	case key == lua.LNil:
		m.Raisef("table index is nil")
	case f == MaxArray+1 && value != lua.LNil && t.RawGetInt(MaxArray) != lua.LNil:
		m.Abort(ArrayTooLong)
	}
	m.storeInHash(t, key, value)
}

func (m *Machine) storeInHash(t *lua.LTable, key, value lua.LValue) {
	switch {
	case t.RawGetH(key) != lua.LNil:
	case value == lua.LNil:
		return
	case len(getHashKeys(t)) == 0:
		m.ChargeMemory(hashSize + entrySize)
	default:
		m.ChargeMemory(entrySize)
	}
	t.RawSetH(key, value)
}

// StoreAt is Store for an integer key.
func (m *Machine) StoreAt(t *lua.LTable, i int, value lua.LValue) {
	if i < 1 || i > MaxArray {
		m.Store(t, lua.LNumber(i), value)
		return
	}
	m.CheckWritable(t)
	switch length := t.Len(); {
	case i > length:
		m.storeBeyondArray(t, length, i, value)
	case i == length && value == lua.LNil:
		RemoveAt(t, i)
	default:
		t.RawSetInt(i, value)
	}
}

// RemoveAt removes and returns item i of an array, shifting the following items down.
func RemoveAt(t *lua.LTable, i int) lua.LValue {
	length, removed := t.Len(), t.RawGetInt(i)
	t.RawSetInt(i, lua.LNil) // Remove would keep the last item alive, beyond the end.
	t.Remove(i)
	// Remove trailing nils, which every later #t would otherwise traverse.
	for length--; length > 0 && t.RawGetInt(length) == lua.LNil; length-- {
		t.Remove(length)
	}
	return removed
}

// CountKeys returns the number of keys in t.
func CountKeys(t *lua.LTable) (n int) {
	t.ForEach(func(_, value lua.LValue) {
		if value != tombstone {
			n++
		}
	})
	return n
}
