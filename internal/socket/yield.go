// Check that runtime.goyield still exists before raising this version bound.
//go:build !go1.28 && !purego

package socket

import _ "unsafe" // for go:linkname

// YieldProcessor moves the calling goroutine behind those that are runnable on its
// processor. [runtime.Gosched] would also take a global lock, wake another
// processor, and wait behind long computations.
func YieldProcessor() { goyield() }

// The runtime keeps this function for external use: see go.dev/issue/67401.
//
//go:linkname goyield runtime.goyield
func goyield()
