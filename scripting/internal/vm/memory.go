package vm

import (
	"math"
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// Approximate sizes of gopher-lua's objects in bytes, including spare capacity.
const (
	valueSize   = 16
	stringSize  = 16
	slotSize    = 24
	tableSize   = 208
	hashSize    = 640 // once a table has any key outside its array
	entrySize   = 160
	closureSize = 160
	upvalueSize = 64
)

// memoryUsage tracks a run's memory. Summing allocations is cheap but includes garbage, so
// when the sum exceeds the budget a heap scan measures the reachable bytes.
type memoryUsage struct {
	used          int // reachable at the last heap scan, plus all bytes charged since
	scanThreshold int
	freed         int // found by heap scans to be garbage
	external      int // retained for the script outside the Lua heap
}

func (l *memoryUsage) resetUsage(budget Budget) {
	*l = memoryUsage{scanThreshold: budget.Memory}
	if budget.Memory == 0 {
		l.scanThreshold = math.MaxInt
	}
}

// ChargeMemory accounts for n bytes about to be allocated, and aborts the run if they exceed
// the budget. Every value that the builtin has created must be on the stack.
func (m *Machine) ChargeMemory(n int) {
	m.memory.used += n
	if m.memory.used > m.memory.scanThreshold {
		m.scanHeap(n)
	}
}

// ChargeExternalMemory is ChargeMemory for memory outside Lua that stays in use until the run ends.
func (m *Machine) ChargeExternalMemory(n int) {
	m.ChargeMemory(n)
	m.memory.external += n
}

// GetMemoryUsage returns an upper estimate of the bytes that the script holds.
func (m *Machine) GetMemoryUsage() int { return m.memory.used }

func (m *Machine) scanHeap(requestedBytes int) {
	// Values that the scan does not count must become unreachable.
	m.pool.detachTables()
	for _, thread := range m.threads {
		clearUnusedStack(thread)
	}
	c := heapScan{
		total:   requestedBytes + m.memory.external + cap(m.text),
		seen:    map[lua.LValue]struct{}{},
		strings: map[*byte]int{},
	}
	for _, thread := range m.threads[:m.level+1] {
		c.addStack(thread, m)
	}
	for len(c.pending) > 0 && c.total <= m.budget.Memory {
		m.CheckInterrupt()
		last := len(c.pending) - 1
		next := c.pending[last]
		c.pending = c.pending[:last]
		switch v := next.(type) {
		case *lua.LTable:
			c.addTable(v)
		case *lua.LFunction:
			c.total += closureSize + len(v.Upvalues)*upvalueSize
			for _, u := range v.Upvalues {
				c.addValue(u.Value())
			}
		}
	}
	if c.total > m.budget.Memory {
		m.Abort(OutOfMemory)
	}
	m.memory.freed += max(m.memory.used-c.total, 0)
	m.memory.used = c.total
	// Headroom prevents a script near its budget from triggering a scan at every allocation.
	m.memory.scanThreshold = max(m.budget.Memory, c.total+m.budget.Memory/4)
}

type heapScan struct {
	total   int
	pending []lua.LValue
	seen    map[lua.LValue]struct{}
	strings map[*byte]int // long strings by data pointer, so that each is counted once
}

func (c *heapScan) addValue(value lua.LValue) {
	switch v := value.(type) {
	case lua.LString:
		c.total += stringSize
		if len(v) < 64 {
			c.total += len(v)
		} else if data := unsafe.StringData(string(v)); c.strings[data] < len(v) { //nolint:gosec // Only an identity.
			c.total += len(v) - c.strings[data]
			c.strings[data] = len(v)
		}
	case *lua.LTable, *lua.LFunction:
		if _, ok := c.seen[v]; !ok {
			c.seen[v] = struct{}{}
			c.pending = append(c.pending, v)
		}
	}
}

// addStack adds every register of a thread, from the top down to the sentinel bottom.
// GetLocal reads below its frame for indexes less than 1.
func (c *heapScan) addStack(thread *lua.LState, bottom lua.LValue) {
	frame, ok := thread.GetStack(0)
	for i := thread.GetTop(); ok || i > 0; i-- {
		var v lua.LValue
		if ok {
			_, v = thread.GetLocal(frame, i)
		} else {
			v = thread.Get(i)
		}
		if v == bottom {
			return
		}
		c.addValue(v)
	}
}

func (c *heapScan) addTable(t *lua.LTable) {
	c.total += estimateTableSize(t)
	for _, key := range getHashKeys(t) {
		c.addValue(key)
	}
	t.ForEach(func(_, value lua.LValue) { c.addValue(value) })
	c.addValue(t.Metatable)
}
