// Package lua holds the limiter's rules: the Lua source, and the scripts that
// luagen compiles from it. algorithms.lua gives the contract that they share.
package lua

//go:generate go run github.com/tollboard/tollboard/scripting/luagen
