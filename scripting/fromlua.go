package scripting

import (
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// checkReply aborts the script if its result is too deep or too large to send. A table can
// contain itself, or the same table any number of times, and a partially written reply
// cannot be retracted.
func (r *runner) checkReply(result lua.LValue) {
	if t, ok := result.(*lua.LTable); ok {
		r.subtractReplySize(t, r.host.opts.MaxMemory, 1)
	}
}

// subtractReplySize returns remainingBytes minus the estimated reply size of value. It
// interrupts the run if the result is negative or value is nested too deeply.
func (r *runner) subtractReplySize(value lua.LValue, remainingBytes, depth int) int {
	const perValue = 32
	remainingBytes -= perValue
	switch v := value.(type) {
	case lua.LString:
		remainingBytes -= len(v)
	case *lua.LTable:
		if depth > r.MaxDepth() {
			r.Interrupt(vm.NestingTooDeep)
			break
		}
		field, content := findReplyTag(v)
		if field == "" {
			for i, n := 1, countListItems(v); i <= n && r.GetAbortReason() == vm.Running; i++ {
				remainingBytes = r.subtractReplySize(v.RawGetInt(i), remainingBytes, depth+1)
			}
		} else if entries, ok := content.(*lua.LTable); ok {
			for key, value := range vm.All(entries) {
				if r.GetAbortReason() != vm.Running {
					break
				}
				remainingBytes = r.subtractReplySize(value, r.subtractReplySize(key, remainingBytes, depth+1), depth+1)
			}
		} else {
			remainingBytes = r.subtractReplySize(content, remainingBytes, depth)
		}
	}
	if remainingBytes < 0 {
		r.Interrupt(vm.OutOfMemory)
	}
	return remainingBytes
}

// replyTags are the fields that make a table something other than an array.
var replyTags = [...]struct {
	field string
	kind  lua.LValueType
}{
	{"err", lua.LTString}, {"ok", lua.LTString}, {"double", lua.LTNumber}, {"big_number", lua.LTString},
	{"verbatim_string", lua.LTTable}, {"map", lua.LTTable}, {"set", lua.LTTable},
}

// findReplyTag returns the first such field that t has, or "".
func findReplyTag(t *lua.LTable) (field string, content lua.LValue) {
	for i := range replyTags {
		tag := &replyTags[i]
		if content := t.RawGetString(tag.field); content != lua.LNil && content.Type() == tag.kind {
			return tag.field, content
		}
	}
	return "", nil
}

// countListItems counts the items before the first nil.
func countListItems(t *lua.LTable) (n int) {
	for t.RawGetInt(n+1) != lua.LNil {
		n++
	}
	return n
}

// writeReply writes a Lua value as the reply of the call.
func (r *runner) writeReply(value lua.LValue) {
	c := r.call
	switch v := value.(type) {
	case lua.LNumber:
		c.Int(vm.Truncate(float64(v)))
	case lua.LString:
		c.Bulk(string(v))
	case lua.LBool:
		switch yes := bool(v); {
		case r.replies.resp3:
			c.Bool(yes)
		case yes:
			c.Int(1)
		default:
			c.Null()
		}
	case *lua.LTable:
		r.writeTable(v)
	default:
		c.Null()
	}
}

func (r *runner) writeTable(t *lua.LTable) {
	c := r.call
	field, content := findReplyTag(t)
	entries, _ := content.(*lua.LTable)
	switch field {
	case "":
		n := countListItems(t)
		c.Array(n)
		for i := 1; i <= n; i++ {
			r.writeReply(t.RawGetInt(i))
		}
	case "err":
		c.Error(replaceLineBreaks(strings.Trim(content.String(), "\r\n")))
	case "ok":
		c.Status(replaceLineBreaks(content.String()))
	case "double":
		c.Double(float64(lua.LVAsNumber(content)))
	case "big_number":
		c.BigNumber(replaceLineBreaks(content.String()))
	case "verbatim_string":
		format, _ := vm.AsString(entries.RawGetString("format"))
		text, _ := vm.AsString(entries.RawGetString("string"))
		c.Verbatim((format + "   ")[:3], text)
	case "map":
		c.Map(vm.CountKeys(entries))
		for key, value := range vm.All(entries) {
			r.writeReply(key)
			r.writeReply(value)
		}
	case "set":
		c.Set(vm.CountKeys(entries))
		for key := range vm.All(entries) {
			r.writeReply(key)
		}
	}
}
