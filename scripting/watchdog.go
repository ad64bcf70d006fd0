package scripting

import (
	"sync"
	"time"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// watchdog interrupts the running user script; the user keyspace lock allows only one at a
// time. Starting a timer for each run would cost as much as a command, so runs share one
// timer: if it fires before the current run's deadline, it is rescheduled.
type watchdog struct {
	timeout time.Duration

	mu      sync.Mutex
	running *vm.Machine
	started time.Duration // since epoch
	armed   bool
}

// epoch lets the watchdog read the monotonic clock alone.
var epoch = time.Now()

func (w *watchdog) startWatching(m *vm.Machine) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running, w.started = m, time.Since(epoch)
	if !w.armed {
		w.armed = true
		time.AfterFunc(w.timeout, w.checkTimeout)
	}
}

// stopWatching ends the current watch. After it returns, the machine is not interrupted.
func (w *watchdog) stopWatching() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = nil
}

func (w *watchdog) checkTimeout() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.armed = false
	if w.running == nil {
		return
	}
	if remaining := w.timeout - (time.Since(epoch) - w.started); remaining > 0 {
		w.armed = true
		time.AfterFunc(remaining, w.checkTimeout)
	} else {
		w.running.Interrupt(vm.TimedOut)
	}
}

// killScript interrupts the running script, and reports whether there is one.
func (w *watchdog) killScript() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running != nil {
		w.running.Interrupt(vm.Killed)
	}
	return w.running != nil
}
