package respapi

import (
	"encoding/hex"
	"strings"
)

const (
	errQuotes = protocolError("unbalanced quotes in request")
	// errHTTP ends the connection before a request's body, which a web page
	// can fill with commands, is reached.
	errHTTP = protocolError("this port serves the Redis protocol, not HTTP")

	whitespace = " \t\r\n\v\f"
)

// readInline reads a command in inline format: space-separated, optionally quoted
// arguments.
func (r *reader) readInline() error {
	line, err := r.readLine("too big inline request")
	if err != nil {
		return err
	}
	if isHTTPRequestLine(line) {
		return errHTTP
	}
	for {
		if line = strings.TrimLeft(line, whitespace); line == "" {
			return nil
		}
		var argument string
		if argument, line, err = cutArgument(line); err != nil {
			return err
		}
		r.args = append(r.args, argument)
	}
}

func isHTTPRequestLine(line string) bool {
	first, rest, _ := strings.Cut(line, " ")
	_, version, _ := strings.Cut(rest, " ")
	return len(version) == len("HTTP/1.1") && strings.HasPrefix(version, "HTTP/") ||
		strings.EqualFold(first, "post") || strings.EqualFold(first, "host:")
}

// cutArgument returns the first argument of line and the remainder. A quoted part, if
// any, must end it.
func cutArgument(line string) (argument, rest string, err error) {
	end := strings.IndexAny(line, whitespace+`"'`)
	if end < 0 {
		return line, "", nil
	}
	quote := line[end]
	if quote != '"' && quote != '\'' {
		return line[:end], line[end:], nil
	}
	text := []byte(line[:end])
	for rest = line[end+1:]; rest != "" && rest[0] != quote; {
		c, width := decodeEscape(rest, quote)
		text, rest = append(text, c), rest[width:]
	}
	if rest == "" || len(rest) > 1 && !strings.Contains(whitespace, rest[1:2]) {
		return "", "", errQuotes
	}
	return string(text), rest[1:], nil
}

// decodeEscape returns the byte that starts quoted text, and its encoded length.
func decodeEscape(text string, quote byte) (c byte, width int) {
	if text[0] != '\\' || len(text) < 2 || quote == '\'' && text[1] != quote {
		return text[0], 1
	}
	if text[1] == 'x' && len(text) >= 4 {
		if decoded, err := hex.DecodeString(text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}
