// Luagen compiles a directory of Lua into Go that calls the keyspace directly. The
// Lua stays the only source: the same text also runs on gopher-lua and on Valkey.
//
// Run it with go generate in a package that holds .lua files. It writes
// scripts_gen.go, with one exported *store.Script for each script.
//
// # Scripts and modules
//
// A file whose first line starts with "#!lua" is a script. Any other file is a
// module, which may declare only local functions and constants. The line
//
//	---@module 'name'
//
// makes the declarations of name.lua visible. A script's source is the functions
// that it reaches, followed by its own text. A constant has a name such as MAX_SIZE,
// which is replaced by its literal wherever it occurs in that source.
//
// # The subset
//
// Types are number, string, boolean, string|false, arrays (T[]), records (---@class
// and ---@field) and any, which is a value for the reply. Functions declare theirs
// with ---@param and ---@return, and use no outer variable. A local takes the type of
// its initializer, or of a ---@type on the line before.
//
// The statements are local, assignment, call, if, while, break, return, a numeric for
// with a positive literal step, and for over ipairs. A condition is a boolean or a value
// that may be false. There is no nil, no ^ and no long string or comment.
//
// commands.go lists the forms of redis.call, library.go the other functions, and pack.go
// the struct formats. A score or a part of TIME needs tonumber, as it does in Redis.
// Anything else fails with a file and line.
//
// Where Lua would yield nil, as for an index outside an array or tonumber of other
// text, compiled code raises an error.
package main

import (
	"fmt"
	"os"
	"path/filepath"
)

const outputFile = "scripts_gen.go"

func main() {
	if err := writeOutput("."); err != nil {
		fmt.Fprintln(os.Stderr, "luagen:", err)
		os.Exit(1)
	}
}

func writeOutput(directory string) error {
	source, err := generatePackage(directory)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(directory, outputFile), source, 0o644)
}
