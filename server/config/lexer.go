package config

import (
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// colonPlaceholder is a noncharacter, which YAML text cannot contain.
const colonPlaceholder = "\uFFFF"

// tokenizeYAML splits YAML text into tokens. Within braces, go-yaml's lexer reads
// every colon as the end of a key, as in {scopes: [scores:read]}. So colons that
// are part of a scalar are replaced while it runs.
func tokenizeYAML(text string) token.Tokens {
	var escaped strings.Builder
	var previous byte // the last byte that is not white space
	for i := range len(text) {
		c := text[i]
		// As in JSON, no space is needed after a quoted key.
		if c == ':' && i+1 < len(text) && !strings.ContainsRune(" \t\r\n,[]{}\"'", rune(text[i+1])) && previous != '"' && previous != '\'' {
			escaped.WriteString(colonPlaceholder)
		} else {
			escaped.WriteByte(c)
		}
		if !strings.ContainsRune(" \t\r\n", rune(c)) {
			previous = c
		}
	}
	tokens := lexer.Tokenize(escaped.String())
	for _, t := range tokens {
		t.Value = strings.ReplaceAll(t.Value, colonPlaceholder, ":")
	}
	return tokens
}
