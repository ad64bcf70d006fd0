// Package conformance holds scripts that exercise the edge cases of luagen's subset.
// Its tests compare their compiled form with gopher-lua and Valkey.
package conformance

//go:generate go run github.com/tollboard/tollboard/scripting/luagen
