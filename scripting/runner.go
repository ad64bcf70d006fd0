package scripting

import (
	"fmt"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/scripting/internal/stdlib"
	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// runner is a machine bound, for one run at a time, to a call.
type runner struct {
	*vm.Machine
	host *Host
	call *engine.Call
	// chargedBytes is how much of the transaction's memory has been charged.
	chargedBytes    int
	logMessageCount int

	args    []string
	replies luaWriter
}

func (h *Host) newRunner(budget vm.Budget) *runner {
	r := &runner{Machine: vm.New(stdlib.StringMetatable, budget), host: h}
	r.Owner, r.replies.m = r, r.Machine
	return r
}

func getRunner(m *vm.Machine) *runner {
	r, _ := m.Owner.(*runner)
	return r
}

// releaseToPool returns the runner to its pool.
func (r *runner) releaseToPool(pool *sync.Pool) {
	r.call, r.replies.resp3, r.chargedBytes, r.logMessageCount = nil, false, 0, 0
	if r.Reset() {
		pool.Put(r)
	}
}

// runScript leaves the script's result on the stack, or returns its error.
func (r *runner) runScript(c *engine.Call, s *script, keys, args []string) error {
	if max(len(keys), len(args)) > vm.MaxArray {
		return formatReplyError("ERR KEYS and ARGV: length must be at most %d, got %d and %d", vm.MaxArray, len(keys), len(args))
	}
	r.call = c
	failure := r.Run(s.fn, keys, args)
	if failure == nil {
		return nil
	}
	return s.newErrorAtLine(failure.Line, formatErrorValue(failure.Value))
}

// runBudgeted runs a user script and writes its reply. The writes of an aborted script are
// rolled back.
func (r *runner) runBudgeted(c *engine.Call, s *script, keys, args []string) (err error) {
	memoryLimitErr := c.Tx.RunUndoable(func() bool {
		r.host.watchdog.startWatching(r.Machine)
		if err = r.runScript(c, s, keys, args); err == nil {
			r.checkReply(r.Get(-1))
		}
		r.host.watchdog.stopWatching()
		return r.GetAbortReason() == vm.Running
	})
	if reason := r.GetAbortReason(); reason != vm.Running {
		r.host.abortCounts[reason].Add(1)
		return s.newErrorAtLine(r.GetAbortLine(), r.host.formatAbortMessage(reason))
	}
	if memoryLimitErr != nil {
		return memoryLimitErr
	}
	if err == nil {
		r.writeReply(r.Get(-1))
	}
	return err
}

func (h *Host) formatAbortMessage(reason vm.AbortReason) string {
	var budget string
	switch reason {
	case vm.TimedOut:
		budget = fmt.Sprintf("--script-timeout (%v)", h.opts.Timeout)
	case vm.OutOfMemory:
		budget = fmt.Sprintf("--script-max-memory (%s)", humanize.IBytes(uint64(h.opts.MaxMemory)))
	case vm.ArrayTooLong:
		budget = fmt.Sprintf("the maximum array length (%d)", vm.MaxArray)
	case vm.NestingTooDeep:
		budget = fmt.Sprintf("--script-max-depth (%d)", h.opts.MaxDepth)
	default:
		return "ERR Script killed by user with SCRIPT KILL..."
	}
	return "ERR script exceeded " + budget + " and was rolled back"
}

// formatErrorValue returns the error reply text for a value that a script raised.
func formatErrorValue(value lua.LValue) string {
	if t, ok := value.(*lua.LTable); ok {
		if text, ok := vm.AsString(t.RawGetString("err")); ok {
			return text
		}
		return "ERR unknown error"
	}
	text, ok := vm.AsString(value)
	if !ok {
		text = value.String()
	}
	return "ERR " + text
}

// newErrorAtLine returns an error reply with text and, unless line is zero, the script's
// SHA-1 and line.
func (s *script) newErrorAtLine(line int, text string) error {
	if line == 0 {
		return formatReplyError("%s", strings.Trim(text, "\r\n"))
	}
	return formatReplyError("%s script: %s, on @%s:%d.", text, s.sha, s.fn.Proto.SourceName, line)
}
