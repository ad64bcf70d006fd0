package scripting

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/scripting/internal/compile"
)

// userScript is the name that Redis gives every script in its errors.
const userScript = "user_script"

// script is compiled source.
type script struct {
	source string
	sha    string
	fn     *lua.LFunction
	flags
}

// flags are what a script declares on a first line such as
// "#!lua flags=no-writes".
type flags struct {
	declared bool
	noWrites bool
	allowOOM bool
}

func formatReplyError(format string, args ...any) error {
	return reply.Error(replaceLineBreaks(fmt.Sprintf(format, args...)))
}

// replaceLineBreaks replaces CR and LF with spaces, since they terminate an error or status reply.
func replaceLineBreaks(text string) string { return lineBreaks.Replace(text) }

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

func computeSHA1(text string) string {
	sum := sha1.Sum([]byte(text))
	return hex.EncodeToString(sum[:])
}

func (h *Host) compileScript(name, source string, trusted bool) (*script, error) {
	s := &script{source: strings.Clone(source), sha: computeSHA1(source)}
	body, err := s.cutShebang(source)
	if err != nil {
		return nil, err
	}
	opts := compile.Options{
		Name: name, Params: []string{"KEYS", "ARGV"}, Globals: globals,
		MaxDepth: h.opts.MaxDepth, Trusted: trusted, Specialize: h.specializeCall,
	}
	if trusted {
		opts.MaxDepth = DefaultMaxDepth
	}
	if s.fn, err = compile.Compile(body, opts); err != nil {
		return nil, formatReplyError("ERR Error compiling script (new function): %v", err)
	}
	return s, nil
}

// cutShebang reads the flags, and returns the source with that line left empty.
func (f *flags) cutShebang(source string) (body string, err error) {
	if !strings.HasPrefix(source, "#!") {
		return source, nil
	}
	line, _, ended := strings.Cut(source, "\n")
	if !ended {
		return "", reply.Error("ERR Invalid script shebang")
	}
	fields := strings.Fields(line)
	if fields[0] != "#!lua" {
		return "", formatReplyError("ERR Unexpected engine in script shebang: %s", fields[0])
	}
	f.declared = true
	for _, option := range fields[1:] {
		names, ok := strings.CutPrefix(option, "flags=")
		if !ok {
			return "", formatReplyError("ERR Unknown lua shebang option: %s", option)
		}
		for name := range strings.SplitSeq(names, ",") {
			switch name {
			case "no-writes":
				f.noWrites = true
			case "allow-oom":
				f.allowOOM = true
			case "", "allow-stale", "no-cluster", "allow-cross-slot-keys", "allow-key-locking":
				// These concern replicas, clusters and finer locks.
			default:
				return "", formatReplyError("ERR Unexpected flag in script shebang: %s", name)
			}
		}
	}
	return source[len(line):], nil
}
