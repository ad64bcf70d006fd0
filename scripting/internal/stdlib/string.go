package stdlib

import (
	"math"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

var stringLibrary = vm.NewLibrary(map[string]vm.Func{
	"byte":    stringByte,
	"char":    stringChar,
	"find":    func(m *vm.Machine) int { return searchPattern(m, true) },
	"format":  stringFormat,
	"gfind":   stringGmatch,
	"gmatch":  stringGmatch,
	"gsub":    stringGsub,
	"len":     func(m *vm.Machine) int { return m.ReturnNumber(float64(len(m.StringArg(1)))) },
	"lower":   newTransformFunc(func(b []byte) { flipCase(b, 'A') }),
	"match":   func(m *vm.Machine) int { return searchPattern(m, false) },
	"rep":     stringRep,
	"reverse": newTransformFunc(slices.Reverse[[]byte]),
	"sub":     stringSub,
	"upper":   newTransformFunc(func(b []byte) { flipCase(b, 'a') }),
}, nil)

// resolvePosition turns a position that may count from the end into one from the start.
func resolvePosition(position, length int) int {
	if position < 0 {
		return max(position+length+1, 0)
	}
	return position
}

// sliceString returns s from one position to another, both included.
func sliceString(s string, first, last int) string {
	first, last = max(resolvePosition(first, len(s)), 1), min(resolvePosition(last, len(s)), len(s))
	if first > last {
		return ""
	}
	return s[first-1 : last]
}

func stringSub(m *vm.Machine) int {
	return m.Return(m.CopyString(sliceString(m.StringArg(1), m.IntArg(2), m.IntArgOr(3, -1))))
}

func stringByte(m *vm.Machine) int {
	s, first := m.StringArg(1), m.IntArgOr(2, 1)
	s = sliceString(s, first, m.IntArgOr(3, first))
	if len(s) > vm.MaxResults {
		m.Raisef("stack overflow (string slice too long)")
	}
	for i := range len(s) {
		m.PushInt(int(s[i]))
	}
	return len(s)
}

func stringChar(m *vm.Machine) int {
	mark := m.BeginString()
	for i := 1; i <= m.GetTop(); i++ {
		c := m.IntArg(i)
		if c < 0 || c > math.MaxUint8 {
			m.RaiseArgError(i, "invalid value")
		}
		m.AppendBytes(byte(c))
	}
	return m.Return(m.EndString(mark))
}

func stringRep(m *vm.Machine) int {
	s, n := m.StringArg(1), m.IntArg(2)
	if s == "" || n <= 0 {
		return m.Return(m.NewString(""))
	}
	if n > math.MaxInt/4/len(s) {
		m.Abort(vm.OutOfMemory)
	}
	m.ChargeMemory(n * len(s))
	return m.Return(m.NewString(strings.Repeat(s, n)))
}

// newTransformFunc returns a builtin that applies change to a copy of its string argument.
func newTransformFunc(change func([]byte)) vm.Func {
	return func(m *vm.Machine) int {
		mark := m.BeginString()
		m.AppendString(m.StringArg(1))
		change(m.GetAppended(mark))
		return m.Return(m.EndString(mark))
	}
}

// flipCase changes the case of the 26 letters that begin with first.
func flipCase(b []byte, first byte) {
	for i, c := range b {
		if c-first < 26 {
			b[i] ^= 'a' - 'A'
		}
	}
}
