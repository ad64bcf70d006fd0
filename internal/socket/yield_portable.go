//go:build go1.28 || purego

package socket

// YieldProcessor does nothing in this build. Yielding only improves throughput.
func YieldProcessor() {}
