package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/scripting"
	"github.com/tollboard/tollboard/scripting/compiled"
	"github.com/tollboard/tollboard/store"
)

var builders = sync.Pool{New: func() any { return new(reply.Builder) }}

// Run implements [store.Store].
func (s *Store) Run(_ context.Context, call store.Call) (reply.Value, error) {
	value, position, err := s.runCall(&call)
	if waitErr := s.waitUntilDurable(position); waitErr != nil {
		return reply.Value{}, waitErr
	}
	return value, err
}

// RunBatch implements [store.Store].
func (s *Store) RunBatch(_ context.Context, calls []store.Call) []store.Result {
	results := make([]store.Result, len(calls))
	var latest uint64
	for i := range calls {
		if i%keyspace.PrefetchLen == 0 {
			s.prefetchKeys(calls[i:min(i+keyspace.PrefetchLen, len(calls))])
		}
		value, position, err := s.runCall(&calls[i])
		results[i], latest = store.Result{Value: value, Err: err}, max(latest, position)
	}
	if err := s.waitUntilDurable(latest); err != nil {
		for i := range results {
			results[i] = store.Result{Err: err}
		}
	}
	return results
}

// prefetchKeys overlaps the cache misses of calls whose first keys differ.
func (s *Store) prefetchKeys(calls []store.Call) {
	keys := make([]string, 0, keyspace.PrefetchLen)
	for i := range calls {
		if len(calls[i].Keys) > 0 {
			keys = append(keys, calls[i].Keys[0])
		}
	}
	if keys = slices.Compact(keys); len(keys) > 1 {
		s.engine.Keyspace().PrefetchServiceKeys(keys)
	}
}

// Slot implements [store.Store]: any keys may share a call.
func (s *Store) Slot(string) int { return 0 }

// Now implements [store.Store].
func (s *Store) Now() time.Time { return s.now() }

// runCall returns a script's result and the log position to wait for.
func (s *Store) runCall(call *store.Call) (value reply.Value, position uint64, err error) {
	switch {
	case len(call.Keys) == 0:
		return value, 0, fmt.Errorf("embedded: script %s was called with no key", call.Script.Name)
	case call.Script.Compiled == nil:
		value, position, err = s.interpretScript(call)
	default:
		position = s.engine.Keyspace().RunServiceTx(call.Keys, func(tx *keyspace.Tx) {
			if err = prepareTx(tx, call); err == nil {
				value, err = compiled.Run(call.Script.Compiled, tx, call.Keys, call.Args)
			}
		})
	}
	if err != nil && errors.Is(err, apierror.Full) {
		position = 0 // It read nothing, and a full disk may make the wait fail.
	}
	return value, position, err
}

// prepareTx applies a call's options, and returns an error if it may not write.
func prepareTx(tx *keyspace.Tx, call *store.Call) error {
	if tx.NoSync = call.NoSync; call.Script.ReadOnly {
		return nil
	}
	if err := tx.CheckWriteAllowed(!call.Script.AllowOOM); err != nil {
		return convertAdmissionError(err)
	}
	return nil
}

// interpretScript runs a script that has no Go form on gopher-lua.
func (s *Store) interpretScript(call *store.Call) (reply.Value, uint64, error) {
	program, err := s.loadProgram(call.Script)
	if err != nil {
		return reply.Value{}, 0, err
	}
	builder := builders.Get().(*reply.Builder)
	defer builders.Put(builder)
	position, err := s.engine.RunServiceTx(call.Keys, builder, func(c *engine.Call) error {
		if err := prepareTx(c.Tx, call); err != nil {
			return err
		}
		return program.Run(c, call.Keys, call.Args)
	})
	value := builder.Take()
	if err = cmp.Or(err, value.Err()); err != nil {
		return reply.Value{}, position, err
	}
	return value, position, nil
}

func (s *Store) loadProgram(script *store.Script) (*scripting.Program, error) {
	if program, ok := s.programs.Load(script); ok {
		return program.(*scripting.Program), nil
	}
	program, err := s.host.CompileBuiltin(script.Name, script.Source)
	if err == nil {
		s.programs.Store(script, program)
	}
	return program, err
}

func (s *Store) waitUntilDurable(position uint64) error {
	if err := s.engine.Keyspace().WaitDurable(position); err != nil {
		return newNotDurableError(err)
	}
	return nil
}

func newNotDurableError(cause error) error {
	return store.ErrUnavailable.Errorf("the write could not be made durable: %w", cause)
}

// convertAdmissionError maps the keyspace's rejection of a write to a store error.
func convertAdmissionError(err error) error {
	if errors.Is(err, keyspace.ErrOutOfMemory) {
		return store.ErrMemoryFull.Errorf("memory is full: delete data or raise --max-memory")
	}
	return store.ErrDiskFull.Errorf("the disk is full: free some space in the data directory")
}
