package vm

import (
	"context"
	"time"
)

// Budget holds the limits of a run. The caller enforces the timeout with [Machine.Interrupt].
type Budget struct {
	// Memory is the maximum number of reachable bytes.
	Memory int
	// Depth is the maximum nesting depth of the values that builtins traverse.
	Depth int
}

// AbortReason is the reason why a run was aborted.
type AbortReason uint32

// The abort reasons. Running means that the run has not been aborted.
const (
	Running AbortReason = iota
	TimedOut
	OutOfMemory
	ArrayTooLong
	NestingTooDeep
	Killed
)

const trustedDepth = 1000

// HasBudget reports whether the machine enforces a [Budget], as it does for untrusted code.
func (m *Machine) HasBudget() bool { return m.budget.Memory > 0 }

// MaxDepth returns how deeply values may nest.
func (m *Machine) MaxDepth() int {
	if m.HasBudget() {
		return m.budget.Depth
	}
	return trustedDepth
}

// Interrupt aborts the run at its next instruction or [Machine.CheckInterrupt]. Any
// goroutine may call it.
func (m *Machine) Interrupt(reason AbortReason) {
	m.abortReason.CompareAndSwap(uint32(Running), uint32(reason))
}

// GetAbortReason returns the first reason passed to Interrupt, or Running.
func (m *Machine) GetAbortReason() AbortReason { return AbortReason(m.abortReason.Load()) }

// CheckInterrupt aborts the run if it was interrupted. Builtins call it in every loop that
// the memory budget does not bound.
func (m *Machine) CheckInterrupt() {
	if m.abortReason.Load() != uint32(Running) {
		m.unwindAborted()
	}
}

func (m *Machine) unwindAborted() {
	if m.abortLine == 0 {
		m.abortLine = m.getCurrentLine()
	}
	panic(errUnwinding)
}

// GetAbortLine returns the line at which the run was aborted, or zero.
func (m *Machine) GetAbortLine() int { return m.abortLine }

// Abort aborts the run immediately. It does not return.
func (m *Machine) Abort(reason AbortReason) {
	m.Interrupt(reason)
	m.CheckInterrupt()
}

// interrupter is the context that gopher-lua polls before each instruction.
type interrupter struct{ machine *Machine }

var _ context.Context = (*interrupter)(nil)

func (i *interrupter) Done() <-chan struct{}     { i.machine.CheckInterrupt(); return nil }
func (*interrupter) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*interrupter) Err() error                  { return nil }
func (*interrupter) Value(any) any               { return nil }
