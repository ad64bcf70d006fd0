package scripting

import (
	"strconv"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
	"github.com/tollboard/tollboard/scripting/internal/vm"
)

const (
	errNoCommand = reply.Error("ERR Please specify at least one argument for this redis lib call")
	errArgument  = reply.Error("ERR Lua redis lib command arguments must be strings or integers")
)

// invocation is what is known about a redis.call before it runs.
type invocation struct {
	// command is nil unless its name was a constant, which is then not passed.
	command *engine.Command
	name    string
	raises  bool
	unused  bool
}

// specializeCall binds a call that names its command to that command.
func (h *Host) specializeCall(fn lua.LValue, name string, unused bool) *lua.LFunction {
	if fn != callFunction && fn != pcallFunction {
		return nil
	}
	known := invocation{command: h.engine.LookupCommand(name), name: name, raises: fn == callFunction, unused: unused}
	if known.command == nil {
		return nil
	}
	return vm.NewFunction("call", func(m *vm.Machine) int { return getRunner(m).invokeCommand(known) })
}

func (r *runner) invokeCommand(in invocation) int {
	err := r.runCommand(in)
	clear(r.args)
	if undoableBytes := r.call.Tx.UndoableBytes(); r.HasBudget() && undoableBytes > r.chargedBytes {
		r.ChargeExternalMemory(undoableBytes - r.chargedBytes)
		r.chargedBytes = undoableBytes
	}
	switch {
	case err == nil && in.unused:
		return 0
	case err == nil:
		return 1
	}
	failure := r.NewRecord("err", r.NewString(err.Error()))
	if in.raises {
		r.Raise(failure)
	}
	return r.Return(failure)
}

func (r *runner) runCommand(in invocation) error {
	r.args = r.args[:0]
	if in.command != nil {
		r.args = append(r.args, in.name)
	}
	size := 0
	for i, top := 1, r.GetTop(); i <= top; i++ {
		switch v := r.Get(i).(type) {
		case lua.LString:
			r.args = append(r.args, string(v))
			size += len(v)
		case lua.LNumber:
			r.args = append(r.args, r.formatNumberArg(float64(v)))
		default:
			return errArgument
		}
	}
	if len(r.args) == 0 {
		return errNoCommand
	}
	if in.command == nil {
		if in.command = r.host.engine.LookupCommand(r.args[0]); in.command == nil {
			return engine.ErrUnknownInScript
		}
	}
	r.ChargeMemory(size) // The command may copy each, and one string may be passed many times.
	if in.unused {
		return r.call.InvokeCommand(in.command, r.args, discardWriter{r.Machine}, r.replies.resp3)
	}
	r.replies.open = r.replies.open[:0]
	return r.call.InvokeCommand(in.command, r.args, &r.replies, r.replies.resp3)
}

// formatNumberArg formats f as a command argument: as an integer, or as the shortest text
// that round-trips. Zero has no sign, or INCRBY would reject -amount.
func (r *runner) formatNumberArg(f float64) string {
	if n := int(f); float64(n) == f && uint(n) < 100 {
		return strconv.Itoa(n) // These are constants.
	}
	var buf [32]byte
	return r.CopyBytes(number.AppendFloat(buf[:0], f))
}
