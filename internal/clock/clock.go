// Package clock provides a fake clock for tests.
package clock

import (
	"sync/atomic"
	"time"
)

// Fake is a clock that changes only through Set and Advance. Pass its Now method as a
// func() time.Time. It is safe for concurrent use.
type Fake struct{ nanos atomic.Int64 }

// NewFake returns a clock stopped at start.
func NewFake(start time.Time) *Fake {
	f := new(Fake)
	f.Set(start)
	return f
}

// Now returns the clock's time, in UTC.
func (f *Fake) Now() time.Time { return time.Unix(0, f.nanos.Load()).UTC() }

// Set moves the clock to t, forwards or back.
func (f *Fake) Set(t time.Time) { f.nanos.Store(t.UnixNano()) }

// Advance moves the clock by d, which may be negative.
func (f *Fake) Advance(d time.Duration) { f.nanos.Add(int64(d)) }
