package stdlib

import (
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

var defaultJSON = vm.JSONSettings{SparseRatio: 2, SparseSafe: 10, Digits: 14}

// getMutableJSONSettings returns settings that the script may change, until it ends.
func getMutableJSONSettings(m *vm.Machine) *vm.JSONSettings {
	if m.JSON == nil {
		m.JSON = new(defaultJSON)
	}
	return m.JSON
}

func jsonSparseArray(m *vm.Machine) int {
	s := getMutableJSONSettings(m)
	s.ConvertSparse = getSwitchArg(m, 1, s.ConvertSparse)
	s.SparseRatio = getBoundedArg(m, 2, s.SparseRatio, 0, math.MaxInt32)
	s.SparseSafe = getBoundedArg(m, 3, s.SparseSafe, 0, math.MaxInt32)
	m.Push(lua.LBool(s.ConvertSparse))
	m.PushInt(s.SparseRatio)
	m.PushInt(s.SparseSafe)
	return 3
}

func jsonNumberPrecision(m *vm.Machine) int {
	s := getMutableJSONSettings(m)
	s.Digits = getBoundedArg(m, 1, s.Digits, 1, defaultJSON.Digits)
	return m.ReturnNumber(float64(s.Digits))
}

// getSwitchArg reads an optional argument that is true, false, "on" or "off".
func getSwitchArg(m *vm.Machine, n int, fallback bool) bool {
	switch m.Get(n) {
	case lua.LNil:
	case lua.LTrue, lua.LString("on"):
		return true
	case lua.LFalse, lua.LString("off"):
		return false
	default:
		m.RaiseArgError(n, "invalid option '"+m.StringArg(n)+"'")
	}
	return fallback
}

func getBoundedArg(m *vm.Machine, n, fallback, minimum, maximum int) int {
	value := m.IntArgOr(n, fallback)
	if value < minimum || value > maximum {
		m.RaiseArgError(n, fmt.Sprintf("expected integer between %d and %d", minimum, maximum))
	}
	return value
}
