// Package compiled is the runtime of the Go code that luagen generates from the
// built-in Lua scripts: their values, and the Redis commands that they call, as
// typed operations on a keyspace transaction.
//
// Its functions raise a script's errors by a panic, which [Run] recovers.
package compiled

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
)

// Function is a compiled script.
type Function func(*Runtime) reply.Value

// Runtime is the state of one run of a script.
type Runtime struct {
	// Keys and Args are KEYS and ARGV.
	Keys, Args Array[string]

	tx *keyspace.Tx
	// strings holds many short strings in one allocation. They are never overwritten.
	strings strings.Builder
	buffer  [512]byte
}

const stringChunkSize = 4 << 10

var runtimes = sync.Pool{New: func() any { return new(Runtime) }}

// Run runs a script in tx. A command that fails, or an operation that would yield
// nil in Lua, ends it with a [reply.Error]. As in Redis, earlier writes remain.
func Run(function Function, tx *keyspace.Tx, keys, args []string) (result reply.Value, err error) {
	rt := runtimes.Get().(*Runtime)
	rt.tx, rt.Keys.Items, rt.Args.Items = tx, keys, args
	defer func() {
		rt.tx, rt.Keys.Items, rt.Args.Items = nil, nil, nil
		runtimes.Put(rt)
		switch cause := recover().(type) {
		case nil:
		case scriptError:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	return function(rt), nil
}

type scriptError struct{ error }

func raiseError(format string, args ...any) {
	panic(scriptError{reply.Error("ERR " + fmt.Sprintf(format, args...))})
}

func mustSucceed[T any](result T, err error) T {
	if err != nil {
		panic(scriptError{err})
	}
	return result
}

// GetBuffer returns an empty buffer to pass to [Runtime.CopyString]. It is valid
// until the next call of a method of rt.
func (rt *Runtime) GetBuffer() []byte { return rt.buffer[:0] }

// CopyString returns a copy of data, which may outlive the run. It shares an allocation
// with other strings, so a long-lived holder should clone it.
func (rt *Runtime) CopyString(data []byte) string {
	start := rt.reserveString(len(data))
	rt.strings.Write(data)
	return rt.strings.String()[start:]
}

// reserveString makes capacity for size bytes, and returns the offset at which they start.
func (rt *Runtime) reserveString(size int) int {
	if rt.strings.Cap()-rt.strings.Len() < size {
		rt.strings.Reset()
		rt.strings.Grow(max(size, stringChunkSize))
	}
	return rt.strings.Len()
}

// Concat is Lua's concatenation operator.
func (rt *Runtime) Concat(parts ...string) string { return rt.Join(parts, "") }

// Join is table.concat.
func (rt *Runtime) Join(parts []string, separator string) string {
	size := len(parts) * len(separator)
	for _, part := range parts {
		size += len(part)
	}
	start := rt.reserveString(size)
	for i, part := range parts {
		if i > 0 && separator != "" {
			rt.strings.WriteString(separator)
		}
		rt.strings.WriteString(part)
	}
	return rt.strings.String()[start:]
}

// FormatNumber formats a number that is passed to a command as a string.
func (rt *Runtime) FormatNumber(n float64) string {
	if integer := int64(n); float64(integer) == n {
		return rt.CopyString(strconv.AppendInt(rt.GetBuffer(), integer, 10))
	}
	return rt.CopyString(number.AppendFloat(rt.GetBuffer(), n))
}

// ParseNumber is tonumber.
func ParseNumber(text string) float64 {
	if integer, isInteger := number.ParseInt(text); isInteger {
		return float64(integer)
	}
	n, isValid := number.ParseFloat(text)
	if !isValid {
		raiseError("%.40q is not a number", text)
	}
	return n
}

// Modulo is Lua's % operator, whose result has the sign of the divisor.
func Modulo(dividend, divisor float64) float64 {
	return dividend - float64(math.Floor(dividend/divisor)*divisor)
}

// Substring is string.sub.
func Substring(text string, first, last float64) string {
	if first < 0 {
		first += float64(len(text) + 1)
	}
	if last < 0 {
		last += float64(len(text) + 1)
	}
	start, end := max(int(first), 1)-1, min(int(last), len(text))
	if start >= end {
		return ""
	}
	return text[start:end]
}
