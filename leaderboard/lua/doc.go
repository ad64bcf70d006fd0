// Package lua holds the leaderboards' rules: the Lua source, and the scripts that
// luagen compiles from it. revision.lua and entry.lua describe the keys and arguments
// that they share.
package lua

//go:generate go run github.com/tollboard/tollboard/scripting/luagen
