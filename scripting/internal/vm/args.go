package vm

import (
	"fmt"

	lua "github.com/yuin/gopher-lua"
)

// Raise throws v as a Lua error.
func (m *Machine) Raise(v lua.LValue) { m.Error(v, 0) }

// Raisef throws a formatted message, prefixed with the position of the running builtin's caller.
func (m *Machine) Raisef(format string, args ...any) {
	m.Raise(lua.LString(m.FormatPosition(1) + fmt.Sprintf(format, args...)))
}

// RaiseArgError throws an error about argument n of the running builtin.
func (m *Machine) RaiseArgError(n int, reason string) {
	m.Raisef("bad argument #%d to '%s' (%s)", n, m.Get(lua.UpvalueIndex(1)).String(), reason)
}

// RaiseTypeError throws an error that argument n does not have the expected type.
func (m *Machine) RaiseTypeError(n int, expected string) {
	actual := "no value"
	if n <= m.GetTop() {
		actual = m.Get(n).Type().String()
	}
	m.RaiseArgError(n, expected+" expected, got "+actual)
}

// Arg returns argument n, which may be nil but not missing.
func (m *Machine) Arg(n int) lua.LValue {
	if n > m.GetTop() {
		m.RaiseArgError(n, "value expected")
	}
	return m.Get(n)
}

// HasArg reports whether argument n is present and not nil.
func (m *Machine) HasArg(n int) bool { return m.Get(n) != lua.LNil }

// NumberArg returns argument n as a number.
func (m *Machine) NumberArg(n int) float64 {
	v := m.Get(n)
	if f, ok := v.(lua.LNumber); ok {
		return float64(f)
	}
	m.CheckInterrupt() // See StringArg.
	f, ok := AsNumber(v)
	if !ok {
		m.RaiseTypeError(n, "number")
	}
	return f
}

// IntArg returns argument n truncated to an integer.
func (m *Machine) IntArg(n int) int { return int(Truncate(m.NumberArg(n))) }

// IntArgOr is IntArg for an optional argument.
func (m *Machine) IntArgOr(n, fallback int) int {
	if m.HasArg(n) {
		return m.IntArg(n)
	}
	return fallback
}

// StringArg returns argument n as a string.
func (m *Machine) StringArg(n int) string {
	m.CheckInterrupt() // A builtin may receive the same very large string thousands of times.
	s, ok := AsString(m.Get(n))
	if !ok {
		m.RaiseTypeError(n, "string")
	}
	return s
}

// TableArg returns argument n, which must be a table.
func (m *Machine) TableArg(n int) *lua.LTable {
	t, ok := m.Get(n).(*lua.LTable)
	if !ok {
		m.RaiseTypeError(n, "table")
	}
	return t
}
