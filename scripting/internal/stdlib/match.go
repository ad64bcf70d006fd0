package stdlib

import (
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/scripting/internal/pattern"
	"github.com/tollboard/tollboard/scripting/internal/vm"
)

const matcherSize = 600

// match is a matcher with the bounds of what it last found.
type match struct {
	pattern.Matcher
	start, end int
	anchored   bool
}

// newMatch reads a text and a pattern from the first two arguments. As in Lua
// 5.1, a zero byte ends the pattern.
func newMatch(m *vm.Machine, mayAnchor bool) match {
	found := match{Env: m, Text: m.StringArg(1)}
	found.Pattern, _, _ = strings.Cut(m.StringArg(2), "\x00")
	if mayAnchor {
		found.Pattern, found.anchored = strings.CutPrefix(found.Pattern, "^")
	}
	return found
}

// findFrom finds the first match that begins at or after start.
func (f *match) findFrom(start int) bool {
	for f.start = start; f.start <= len(f.Text); f.start++ {
		if f.end = f.MatchAt(f.start); f.end >= 0 || f.anchored {
			return f.end >= 0
		}
	}
	return false
}

// getNextStart returns the index at which the search for the next match starts.
func (f *match) getNextStart() int { return max(f.end, f.start+1) }

// getCapture returns capture i, or the entire match if the pattern has no captures.
func (f *match) getCapture(m *vm.Machine, i int) lua.LValue {
	start, end := f.start, f.end
	if i > 0 || f.CaptureCount() > 0 {
		start, end = f.GetCapture(i)
	}
	if end < 0 {
		return m.NewNumber(float64(start + 1))
	}
	return m.CopyString(f.Text[start:end])
}

func (f *match) pushCaptures(m *vm.Machine, minimum int) int {
	n := max(f.CaptureCount(), minimum)
	for i := range n {
		m.Push(f.getCapture(m, i))
	}
	return n
}

// searchPattern implements string.find if withBounds is set, and otherwise string.match.
func searchPattern(m *vm.Machine, withBounds bool) int {
	found, fullPattern := newMatch(m, true), m.StringArg(2)
	start := min(max(resolvePosition(m.IntArgOr(3, 1), len(found.Text))-1, 0), len(found.Text))
	if visible, _, _ := strings.Cut(fullPattern, "\x00"); withBounds && (m.ToBool(4) || pattern.IsPlain(visible)) {
		found.start = findSubstring(m, found.Text, fullPattern, start)
		if found.end = found.start + len(fullPattern); found.start < 0 {
			return m.Return(lua.LNil)
		}
	} else if !found.findFrom(start) {
		return m.Return(lua.LNil)
	}
	if !withBounds {
		return found.pushCaptures(m, 1)
	}
	m.PushInt(found.start + 1)
	m.PushInt(found.end)
	return 2 + found.pushCaptures(m, 0)
}

// findSubstring finds part in text. Given a long part, strings.Index can be made to
// take quadratic time, during which it could not be interrupted.
func findSubstring(m *vm.Machine, text, part string, start int) int {
	head := part[:min(len(part), 32)]
	for ; ; start++ {
		i := strings.Index(text[start:], head)
		if i < 0 {
			return -1
		}
		if start += i; strings.HasPrefix(text[start:], part) {
			return start
		}
		m.CheckInterrupt()
	}
}

func stringGmatch(m *vm.Machine) int {
	found, next := newMatch(m, false), 0
	m.ChargeMemory(matcherSize)
	retained := m.NewStringArray([]string{found.Text, m.StringArg(2)})
	return m.Return(m.NewClosure("gmatch", retained, func(m *vm.Machine) int {
		if !found.findFrom(next) {
			return 0
		}
		next = found.getNextStart()
		return found.pushCaptures(m, 1)
	}))
}

func stringGsub(m *vm.Machine) int {
	found, replacement := newMatch(m, true), m.Get(3)
	limit := m.IntArgOr(4, len(found.Text)+1)
	if found.anchored {
		limit = min(limit, 1)
	}
	template, isTemplate := vm.AsString(replacement)
	if kind := replacement.Type(); !isTemplate && kind != lua.LTTable && kind != lua.LTFunction {
		m.RaiseArgError(3, "string/function/table expected")
	}
	mark, copied, count := m.BeginString(), 0, 0
	for next := 0; count < limit && found.findFrom(next); next = found.getNextStart() {
		m.AppendString(found.Text[copied:found.start])
		if isTemplate {
			found.expandTemplate(m, template)
		} else {
			found.appendReplacement(m, replacement)
		}
		copied = found.end
		count++
	}
	m.AppendString(found.Text[copied:])
	m.Push(m.EndString(mark))
	m.PushInt(count)
	return 2
}

// expandTemplate appends template, with %0 to %9 replaced by captures.
func (f *match) expandTemplate(m *vm.Machine, template string) {
	for {
		m.CheckInterrupt()
		plain, rest, escaped := strings.Cut(template, "%")
		m.AppendString(plain)
		switch {
		case !escaped:
			return
		case rest == "":
			m.AppendBytes(0)
			return
		case rest[0] == '0':
			m.AppendString(f.Text[f.start:f.end])
		case '1' <= rest[0] && rest[0] <= '9':
			m.AppendValue(f.getCapture(m, int(rest[0]-'1')))
		default:
			m.AppendBytes(rest[0])
		}
		template = rest[1:]
	}
}

// appendReplacement appends the value that the table or function source returns for the match.
func (f *match) appendReplacement(m *vm.Machine, source lua.LValue) {
	if source.Type() == lua.LTTable {
		m.Push(m.GetTable(source, f.getCapture(m, 0)))
	} else {
		m.Push(source)
		m.Call(f.pushCaptures(m, 1), 1)
	}
	if value := m.Get(-1); lua.LVIsFalse(value) {
		m.AppendString(f.Text[f.start:f.end])
	} else if !m.AppendValue(value) {
		m.Raisef("invalid replacement value (a %s)", value.Type())
	}
	m.Pop(1)
}
