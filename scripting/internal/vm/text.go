package vm

import (
	lua "github.com/yuin/gopher-lua"
)

// BeginString starts a string and returns its mark. The Append methods extend the string and
// [Machine.EndString] completes it. Strings under construction may nest.
func (m *Machine) BeginString() int { return len(m.text) }

func (m *Machine) reserveText(n int) {
	if n > cap(m.text)-len(m.text) {
		size := len(m.text) + max(n, len(m.text)/2, 256)
		m.ChargeMemory(size - cap(m.text))
		m.text = append(make([]byte, 0, size), m.text...)
	}
}

// AppendString appends s to the string under construction.
func (m *Machine) AppendString(s string) {
	m.reserveText(len(s))
	m.text = append(m.text, s...)
}

// AppendBytes appends b to the string under construction.
func (m *Machine) AppendBytes(b ...byte) {
	m.reserveText(len(b))
	m.text = append(m.text, b...)
}

// AppendNumber appends f as tostring writes it.
func (m *Machine) AppendNumber(f float64) {
	m.reserveText(32)
	m.text = AppendNumber(m.text, f)
}

// AppendValue appends a string or a number, and reports whether v is one.
func (m *Machine) AppendValue(v lua.LValue) bool {
	switch v := v.(type) {
	case lua.LString:
		m.AppendString(string(v))
	case lua.LNumber:
		m.AppendNumber(float64(v))
	default:
		return false
	}
	return true
}

// EndString ends the string begun at mark and returns it.
func (m *Machine) EndString(mark int) lua.LValue {
	s := m.CopyBytes(m.text[mark:])
	m.truncateText(mark)
	return m.NewString(s)
}

func (m *Machine) truncateText(mark int) {
	m.text = m.text[:mark]
	if mark == 0 && cap(m.text) > maxIdleText {
		m.text = nil
	}
}

// GetAppended returns the bytes appended since mark. The slice is valid until the next append.
func (m *Machine) GetAppended(mark int) []byte { return m.text[mark:] }
