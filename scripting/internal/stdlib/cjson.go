package stdlib

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// jsonNull is cjson.null, which represents JSON null in a table.
var jsonNull = &lua.LUserData{Metatable: lua.LNil}

var jsonLibrary = vm.NewLibrary(map[string]vm.Func{
	"encode": jsonEncode,
	"decode": jsonDecode,

	"encode_keep_buffer":      func(m *vm.Machine) int { return m.Return(lua.LBool(getSwitchArg(m, 1, true))) },
	"encode_number_precision": jsonNumberPrecision,
	"encode_sparse_array":     jsonSparseArray,
}, map[string]lua.LValue{"null": jsonNull})

func jsonEncode(m *vm.Machine) int {
	if m.GetTop() != 1 {
		m.RaiseArgError(1, "expected 1 argument")
	}
	mark := m.BeginString()
	appendJSON(m, m.Get(1), 1)
	return m.Return(m.EndString(mark))
}

func appendJSON(m *vm.Machine, value lua.LValue, depth int) {
	m.CheckInterrupt()
	switch v := value.(type) {
	case lua.LString:
		appendJSONString(m, string(v))
	case lua.LNumber:
		if vm.FormatNonFinite(float64(v)) != "" {
			m.Raisef("Cannot serialise number: must not be NaN or Inf")
		}
		if m.JSON == nil {
			m.AppendNumber(float64(v))
		} else {
			m.AppendString(strconv.FormatFloat(float64(v), 'g', m.JSON.Digits, 64))
		}
	case lua.LBool:
		m.AppendString(v.String())
	case *lua.LNilType, *lua.LUserData:
		m.AppendString("null")
	case *lua.LTable:
		if depth > m.MaxDepth() {
			m.Raisef("Cannot serialise, excessive nesting (%d)", depth)
		}
		s := cmp.Or(m.JSON, &defaultJSON)
		last, items := measureArray(v)
		switch sparse := s.SparseRatio > 0 && last > s.SparseSafe && last > items*s.SparseRatio; {
		case items > 0 && !sparse:
			appendJSONArray(m, v, last, depth)
		case items == 0 || s.ConvertSparse:
			appendJSONObject(m, v, depth)
		default:
			m.Raisef("Cannot serialise table: excessively sparse array")
		}
	default:
		m.Raisef("Cannot serialise %s: type not supported", v.Type())
	}
}

// measureArray returns the greatest key of t and the number of its keys, if all are positive
// integers. Otherwise items is zero and last is -1.
func measureArray(t *lua.LTable) (last, items int) {
	// If no key follows the array part, read by index: vm.All would box each key.
	if last = t.Len(); last > 0 && isLastKey(t, last) {
		for i := 1; i <= last; i++ {
			if t.RawGetInt(i) != lua.LNil {
				items++
			}
		}
		return last, items
	}
	for key := range vm.All(t) {
		n, _ := key.(lua.LNumber)
		if n < 1 || n > math.MaxInt32 || n != lua.LNumber(int(n)) {
			return -1, 0
		}
		last, items = max(last, int(n)), items+1
	}
	return last, items
}

// isLastKey reports whether index is the last key of t in traversal order.
func isLastKey(t *lua.LTable, index int) bool {
	next, _ := t.Next(lua.LNumber(index))
	return next == lua.LNil
}

func appendJSONArray(m *vm.Machine, t *lua.LTable, length, depth int) {
	m.AppendBytes('[')
	for i := 1; i <= length; i++ {
		if i > 1 {
			m.AppendBytes(',')
		}
		appendJSON(m, vm.GetIndex(t, i), depth+1)
	}
	m.AppendBytes(']')
}

func appendJSONObject(m *vm.Machine, t *lua.LTable, depth int) {
	m.AppendBytes('{')
	separator := ""
	for key, value := range vm.All(t) {
		name, ok := vm.AsString(key)
		if !ok {
			m.Raisef("Cannot serialise %s: table key must be a number or string", key.Type())
		}
		m.AppendString(separator)
		appendJSONString(m, name)
		m.AppendBytes(':')
		appendJSON(m, value, depth+1)
		separator = ","
	}
	m.AppendBytes('}')
}

// The bytes that have a short escape, and the letter of each.
const (
	escapedBytes  = "\"\\/\b\f\n\r\t"
	escapeLetters = `"\/bfnrt`
)

// appendJSONString leaves bytes above ASCII as they are, valid UTF-8 or not.
func appendJSONString(m *vm.Machine, s string) {
	const hex = "0123456789abcdef"
	m.AppendBytes('"')
	copied := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' && c != '/' && c != 0x7f {
			continue
		}
		m.AppendString(s[copied:i])
		copied = i + 1
		if short := strings.IndexByte(escapedBytes, c); short >= 0 {
			m.AppendBytes('\\', escapeLetters[short])
		} else {
			m.AppendBytes('\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		}
	}
	m.AppendString(s[copied:])
	m.AppendBytes('"')
}
