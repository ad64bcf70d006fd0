package scripting

import (
	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// luaWriter is a reply.Writer that pushes the reply of a command as a Lua value. Incomplete
// tables stay on the Lua stack, where the heap scan counts them.
type luaWriter struct {
	m *vm.Machine
	// resp3 is the protocol that the script chose with redis.setresp.
	resp3 bool
	open  []aggregate
}

// aggregate is an array, a set or a map that is being filled.
type aggregate struct {
	table *lua.LTable
	// field is "set" or "map", under which those are wrapped; "" for an array.
	field        string
	filled, size int
}

// pushValue stores a complete value in the open aggregate or on the stack, and closes each
// aggregate that it completes.
func (w *luaWriter) pushValue(value lua.LValue) {
	m := w.m
	for len(w.open) > 0 {
		m.CheckInterrupt()
		a := &w.open[len(w.open)-1]
		a.filled++
		if a.field == "" {
			a.table.RawSetInt(a.filled, value)
		} else {
			w.putEntry(a, value)
		}
		if a.filled < a.size {
			return
		}
		value = w.wrapAggregate(*a)
		w.open = w.open[:len(w.open)-1]
		m.Pop(1)
	}
	m.Push(value)
}

func (w *luaWriter) putEntry(a *aggregate, value lua.LValue) {
	m := w.m
	switch m.Push(value); {
	case a.field == "set":
		m.Store(a.table, value, lua.LTrue)
		m.Pop(1)
	case a.filled%2 == 0: // The key is on the stack.
		m.Store(a.table, m.Get(-2), value)
		m.Pop(2)
	}
}

func (w *luaWriter) wrapAggregate(a aggregate) lua.LValue {
	if a.field == "" {
		return a.table
	}
	return w.m.NewRecord(a.field, a.table)
}

func (w *luaWriter) beginAggregate(a aggregate) {
	if a.size == 0 {
		w.pushValue(w.wrapAggregate(a))
		return
	}
	w.m.Push(a.table)
	w.open = append(w.open, a)
}

func (w *luaWriter) Array(n int) {
	if n > vm.MaxArray {
		// An error could be caught, and the command is only half done.
		w.m.Abort(vm.ArrayTooLong)
	}
	w.beginAggregate(aggregate{table: w.m.NewArray(n), size: n})
}

func (w *luaWriter) Set(n int) {
	w.beginAggregate(aggregate{table: w.m.NewArray(0), field: "set", size: n})
}
func (w *luaWriter) Map(n int) {
	w.beginAggregate(aggregate{table: w.m.NewArray(0), field: "map", size: 2 * n})
}
func (w *luaWriter) Status(text string) { w.pushValue(w.m.NewRecord("ok", w.m.NewString(text))) }
func (w *luaWriter) Error(text string)  { w.pushValue(w.m.NewRecord("err", w.m.NewString(text))) }
func (w *luaWriter) Int(n int64)        { w.pushValue(w.m.NewNumber(float64(n))) }
func (w *luaWriter) Bulk(s string)      { w.pushValue(w.m.CopyString(s)) }
func (w *luaWriter) BulkBytes(b []byte) { w.pushValue(w.m.NewString(w.m.CopyBytes(b))) }
func (w *luaWriter) Double(f float64)   { w.pushValue(w.m.NewRecord("double", w.m.NewNumber(f))) }
func (w *luaWriter) Bool(b bool)        { w.pushValue(lua.LBool(b)) }
func (w *luaWriter) NullArray()         { w.Null() }

func (w *luaWriter) Null() {
	if w.resp3 {
		w.pushValue(lua.LNil)
	} else {
		w.pushValue(lua.LFalse)
	}
}

func (w *luaWriter) BigNumber(digits string) {
	w.pushValue(w.m.NewRecord("big_number", w.m.CopyString(digits)))
}

func (w *luaWriter) Verbatim(format, text string) {
	t := w.m.NewRecord("string", w.m.CopyString(text))
	t.RawSetString("format", w.m.NewString(format))
	w.pushValue(w.m.NewRecord("verbatim_string", t))
}

// discardWriter is the reply.Writer of a command whose reply the script ignores. It
// lets a very long reply be interrupted.
type discardWriter struct{ m *vm.Machine }

func (d discardWriter) Bulk(string)           { d.m.CheckInterrupt() }
func (d discardWriter) BulkBytes([]byte)      { d.m.CheckInterrupt() }
func (discardWriter) Status(string)           {}
func (discardWriter) Error(string)            {}
func (discardWriter) Int(int64)               {}
func (discardWriter) Null()                   {}
func (discardWriter) NullArray()              {}
func (discardWriter) Array(int)               {}
func (discardWriter) Set(int)                 {}
func (discardWriter) Map(int)                 {}
func (discardWriter) Double(float64)          {}
func (discardWriter) Bool(bool)               {}
func (discardWriter) BigNumber(string)        {}
func (discardWriter) Verbatim(string, string) {}
