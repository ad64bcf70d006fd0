package vm

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const (
	arenaSize      = 4096
	maxArenaString = 256
	// A short string keeps its entire arena reachable, which the heap scan does not count, so
	// only runs that have allocated little use an arena.
	maxArenaUse = 256 << 10

	pooledTableSlots = 24
	// A pooled string is retained until the run ends, even if the script no longer references it.
	maxPooledString = 1024
	maxIdleText     = 64 << 10
)

// valuePool stores the first numbers, strings and tables of each run. The next run reuses
// them, so that a short script allocates almost nothing.
type valuePool struct {
	numbers [64]lua.LNumber
	strings [64]lua.LString
	tables  [8]*pooledTable

	numbersUsed, stringsUsed, tablesUsed int
}

type pooledTable struct{ table, empty lua.LTable }

func (s *valuePool) releaseValues() {
	clear(s.strings[:s.stringsUsed])
	for _, pooled := range s.tables[:s.tablesUsed] {
		pooled.table = pooled.empty
	}
	s.numbersUsed, s.stringsUsed, s.tablesUsed = 0, 0, 0
}

// detachTables removes all tables from the pool. A table that the script no longer
// references may be large, and the pool would otherwise keep it reachable.
func (s *valuePool) detachTables() {
	clear(s.tables[:])
	s.tablesUsed = 0
}

// NewNumber returns f as a Lua value.
func (m *Machine) NewNumber(f float64) lua.LValue {
	s := &m.pool
	if s.numbersUsed == len(s.numbers) {
		return lua.LNumber(f)
	}
	p := &s.numbers[s.numbersUsed]
	s.numbersUsed++
	*p = lua.LNumber(f)
	return boxValue(lua.LNumber(0), p)
}

// NewString returns text, whose memory must already be charged, as a Lua value.
func (m *Machine) NewString(text string) lua.LValue {
	s := &m.pool
	if s.stringsUsed == len(s.strings) || len(text) > maxPooledString {
		return lua.LString(text)
	}
	p := &s.strings[s.stringsUsed]
	s.stringsUsed++
	*p = lua.LString(text)
	return boxValue(lua.LString(""), p)
}

// CopyBytes charges for a copy of b and returns it. The copy may outlive the run.
func (m *Machine) CopyBytes(b []byte) string {
	m.ChargeMemory(stringSize + len(b))
	if len(b) > maxArenaString || m.memory.used > maxArenaUse {
		return string(b)
	}
	if m.arena.Cap()-m.arena.Len() < len(b) {
		m.arena.Reset()
		m.arena.Grow(arenaSize)
	}
	start := m.arena.Len()
	m.arena.Write(b)
	return m.arena.String()[start:]
}

// CopyString charges for part and returns it as a Lua value. With a budget it copies part,
// so that a substring does not keep its parent string reachable.
func (m *Machine) CopyString(part string) lua.LValue {
	m.ChargeMemory(stringSize + len(part))
	if m.HasBudget() {
		part = strings.Clone(part)
	}
	return m.NewString(part)
}

// NewArray charges for and returns an empty table with capacity for n array items.
func (m *Machine) NewArray(n int) *lua.LTable {
	m.ChargeMemory(tableSize + n*slotSize)
	return m.allocateTable(n)
}

func (m *Machine) allocateTable(n int) *lua.LTable {
	s := &m.pool
	if n > pooledTableSlots || s.tablesUsed == len(s.tables) {
		// A nonzero capacity avoids gopher-lua's large default sizes.
		return m.CreateTable(max(n, 1), 1)
	}
	pooled := s.tables[s.tablesUsed]
	if pooled == nil {
		empty := *m.CreateTable(pooledTableSlots, 0)
		pooled = &pooledTable{empty, empty}
		s.tables[s.tablesUsed] = pooled
	}
	s.tablesUsed++
	return &pooled.table
}

// NewRecord returns a table of one field, such as {ok = "OK"}.
func (m *Machine) NewRecord(name string, value lua.LValue) *lua.LTable {
	m.ChargeMemory(tableSize + hashSize + entrySize)
	t := m.CreateTable(0, 1)
	t.RawSetString(name, value)
	return t
}

// NewStringArray returns list as an array. It never aborts the run: if the array exceeds the
// budget, the next charge does.
func (m *Machine) NewStringArray(list []string) *lua.LTable {
	m.memory.used += tableSize + len(list)*(slotSize+stringSize)
	t := m.allocateTable(len(list))
	for i, s := range list {
		m.memory.used += len(s)
		t.RawSetInt(i+1, m.NewString(s))
	}
	return t
}

// Return pushes the one result of a builtin.
func (m *Machine) Return(v lua.LValue) int {
	m.Push(v)
	return 1
}

// ReturnNumber is Return for a number.
func (m *Machine) ReturnNumber(f float64) int { return m.Return(m.NewNumber(f)) }

// PushInt pushes n as a Lua number.
func (m *Machine) PushInt(n int) { m.Push(m.NewNumber(float64(n))) }
