//go:build !race && !purego

package socket

func annotateSend([]byte) {}

func annotateReceive(uintptr, []byte) {}
