package store

import (
	"crypto/sha1"
	"encoding/hex"
	"strings"

	"github.com/tollboard/tollboard/scripting/compiled"
)

// Script is a built-in Lua script. Create each once, in a package variable: stores
// cache compiled scripts by pointer.
type Script struct {
	// Name identifies the script in errors and logs.
	Name string
	// Source begins with "#!lua". A script that only reads declares
	// flags=no-writes, and one that only deletes declares flags=allow-oom.
	Source string
	// SHA is the source's SHA-1 in hexadecimal, for EVALSHA.
	SHA string
	// ReadOnly and AllowOOM report those two declarations.
	ReadOnly, AllowOOM bool
	// Compiled is the Go form of Source, which the embedded store runs instead of
	// interpreting it. It is nil unless luagen generated the script.
	Compiled compiled.Function
}

// NewScript joins the parts, the first of which holds the "#!lua" line, so
// that scripts can share functions. It panics if that line is missing: on
// Valkey such a script could write past maxmemory.
func NewScript(name string, parts ...string) *Script {
	source := strings.Join(parts, "\n")
	shebang, _, _ := strings.Cut(source, "\n")
	if !strings.HasPrefix(shebang, "#!lua") {
		panic("store: script " + name + " must begin with #!lua")
	}
	sum := sha1.Sum([]byte(source))
	return &Script{
		Name:     name,
		Source:   source,
		SHA:      hex.EncodeToString(sum[:]),
		ReadOnly: strings.Contains(shebang, "no-writes"),
		AllowOOM: strings.Contains(shebang, "allow-oom"),
	}
}

// NewCompiledScript is [NewScript] for generated code, which also has the Go form.
func NewCompiledScript(name string, function compiled.Function, parts ...string) *Script {
	script := NewScript(name, parts...)
	script.Compiled = function
	return script
}
