package compile

import (
	"bytes"
	"regexp"
	"strings"
)

// tokenPattern matches a quoted string, the opening of a long string or comment, a line
// comment, a form feed or a vertical tab.
var tokenPattern = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|(?:--)?\[(=*)\[|--[^\r\n]*|[\f\v]`)

// normalizeSource replaces with spaces the two inputs that Lua ignores and gopher-lua's
// lexer rejects: the bracket in a line comment such as "--[=== heading", and form feeds and
// vertical tabs between tokens.
func normalizeSource(source string) string {
	if !strings.Contains(source, "--[=") && !strings.ContainsAny(source, "\f\v") {
		return source
	}
	out := []byte(source)
	for rest := out; ; {
		found := tokenPattern.FindSubmatchIndex(rest)
		if found == nil {
			return string(out)
		}
		token, level := rest[found[0]:found[1]], found[3]-found[2]
		rest = rest[found[1]:]
		switch {
		case found[2] >= 0:
			_, rest, _ = bytes.Cut(rest, []byte("]"+strings.Repeat("=", level)+"]"))
		case bytes.HasPrefix(token, []byte("--[")):
			token[len("--")] = ' '
		case token[0] == '\f' || token[0] == '\v':
			token[0] = ' '
		}
	}
}
