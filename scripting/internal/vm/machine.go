// Package vm runs compiled Lua on gopher-lua and supplies what that lacks:
// Lua 5.1's rules for numbers and operators, protected calls that keep
// upvalues, read-only tables, and budgets.
//
// Library functions and tables are immutable and shared by every [Machine].
// A machine keeps no Lua value from one run to the next, so it is safe to pool.
package vm

import (
	"strconv"
	"strings"
	"sync/atomic"

	lua "github.com/yuin/gopher-lua"
)

const (
	// MaxArray is the length of the longest array. gopher-lua pads an array up
	// to any smaller index, so this also bounds the cost of one sparse store.
	MaxArray = 1<<20 - 1
	// MaxResults is the most values that a builtin returns at once.
	MaxResults = 8000

	maxProtectedCalls = 200
	// The outermost threads have stacks large enough for deep recursion.
	largeStackThreads = 4
	maxLifetimeBytes  = 64 << 20
)

func init() { lua.MaxArrayIndex = MaxArray + 1 }

// Machine runs one script at a time.
type Machine struct {
	// LState is the thread that is running.
	*lua.LState
	// Owner is the embedding program's state, for use by its builtins.
	Owner any
	// Seed is the state of math.random, or zero until that is first used.
	Seed uint64
	// JSON holds cjson's settings, or nil until one is changed.
	JSON *JSONSettings

	stringMeta *lua.LTable
	// threads holds a thread for each level of protected call: an error closes every upvalue on
	// its thread, so the callee must not share a thread with its caller.
	threads []*lua.LState
	level   int
	failure Failure

	budget        Budget
	abortReason   atomic.Uint32
	abortLine     int
	memory        memoryUsage
	lifetimeBytes int

	text  []byte
	arena strings.Builder
	pool  valuePool
}

// JSONSettings holds the encoding options of cjson.
type JSONSettings struct {
	// An array may have holes while it is no longer than SparseSafe, or than
	// SparseRatio times its items. Beyond that it is an object if ConvertSparse
	// is set, and otherwise an error. A ratio of 0 allows any holes.
	ConvertSparse           bool
	SparseRatio, SparseSafe int
	// Digits is the maximum number of significant digits in a number.
	Digits int
}

// Failure is an uncaught Lua error.
type Failure struct {
	Value lua.LValue
	// Line is the current line of the innermost Lua function, or zero.
	Line int
}

// New makes a machine whose strings have the given metatable. The zero Budget
// is for trusted code, which runs faster and cannot be interrupted.
func New(stringMeta *lua.LTable, budget Budget) *Machine {
	m := &Machine{stringMeta: stringMeta, budget: budget}
	m.LState = m.getThread(0)
	m.Reset()
	return m
}

// Reset clears the state of the last run. No value created during it may be used afterwards.
//
// Stale stack frames and pooled tables can keep such values reachable. To bound that, Reset
// returns false once the machine has allocated maxLifetimeBytes in total, and the caller
// must then discard it.
func (m *Machine) Reset() (reusable bool) {
	m.lifetimeBytes += m.memory.used + m.memory.freed
	m.SetTop(0)
	m.Seed, m.JSON, m.failure, m.abortLine = 0, nil, Failure{Value: lua.LNil}, 0
	if m.GetAbortReason() != Running {
		m.abortReason.Store(uint32(Running))
	}
	m.memory.resetUsage(m.budget)
	m.truncateText(0)
	m.pool.releaseValues()
	return m.lifetimeBytes < maxLifetimeBytes
}

func (m *Machine) getThread(level int) *lua.LState {
	if level < len(m.threads) {
		return m.threads[level]
	}
	opts := lua.Options{
		SkipOpenLibs: true, CallStackSize: 200,
		RegistrySize: 256, RegistryGrowStep: 4096, RegistryMaxSize: 4 * MaxResults,
	}
	if level < largeStackThreads {
		opts.CallStackSize, opts.RegistryMaxSize = 8000, 1<<18
	}
	thread := lua.NewState(opts)
	thread.G.Registry.RawSetInt(1, m)
	thread.SetMetatable(lua.LString(""), m.stringMeta)
	if m.HasBudget() {
		thread.SetContext(&interrupter{machine: m})
	}
	m.threads = append(m.threads, thread)
	return thread
}

func getMachine(thread *lua.LState) *Machine {
	m, _ := thread.G.Registry.RawGetInt(1).(*Machine)
	return m
}

// Func is a builtin. It reads its arguments from the stack, pushes its results
// and returns their number.
type Func func(m *Machine) int

// NewFunction wraps f as a Lua function that any machine can call. name appears in argument errors.
func NewFunction(name string, f Func) *lua.LFunction {
	return &lua.LFunction{
		IsG:       true,
		GFunction: func(thread *lua.LState) int { return f(getMachine(thread)) },
		Upvalues:  []*lua.Upvalue{newUpvalue(lua.LString(name))},
	}
}

// NewClosure is [NewFunction] for a builtin created during a run. retained is the value that
// f references, which counts against the memory budget.
func (m *Machine) NewClosure(name string, retained lua.LValue, f Func) *lua.LFunction {
	m.ChargeMemory(closureSize)
	fn := NewFunction(name, f)
	fn.Upvalues = append(fn.Upvalues, newUpvalue(retained))
	return fn
}

func newUpvalue(v lua.LValue) *lua.Upvalue {
	u := new(lua.Upvalue)
	u.SetValue(v)
	return u
}

// Run calls fn with an array for each list, and leaves one result on the stack
// unless it fails. Check [Machine.GetAbortReason] before reporting a failure.
func (m *Machine) Run(fn *lua.LFunction, lists ...[]string) *Failure {
	m.prepareCall(fn)
	for _, list := range lists {
		m.Push(m.NewStringArray(list))
	}
	return m.executeCall(len(lists), 1)
}

// CallProtected calls the function below the top nargs values of the stack, and replaces it
// and its arguments with its results. It catches errors, but not aborts.
func (m *Machine) CallProtected(nargs int) *Failure {
	if m.level+1 == maxProtectedCalls {
		m.Raisef("stack overflow")
	}
	caller, mark := m.LState, m.BeginString()
	m.level++
	m.LState = m.getThread(m.level)
	callee := m.LState
	m.prepareCall(caller.Get(-nargs - 1))
	caller.XMoveTo(callee, nargs)
	caller.Pop(1)
	failure := m.executeCall(nargs, lua.MultRet)
	m.level--
	m.LState = caller
	m.truncateText(mark)
	if failure == nil {
		callee.XMoveTo(caller, callee.GetTop()-1)
	} else if message, ok := failure.Value.(lua.LString); ok {
		m.ChargeMemory(len(message))
	}
	callee.SetTop(0)
	m.CheckInterrupt()
	return failure
}

// prepareCall initializes the thread's stack for a call of fn. The machine itself is the
// sentinel that marks the bottom for the heap scan.
func (m *Machine) prepareCall(fn lua.LValue) {
	m.SetTop(0)
	m.Push(m)
	m.Push(trampoline)
	m.Push(fn)
}

func (m *Machine) executeCall(nargs, nresults int) *Failure {
	thread, level := m.LState, m.level
	err := thread.PCall(nargs+1, nresults, nil)
	if err == nil {
		return nil
	}
	m.LState, m.level = thread, level
	if err != errUnwinding { //nolint:errorlint // PCall returns the very value that was thrown.
		message, _, _ := strings.Cut(err.Error(), "\n")
		m.failure = Failure{Value: lua.LString(message)}
	}
	return &m.failure
}

// errUnwinding is the panic value of every error and abort. It has a stack trace so that
// PCall does not build one, at a cost that a script could make very large.
var errUnwinding = &lua.ApiError{Type: lua.ApiErrorRun, Object: lua.LNil, StackTrace: "omitted"}

// trampoline runs first in each protected call, to replace the Panic hook that PCall installs.
var trampoline = &lua.LFunction{IsG: true, GFunction: func(thread *lua.LState) int {
	thread.Panic = unwindError
	thread.Call(thread.GetTop()-1, lua.MultRet)
	return thread.GetTop()
}}

func unwindError(thread *lua.LState) {
	m := getMachine(thread)
	m.failure = Failure{Value: thread.Get(-1), Line: m.getCurrentLine()}
	panic(errUnwinding)
}

// getCurrentLine returns the line of the innermost Lua function, skipping builtins.
func (m *Machine) getCurrentLine() (line int) {
	for level := 0; level < 3 && line == 0; level++ {
		_, line = m.getPosition(level)
	}
	return line
}

// getPosition returns the source name and current line of the function at a level of the
// call stack. The line is zero for a builtin.
func (m *Machine) getPosition(level int) (source string, line int) {
	frame, ok := m.GetStack(level)
	if !ok {
		return "", 0
	}
	if _, err := m.GetInfo("Sl", frame, lua.LNil); err != nil {
		return "", 0
	}
	return frame.Source, max(frame.CurrentLine, 0)
}

// FormatPosition returns the error prefix, such as "user_script:3: ", for the function at a
// level of the call stack. Level 1 is the caller of the running builtin.
func (m *Machine) FormatPosition(level int) string {
	source, line := m.getPosition(level)
	if line == 0 {
		return ""
	}
	return source + ":" + strconv.Itoa(line) + ": "
}
